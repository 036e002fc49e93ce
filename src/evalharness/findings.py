"""The one record that carries every diagnostic."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to tell the user. `path` is relative to the repository's root where there is one."""

    rule: str
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None
    column: int | None = None
    case: str | None = None
    hint: str | None = None

    @property
    def place(self) -> str:
        return ":".join(
            str(part) for part in (self.path, self.line, self.column) if part
        )

    def __str__(self) -> str:
        headline = ": ".join(
            part for part in (self.place, self.rule, self.message) if part
        )
        return "\n  ".join([headline, *(self.hint or "").splitlines()])


class InputError(Exception):
    """Bad usage, config or input. The command stops with exit code 2."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = list(findings)


def input_error(
    rule: str,
    message: str,
    *,
    hint: str | None = None,
    path: str | None = None,
    line: int | None = None,
    column: int | None = None,
) -> InputError:
    return InputError(Finding(rule, "error", message, path, line, column, hint=hint))


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the known word nearest to `word`, if one is near."""
    import difflib

    by_key = {_loosely(name): name for name in known}
    nearest = difflib.get_close_matches(_loosely(word)[:100], by_key, n=1, cutoff=0.7)
    return f"Did you mean `{by_key[nearest[0]]}`?" if nearest else None


def _loosely(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


def shorten(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

"""The one record that carries every diagnostic."""

import difflib
from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

Severity = Literal["error", "warning", "note"]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to tell the user. `path` is relative to the repository's root \
where there is one."""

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
        parts = (self.path, self.line, self.column)
        return ":".join(str(part) for part in parts if part)

    def __str__(self) -> str:
        parts = (self.place, self.rule, self.message)
        lines = [": ".join(part for part in parts if part)]
        if self.hint:
            lines += self.hint.splitlines()
        return "\n  ".join(lines)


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


def as_warnings(findings: Iterable[Finding]) -> list[Finding]:
    return [replace(finding, severity="warning") for finding in findings]


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the known word nearest to `word`, if one is near."""
    nearest = nearest_word(word, known)
    if nearest is None:
        return None
    return f"Did you mean `{nearest}`?"


def nearest_word(word: str, known: Iterable[str]) -> str | None:
    by_normalized = {_normalized(name): name for name in known}
    wanted = _normalized(word)[:100]  # difflib is slow on long text
    matches = difflib.get_close_matches(wanted, by_normalized, n=1, cutoff=0.7)
    if not matches:
        return None
    return by_normalized[matches[0]]


def _normalized(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


def pass_env_hint(name: str) -> str:
    return (
        f"{name} was withheld from the code under test."
        f' To pass it on, add `pass_env = ["{name}"]` to evalharness.toml.'
    )


def shorten(text: str, limit: int = 80) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def count(items: int | Sized, noun: str, plural: str | None = None) -> str:
    """Such as `1 case` or `1,200 cases`."""
    number = items if isinstance(items, int) else len(items)
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def listed(names: Iterable[str], limit: int = 2000) -> str:
    """Such as "`a`, `b`"."""
    return shorten(", ".join(f"`{name}`" for name in names), limit)


def distinct(items: Iterable[T]) -> list[T]:
    """Each once, in the order in which they first come."""
    return list(dict.fromkeys(items))

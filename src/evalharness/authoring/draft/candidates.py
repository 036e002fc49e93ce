"""A scenario before it has an id, and the note that says why there is none."""

import ast
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

from evalharness.authoring.python_source import Subject
from evalharness.findings import Finding, shorten

Basis = Literal["docstring-example", "return-type", "documented-error"]

_WORD = re.compile(
    r"""
    [A-Z]+(?![a-z])\d*      # URL, SHA256
    | [A-Z]?[a-z][a-z\d]*   # get, Parser, i18n
    | \d+
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class CandidateScenario:
    subject: Subject
    basis: Basis  # where the expectation comes from
    id_suffix: str
    name: str
    input: dict[str, Any]
    assertion: dict[str, Any]

    @property
    def expects_error(self) -> bool:
        return bool(self.assertion["type"] == "throws")


class Skip(Exception):
    """No faithful scenario can be written. The text says why."""


def skip_note(path: str, line: int | None, what: str, why: Skip | str) -> Finding:
    return Finding("skipped", "note", f"{what}: {why}", path, line)


def skip_note_at(subject: Subject, what: str, why: Skip | str) -> Finding:
    return skip_note(subject.module.path, subject.node.lineno, what, why)


def quoted(code: ast.AST | str) -> str:
    """Code as a message shows it: short, on one line and in backticks."""
    text = code if isinstance(code, str) else ast.unparse(code)
    one_line = " ".join(text.replace("`", "").split())
    return f"`{shorten(one_line, 60)}`"


def make_input(args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    if kwargs:
        return {"args": args, "kwargs": kwargs}
    return {"args": args}


def words(name: str) -> list[str]:
    """`["get", "url"]`, of `getURL` or `get_url`."""
    # Decomposed first, so that a letter with an accent loses only the accent.
    decomposed = unicodedata.normalize("NFKD", name)
    plain = decomposed.encode("ascii", "ignore").decode()
    return [word.lower() for word in _WORD.findall(plain)]


def kebab(*parts: str) -> str:
    return "-".join(words(" ".join(parts)))

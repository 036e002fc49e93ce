"""A scenario before it has an id, and the note that says why there is none."""

import ast
from dataclasses import dataclass
from typing import Any, Literal

from evalharness.authoring.draft.subjects import Subject
from evalharness.findings import Finding, shorten

Basis = Literal["docstring-example", "return-type", "documented-error"]


@dataclass(frozen=True)
class CandidateScenario:
    subject: Subject
    basis: Basis  # where the expectation comes from
    id_suffix: str
    name: str
    input: dict[str, Any]
    assertion: dict[str, Any]
    is_edge_case: bool = False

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

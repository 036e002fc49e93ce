"""A scenario before it has an id, and what stops one from being written."""

import ast
from dataclasses import dataclass
from typing import Any, Literal

from evalharness.authoring.draft.subjects import Subject
from evalharness.findings import Finding, shorten

Basis = Literal["docstring-example", "return-type", "documented-error"]


@dataclass(frozen=True)
class Idea:
    subject: Subject
    basis: Basis  # where the expectation comes from
    slug: str  # ends the id
    name: str
    input: dict[str, Any]
    assertion: dict[str, Any]
    edge: bool = False


class Skip(Exception):
    """No faithful scenario can be written. The text says why."""


def skipped(path: str, line: int | None, what: str, why: object) -> Finding:
    return Finding("skipped", "note", f"{what}: {why}", path, line)


def quoted(code: ast.AST | str) -> str:
    text = code if isinstance(code, str) else ast.unparse(code)
    return f"`{shorten(' '.join(text.replace('`', '').split()), 60)}`"

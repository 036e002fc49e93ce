"""What every reader makes of its source."""

from dataclasses import dataclass, field
from typing import Any

from evalharness.findings import Finding, InputError, Severity, shorten
from evalharness.suites.documents import Document, Keys

# What a column can be given to with `--map`. Readers also use `name`.
COLUMN_ROLES = ("input", "expected", "id", "category", "priority", "tags", "skip")

WrittenCheck = dict[str, Any]  # one of our assertions, as a suite spells it


@dataclass(frozen=True)
class SourceNode:
    """A value in a source, which knows where it stands."""

    document: Document
    value: Any
    keys: Keys = ()

    @classmethod
    def top_of(cls, document: Document) -> "SourceNode":
        return cls(document, document.value)

    def has(self, *keys: str) -> bool:
        """Whether it is an object with any of these keys."""
        return isinstance(self.value, dict) and any(key in self.value for key in keys)

    def get(self, key: str) -> "SourceNode":
        """Its value is None if there is no such key."""
        value = self.value[key] if self.has(key) else None
        return SourceNode(self.document, value, (*self.keys, key))

    def members(self) -> dict[str, Any]:
        """An absent object has none. Raises InputError."""
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.error("expected an object, with keys and values")
        return dict(self.value)

    def elements(self) -> list["SourceNode"]:
        """A list's items. Any other value stands for a list of one."""
        if self.value is None:
            return []
        if not isinstance(self.value, list):
            return [self]
        return [
            SourceNode(self.document, item, (*self.keys, index))
            for index, item in enumerate(self.value)
        ]

    def finding(
        self, rule: str, severity: Severity, message: str, hint: str | None = None
    ) -> Finding:
        line, _column = self.document.locate(self.keys)
        return Finding(rule, severity, message, self.document.path, line, hint=hint)

    def error(self, message: str, hint: str | None = None) -> InputError:
        return InputError(self.finding("invalid-value", "error", message, hint))


class Unconvertible(Exception):
    """A check has no equal among ours. The message says why."""


@dataclass
class Sample:
    """One case of the source."""

    place: SourceNode
    cells: dict[str, Any]
    checks: list[WrittenCheck] = field(default_factory=list)


@dataclass
class SampleSet:
    tool: str  # as in "Read 10 cases from FILE, as …"
    samples: list[Sample] = field(default_factory=list)
    # By column, where the format says. A column with no role may still be given one.
    roles: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # The kinds of check that were converted, each with the types that it became.
    converted: dict[str, str] = field(default_factory=dict)
    is_text_table: bool = False  # every cell is text, whatever it stands for
    lists_are_alternatives: bool = False  # a list of answers means any one of them
    inputs_are_one_object: bool = False  # the tool passes them as a single argument

    @property
    def columns(self) -> list[str]:
        columns: dict[str, Any] = {}
        for sample in self.samples:
            columns.update(sample.cells)
        return list(columns)

    def filled_cells(self, column: str) -> list[Any]:
        cells = (sample.cells.get(column) for sample in self.samples)
        return [cell for cell in cells if not is_blank(cell)]


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def metadata_cells(metadata: Any) -> dict[str, Any]:
    """A column for each key, so that `metadata.category` can be the category."""
    if isinstance(metadata, dict):
        return {f"metadata.{key}": value for key, value in metadata.items()}
    return {} if metadata is None else {"metadata": metadata}


def not_converted(place: SourceNode, check: str, reason: object) -> Finding:
    message = f"`{shorten(' '.join(check.split()), 60)}`: {reason}"
    return place.finding("check-not-converted", "warning", message)

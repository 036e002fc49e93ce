"""The records of a source, the roles of their columns, and how an import asks."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.target import TargetOutline
from evalharness.findings import (
    Finding,
    InputError,
    did_you_mean,
    distinct,
    input_error,
    listed,
    shorten,
)
from evalharness.suites.documents import Document, Keys
from evalharness.suites.templates import cell_as_text

# What a source says by its layout goes into these made-up columns.
KEY, VALUE, GROUP, FILE = LAYOUT = ("(key)", "(value)", "(group)", "(file)")

CASE_ROLES = ("id", "category", "priority", "tags")
ANSWER_ROLES = ("expected", "any", "contains")
DATASET_ROLES = ("input", *ANSWER_ROLES, *CASE_ROLES, "keep", "skip")
_LABEL_ROLES = ("files", "secondary", "not", "grade")
QUERY_ROLES = ("query", *_LABEL_ROLES, *CASE_ROLES, "notes", "skip")

_RIGHT = ("expected", "gold", "relevant", "target", "primary")
_ENDS = ("", "_file", "_files", "_paths", "_patterns", "_top_files", "_docs", "_ids")
# For each role, lists of names. A later list counts only if no earlier one fits.
_NAMES = {
    "input": ["input", "question prompt query messages text"],
    "expected": [
        "expected expected_output expected_answer expected_result expected_response "
        "ideal ground_truth gold correct_answer reference_answer",
        "label answer target reference",
    ],
    "query": ["query question queries questions query_text q", "text prompt input"],
    "files": [
        " ".join(word + end for word in _RIGHT for end in _ENDS),
        "file files path paths doc_id docid corpus_id",
    ],
    "secondary": ["secondary secondary_files acceptable acceptable_files optional"],
    "not": ["expected_not_patterns expected_not_top_files must_not negatives exclude"],
    "grade": ["grade relevance", "score rel label correct"],
    "id": ["id", "qid query_id task_id", KEY, FILE],
    "category": ["category", "metadata_category", GROUP],
    "priority": ["priority", "metadata_priority"],
    "tags": ["tags", "metadata_tags"],
    "notes": ["notes", "rationale", "why", "description"],
}
_PRIORITIES = ("critical", "high", "medium", "low")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_FIELD_NAME = re.compile(r"[^\W\d][\w -]*")  # and not a path or a number
_MAX_SHOWN = 30

Ways = dict[str, list[str]]  # further options for the command, by what they would mean
WrittenCheck = dict[str, Any]  # one of our assertions, as a suite spells it


@dataclass(frozen=True)
class ImportRequest:
    path: Path
    to: str
    target: str | None = None
    chosen: dict[str, str] = field(default_factory=dict)  # by column, from `--map`
    append: bool = False
    queries: Path | None = None
    corpus: Path | None = None
    labels: str | None = None

    def command(self, *more: str) -> str:
        words = ["evalharness", "import", str(self.path), "--to", self.to]
        words += ["--append"] if self.append else []
        for option in ("target", "queries", "corpus", "labels"):
            if value := getattr(self, option):
                words += [f"--{option}", str(value)]
        maps = [f"--map={column}={role}" for column, role in self.chosen.items()]
        for option in (*maps, *more):
            words += option.split("=", 1)
        return shlex.join(words)


@dataclass(frozen=True)
class SourceNode:
    """A value in a source, which knows where it stands."""

    document: Document
    value: Any
    keys: Keys = ()

    def has(self, *keys: str) -> bool:
        """Whether it is an object with any of these keys."""
        return isinstance(self.value, dict) and any(key in self.value for key in keys)

    def get(self, key: str) -> "SourceNode":
        """Its value is None if there is no such key."""
        value = self.value[key] if self.has(key) else None
        return SourceNode(self.document, value, (*self.keys, key))

    def members(self) -> dict[str, Any]:
        """An absent object has none. Raises InputError."""
        if not isinstance(self.value, dict | None):
            raise self.error("expected an object, with keys and values")
        return dict(self.value or {})

    def elements(self) -> list["SourceNode"]:
        """A list's items. Any other value stands for a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        items = enumerate(self.value)
        return [SourceNode(self.document, item, (*self.keys, n)) for n, item in items]

    def error(self, message: str, hint: str | None = None) -> InputError:
        return self.document.error(self.keys, "invalid-value", message, hint=hint)


@dataclass(frozen=True)
class Cell:
    """Stands in a check for the record's cell, so that all rows can share the check."""

    column: str
    is_json: bool = False  # whether its text is to be parsed
    is_optional: bool = False  # whether a row without it passes no such argument


@dataclass
class SourceRecord:
    place: SourceNode
    cells: dict[str, Any]
    checks: list[WrittenCheck] = field(default_factory=list)

    def said(self, *keys: str) -> str:
        """The text that it has under one of the keys, or else the top of its file."""
        for holder in (self.cells, self.place.document.value):
            for key in keys:
                if isinstance(holder, dict) and isinstance(holder.get(key), str):
                    return str(holder[key])
        return ""


@dataclass
class Source:
    request: ImportRequest
    target: TargetOutline = field(default_factory=TargetOutline)  # none, for queries
    records: list[SourceRecord] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    tool: str = ""  # whose file it is, unless it is a plain table
    is_text: bool = False  # every cell is text, whatever it stands for
    roles: dict[str, str] = field(default_factory=dict)  # by column
    chosen: dict[str, str] = field(default_factory=dict)  # those that `--map` gave
    became: dict[str, str] = field(default_factory=dict)  # where a role says too little
    shared: list[WrittenCheck] = field(default_factory=list)  # for any later case too
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # to print after the mapping
    # The roles that would fit, should an answer of unknown type be an object.
    if_an_object: dict[str, str] = field(default_factory=dict)

    def take(self, records: list[SourceRecord]) -> None:
        self.records = records
        self.columns = distinct(c for each in records for c in each.cells)

    def filled(self, column: str) -> list[Any]:
        """The column's cells, but for blank ones."""
        cells = (record.cells.get(column) for record in self.records)
        return [cell for cell in cells if not is_blank(cell)]

    def lacks(self, record: SourceRecord, column: str) -> bool:
        """A table can leave a cell out only by leaving it empty."""
        is_empty = self.is_text and is_blank(record.cells.get(column))
        return is_empty or column not in record.cells

    def with_role(self, *wanted: str) -> list[str]:
        """In the source's order. The role `expected.label` is an `expected`."""
        return [c for c in self.columns if kind_of(self.roles.get(c, "")) in wanted]

    def named(self, name: str) -> str | None:
        """The column of that name, in any case and spelling."""
        alike = (c for c in self.columns if plain_name(c) == plain_name(name))
        return name if name in self.columns else next(alike, None)

    def own_name(self, column: str) -> str:
        """`text`, of `request.text`, unless another column in use is so called."""
        parent, _, last = column.rpartition(".")
        is_unique = [used.rpartition(".")[2] for used in self.roles].count(last) == 1
        return last if parent in self.columns and is_unique else column

    def apply_map(self) -> None:
        """It overrules what a tool means by its columns. Raises InputError."""
        if not set(ANSWER_ROLES).isdisjoint(self.request.chosen.values()):
            for column in self.with_role(*ANSWER_ROLES):
                del self.roles[column]
        for typed, role in self.request.chosen.items():
            column = self.named(typed) or ""
            if not column:
                hint = did_you_mean(typed, self.columns) or self._samples()
                raise input_error("usage", f"there is no column `{typed}`", hint=hint)
            self.roles[column] = self.chosen[column] = role

    def give_by_name(self, role: str) -> str | None:
        """Gives a role that no column has to the one so named. Raises InputError."""
        if self.with_role(role):
            return None
        free = [column for column in self.columns if column not in self.roles]
        for names in map(str.split, _NAMES[role]):
            found = [column for column in free if plain_name(column) in names]
            found = [column for column in found if _suits(role, self.filled(column))]
            # Of `expected` and `expected.files`, the second says more.
            found = [one for one in found if not any(is_part(c, one) for c in found)]
            if len(found) > 1:
                ways = {f"If it is `{c}`": [f"--map={c}={role}"] for c in found}
                message = f"cannot tell which of {listed(found)} has the role `{role}`"
                raise self.ask(message, ways)
            if found:
                self.roles[found[0]] = role
                return found[0]
        return None

    def left_out(self) -> list[str]:
        """The columns of which nothing is used, without their parts."""
        used = {*self.roles, *self.became, *LAYOUT}
        partly_used = {whole for column in used for whole in _wholes_of(column)}
        unused = set(self.columns) - used - partly_used
        covered = used | unused
        return [
            column
            for column in self.columns
            if column in unused and covered.isdisjoint(_wholes_of(column))
        ]

    def warn(
        self, place: SourceNode, rule: str, message: str, hint: str | None = None
    ) -> None:
        line, _column = place.document.locate(place.keys)
        path = place.document.path
        self.findings.append(Finding(rule, "warning", message, path, line, hint=hint))

    def ask(self, message: str, ways: Ways) -> InputError:
        lines = [self._samples()]
        for meaning, options in ways.items():
            lines += [f"{meaning}:", f"  {self.request.command(*options)}"]
        return self.stop("import-unclear", message, "\n".join(lines))

    def ask_for_columns(
        self, message: str, roles: Iterable[str], others: Ways | None = None
    ) -> InputError:
        """Asks which column has each of the roles."""
        maps = [f"--map=COLUMN={role}" for role in roles]
        return self.ask(
            message, {"With a name in place of COLUMN": maps} | (others or {})
        )

    def _samples(self) -> str:
        lines = ["Its columns, each with a sample:"]
        for column in self.columns[:_MAX_SHOWN]:
            sample = " ".join(cell_as_text([*self.filled(column), ""][0]).split())
            lines.append(f"  {shorten(column, 40):<20}  {shorten(sample, 60)}")
        return "\n".join(lines)

    def stop(self, rule: str, message: str, hint: str | None = None) -> InputError:
        """With the warnings so far, which may say why."""
        error = Finding(rule, "error", message, str(self.request.path), hint=hint)
        return InputError(*distinct(self.findings)[:_MAX_SHOWN], error)


def _suits(role: str, cells: list[Any]) -> bool:
    """A ticket's P1 is not a case's priority, nor are objects or chats queries."""
    match role, cells:
        case "priority", _:
            return all(str(cell).lower() in _PRIORITIES for cell in cells)
        case "query", [dict(), *_] | [[dict(), *_], *_]:
            return False
    return True


def kind_of(role: str) -> str:
    """`expected`, of `expected.label`."""
    return role.partition(".")[0]


def _wholes_of(column: str) -> list[str]:
    """`a` and `a.b`, of `a.b.c`."""
    return [column[:n] for n, character in enumerate(column) if character == "."]


def names_for(role: str) -> set[str]:
    return {name for names in _NAMES[role] for name in names.split()}


def with_dotted_keys(cells: dict[str, Any]) -> dict[str, Any]:
    """`{"a": {"b": 1}}` has the column `a.b`, as well as `a`."""
    flat = dict(cells)
    for column, cell in cells.items():
        if isinstance(cell, dict) and column != VALUE:
            fields = {key: cell[key] for key in cell if _FIELD_NAME.fullmatch(key)}
            for key, inner in with_dotted_keys(fields).items():
                flat.setdefault(f"{column}.{key}", inner)
    return flat


def is_part(column: str, whole: str) -> bool:
    return column.startswith(f"{whole}.")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`expected_output`, for `Expected Output` or `expectedOutput`."""
    return name if name in LAYOUT else _WORD_BREAK.sub("_", name).strip("_").casefold()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, or else `name-2` or the like. It is then taken, in any case."""
    free, number = name, 1
    while free.casefold() in taken:
        # Counting up from 2 each time would be slow where every row has one id.
        number = 2 if number == 1 else max(number + 1, len(taken))
        free = f"{name}-{number}"
    taken.add(free.casefold())
    return free

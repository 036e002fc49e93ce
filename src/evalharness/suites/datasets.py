"""A data set: a `template`, its `rows`, and the scenarios that the two make."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from evalharness.assertions.base import BaseAssertion
from evalharness.assertions.types.equals import Equals
from evalharness.findings import Finding, InputError, Severity, count, shorten
from evalharness.formats.models import CaseId, id_as_text, tidy_path
from evalharness.formats.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.suites.documents import Document, Keys, Position
from evalharness.suites.parsing import read_document
from evalharness.suites.rows import Rows
from evalharness.suites.scenarios import Scenario
from evalharness.suites.templates import Template, spellings
from evalharness.system.files import read_text

# Gives the content of a rows file, by its path relative to the data set.
ReadRows = Callable[[str], bytes]

# `rows:`, followed by something other than a list.
_ROWS_AS_TEXT = re.compile(r"""rows["']?\s*:\s*+[^\[-]""")

# `['a', 'b']`, `["a"]` or `[1, 2]`, but not `[draft]` or `[1] A footnote`.
_LIST = re.compile(
    r"""\[ \s* (?: ['"] .* ['"] | [-\d.]++ , [-\d.,\s]++ ) \s* \]""",
    re.VERBOSE | re.DOTALL,
)

MAX_LABELS = 20


class RowScenario(Scenario):
    id: CaseId = Field(description="Any text. Default: the row's `id`, or a hash.")
    # Its cells, by column. Only where a `custom` check reads them.
    row: SkipJsonSchema[dict[str, Any] | None] = None


def is_dataset(top: Any) -> bool:
    if not isinstance(top, dict) or "scenarios" in top or "queries" in top:
        return False
    return "template" in top and "rows" in top


def rows_file(document: Document) -> str | None:
    """The path that `rows` gives, or None for a list. Raises InputError."""
    written = document.value["rows"]
    if not isinstance(written, str):
        return None
    path = tidy_path(written.strip())
    if PureWindowsPath(path).anchor or "\0" in path:
        message = "`rows` should be a path that is relative to this file"
        raise document.error(["rows"], "invalid-value", message)
    if PurePosixPath(path).suffix.lower() not in TABLE_SUFFIXES + SUITE_SUFFIXES:
        message = f"`rows` names `{shorten(path)}`, whose format is not known"
        hint = "Save the rows as .csv, .tsv, .json, .jsonl or .yaml."
        raise document.error(["rows"], "invalid-value", message, hint=hint)
    return posixpath.normpath(path)


def beside(suite_path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(suite_path), relative))


def rows_path(file: Path) -> Path | None:
    """The rows file that `file` names, if it is a data set with one."""
    if file.suffix.lower() not in SUITE_SUFFIXES or not file.is_file():
        return None
    try:
        text = read_text(file, str(file))
        if "template" not in text or not _ROWS_AS_TEXT.search(text):
            return None  # which spares parsing a large suite twice
        document = read_document(file, str(file))
        relative = rows_file(document) if is_dataset(document.value) else None
    except InputError:
        return None  # whatever loads it will say what is wrong
    if relative is None:
        return None
    rows = Path(os.path.normpath(file.parent / relative))
    return None if rows == file else rows


class RowsOwners:
    """Reads each file once, however many it is asked about."""

    def __init__(self) -> None:
        self._rows_path = cache(rows_path)
        self._files_in = cache(lambda folder: sorted(folder.iterdir()))

    def among(self, suite_files: Iterable[Path], rows: Path) -> list[Path]:
        return [file for file in suite_files if self._rows_path(file) == rows]

    def near(self, rows: Path, root: Path) -> list[Path]:
        """Those in its folder, or in one above it that is in the project."""
        above = [each for each in rows.parent.parents if each.is_relative_to(root)]
        owners = []
        for folder in (rows.parent, *above):
            owners += self.among(self._files_in(folder), rows)
        return owners


@dataclass(frozen=True, eq=False, repr=False)
class FilledDocument(Document):
    """Its value is the list of scenarios. `locate` gives the place of a case's row."""

    template: Template
    rows: Rows
    in_every_row: Collection[str] = ()  # the messages of errors that no row escapes

    def blaming_template(self, errors: list[Finding]) -> "FilledDocument":
        """A copy that places in the template what every row checked has wrong."""
        cases: dict[str, list[str]] = defaultdict(list)
        for error in errors:
            if error.case:
                cases[_without_case(error.message, error.case)].append(error.case)
        ids = [id_as_text(scenario["id"]) for scenario in self.value]
        if errors[-1].rule == "too-many-errors":
            ids = ids[: len({error.case for error in errors if error.case})]
        shared = [message for message, failed in cases.items() if failed == ids]
        return replace(self, in_every_row=shared if len(ids) > 1 else ())

    def finding(
        self,
        keys: Keys,
        rule: str,
        severity: Severity,
        message: str,
        *,
        hint: str | None = None,
        case: str | None = None,
    ) -> Finding:
        """One on the template names no case, so that it is the same for every row."""
        general = _without_case(message, case)
        if keys and not self._is_in_template(keys[1:], rule, general):
            if tuple(keys[1:]) == ("priority",):
                hint = f"{hint} If the column means something else, rename it."
            at = [*self.rows.at, keys[0]]
            return self.rows.document.finding(
                at, rule, severity, message, hint=hint, case=case
            )
        at = ["template", *keys[1:]] if keys else ["rows"]
        return self.template.document.finding(at, rule, severity, general, hint=hint)

    def doubts(self) -> list[Finding]:
        return [*self.rows.warnings, *self._empty_cells(), *self._lists_as_text()]

    def _bare_columns(self, keys: Keys) -> dict[str, Keys]:
        """Those whose cell is a whole value under `keys`, each with its place."""
        columns = spellings(self.template.columns, self.rows.columns)
        return {
            columns[each.column]: each.keys
            for each in self.template.placeholders_under(keys)
            if each.is_whole and "json" not in each.filters
        }

    def _empty_cells(self) -> Iterator[Finding]:
        for column in self._bare_columns(["assertions"]):
            empty = [n for n, row in enumerate(self.rows.items) if row[column] == ""]
            if empty:
                rows = count(empty, "row")
                message = f"`{shorten(column)}` is empty in {rows}, first in this one"
                hint = "An empty cell expects empty text. Fill it in, or drop the row."
                at = [*self.rows.at, empty[0]]
                yield self.rows.document.finding(
                    at, "empty-cell", "warning", message, hint=hint
                )

    def _lists_as_text(self) -> Iterator[Finding]:
        if not self.rows.is_table:
            return
        columns = self._bare_columns(["input"]) | self._bare_columns(["assertions"])
        for column, keys in columns.items():
            cells = [row[column] for row in self.rows.items]
            cell = next(filter(_LIST.fullmatch, cells), None)
            if cell is None:
                continue
            message = f"`{column}` holds `{shorten(cell, 40)}`, which is read as text"
            hint = (
                "For a list, write it as JSON, and give its placeholder `| json`. "
                "If the text is meant, save the rows as JSON Lines."
            )
            # Code may well take or give such text, but is seldom asked to contain it.
            severity: Severity = "error" if keys[-1] == "value" else "warning"
            yield self.rows.document.finding(
                [cells.index(cell)], "invalid-row", severity, message, hint=hint
            )

    def _is_in_template(self, keys: Keys, rule: str, message: str) -> bool:
        """Whether this part of a scenario is the same, whatever the row."""
        if not keys or keys[0] == "id":
            return False
        is_named = keys[0] in self.template.named_columns(self.rows)
        if is_named and (keys[0] != "assertions" or len(keys) == 1):
            return False
        if rule in ("unknown-key", "missing-key"):
            # Keys are never filled in, so it matters only who wrote the object.
            return isinstance(_value_at(self.template.value, keys[:-1]), dict)
        is_written = _value_at(self.template.value, keys) is not None
        is_fixed = not self.template.placeholders_under(keys)
        return is_written and (is_fixed or message in self.in_every_row)


def fill_template(template: Template, rows: Rows) -> FilledDocument:
    """Raises InputError."""

    def locate(keys: Keys) -> Position:
        return rows.document.locate([*rows.at, *keys[:1]])

    path = template.document.path
    return FilledDocument(path, template.fill(rows), locate, template, rows)


def _without_case(message: str, case: str | None) -> str:
    for name in (case, shorten(case)) if case else ():
        message = message.removeprefix(f"case `{name}`: ")
    return message


def _value_at(value: Any, keys: Keys) -> Any:
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value


class LabelCheck(NamedTuple):
    """A classifier's `equals`, which compares the answer with the row's label."""

    position: int  # among each case's assertions
    labels: list[Any]  # each once, in the order of the rows


def label_check(template: Template, cases: Sequence[Scenario]) -> LabelCheck | None:
    """The first that fits."""
    for placeholder in template.placeholders:
        match placeholder.keys:
            case ("assertions", int(position), "expected") if placeholder.is_whole:
                assertions = [case.assertions[position] for case in cases]
                if labels := _labels(assertions):
                    return LabelCheck(position, labels)
    return None


def _labels(assertions: list[BaseAssertion]) -> list[Any]:
    labels: dict[Any, None] = {}
    for each in assertions:
        if type(each) is not Equals or each.negated or each.partial:
            return []
        if not isinstance(each.expected, str | int):
            return []
        labels[each.expected] = None
    # Where no two rows share an answer, the answers are not classes.
    are_few = 1 < len(labels) <= MAX_LABELS and len(labels) < len(assertions)
    return list(labels) if are_few else []

"""`{{column}}` in a template: finding each one, and filling it in from a row."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from evalharness.findings import InputError, shorten
from evalharness.suites.documents import Keys
from evalharness.suites.json_text import parse_json
from evalharness.suites.rows import DataRow

# `{{label}}` or `{{ tools | json }}`. With a quote after the braces it is JSON text.
_PLACEHOLDER = re.compile(
    r"""
    \{\{ (?! \s*+ ["'}|] )
    (?P<column> [^{}|]++ )
    (?: \| (?P<filter> [^{}]*+ ) )?
    \}\}
    """,
    re.VERBOSE,
)

FILTERS = ("json", "optional")
_ABSENT = object()  # what an optional cell gives, so that its key is left out

Filler = Callable[[DataRow], Any]


class Placeholder(NamedTuple):
    column: str
    filters: list[str]
    keys: Keys  # where the template holds it
    is_whole: bool  # whether it is all of its string


class BadCell(Exception):
    def __init__(self, column: str, message: str, hint: str | None) -> None:
        self.column = column
        self.message = message
        self.hint = hint


def placeholders_in(value: Any, keys: Keys = ()) -> Iterator[Placeholder]:
    if isinstance(value, str):
        for match in _PLACEHOLDER.finditer(value):
            yield _placeholder(match, keys)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from placeholders_in(item, (*keys, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from placeholders_in(item, (*keys, key))


def _placeholder(match: re.Match[str], keys: Keys = ()) -> Placeholder:
    written = [] if match["filter"] is None else match["filter"].split("|")
    filters = [name.strip() for name in written]
    is_whole = match[0] == match.string
    return Placeholder(match["column"].strip(), filters, keys, is_whole)


def is_code(keys: Keys) -> bool:
    """Whether the template holds a `custom` check there. A cell never becomes code."""
    return len(keys) == 3 and keys[0] == "assertions" and keys[2] == "check"


def filler(value: Any, columns: Mapping[str, str], is_table: bool) -> Filler:
    """A function that fills `value` in, and raises BadCell.

    `columns` gives the rows' spelling of each column that a placeholder names.
    """

    def of(part: Any, keys: Keys) -> Filler:
        if all(is_code(found.keys) for found in placeholders_in(part, keys)):
            return lambda _row: part
        if isinstance(part, list):
            items = [of(item, (*keys, n)) for n, item in enumerate(part)]
            return lambda row: [fill(row) for fill in items]
        if isinstance(part, dict):
            return _object_filler({key: of(part[key], (*keys, key)) for key in part})
        if match := _PLACEHOLDER.fullmatch(part):
            whole = _placeholder(match)
            return _cell_filler(columns[whole.column], whole.filters, is_table)
        return _text_filler(part, columns)

    return of(value, ())


def _object_filler(members: dict[str, Filler]) -> Filler:
    def fill(row: DataRow) -> dict[str, Any]:
        values = {key: member(row) for key, member in members.items()}
        return {key: value for key, value in values.items() if value is not _ABSENT}

    return fill


def _cell_filler(column: str, filters: list[str], is_table: bool) -> Filler:
    def fill(row: DataRow) -> Any:
        # A table has no other way to leave a cell out.
        is_absent = column not in row or (is_table and row[column] == "")
        if is_absent and "optional" in filters:
            return _ABSENT
        return parsed_cell(row, column) if "json" in filters else _cell(row, column)

    return fill


def _text_filler(text: str, columns: Mapping[str, str]) -> Filler:
    def fill(row: DataRow) -> str:
        def replacement(match: re.Match[str]) -> str:
            return cell_as_text(_cell(row, columns[match["column"].strip()]))

        return _PLACEHOLDER.sub(replacement, text)

    return fill


def _cell(row: DataRow, column: str) -> Any:
    if column not in row:
        message = f"the row has no `{shorten(column)}`"
        raise BadCell(column, message, "Add it, even if it is empty.")
    return row[column]


def cell_as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def parsed_cell(row: DataRow, column: str) -> Any:
    """The value of the JSON in a cell. An empty cell is null. Raises BadCell."""
    cell = _cell(row, column)
    if not isinstance(cell, str):
        return cell
    if not cell.strip():
        return None
    if cell in ("TRUE", "FALSE"):  # what a spreadsheet makes of `true` and `false`
        return cell == "TRUE"
    try:
        return parse_json(cell, column).value
    except InputError as error:
        problem = error.findings[0].message
        message = f"`{shorten(column)}` holds `{shorten(cell, 40)}`: {problem}"
        hint = 'Write JSON, such as `1.5`, `true`, `"text"` or `["a", "b"]`.'
        raise BadCell(column, message, hint) from None

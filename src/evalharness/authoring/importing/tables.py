"""Rows from CSV and TSV, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from evalharness.authoring.importing.keys import KEY_AS_QUERY, VALUE_AS_LABELS, meanings
from evalharness.authoring.importing.labels import is_path
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.findings import input_error
from evalharness.suites.documents import MAX_VALUES, too_many_values

_DELIMITERS = "\t,;|"
_MAX_TITLE_LINES = 30
_MAX_TITLE_LENGTH = 2**17 - 1  # under the csv module's limit for one cell
_MAX_COLUMNS = 1000
_MAX_WORDS_IN_NAME = 4


class _TableHeader(NamedTuple):
    cells: list[str]
    delimiter: str
    lines_above_data: int


def table_rows(text: str, path: str, chosen: Mapping[str, str]) -> list[Row]:
    """There are none where no line near the top names the columns."""
    if text.count("\n") > MAX_ROWS:
        raise too_many_rows(path)
    header = _find_header(text, chosen)
    if header is None:
        return []
    if sum(map(text.count, _DELIMITERS)) > MAX_VALUES:
        raise too_many_values(path, MAX_VALUES)

    names = _distinct_names(header.cells)
    rows = []
    for line, cells in _data_lines(text, path, header):
        if any(cells[len(names) :]):
            message = f"the row has {len(cells)} cells, and the header {len(names)}"
            hint = f"Put double quotes around a cell that holds {header.delimiter!r}."
            raise input_error("syntax", message, path=path, line=line, hint=hint)
        if any(cells) and cells != header.cells:  # joined tables repeat their header
            fields = dict(zip(names, cells, strict=False))
            rows.append(Row(fields, path, line))
    return rows


def _find_header(text: str, chosen: Mapping[str, str]) -> _TableHeader | None:
    top_lines = text[:_MAX_TITLE_LENGTH].split("\n")[:_MAX_TITLE_LINES]
    for number, line in enumerate(top_lines, 1):
        for delimiter in _DELIMITERS:
            cells = _split_line(line, delimiter)[:_MAX_COLUMNS]
            if _names_columns(cells, chosen):
                return _TableHeader(cells, delimiter, number)
            if number == 1 and _is_query_and_path(cells):
                return _TableHeader([KEY_AS_QUERY, VALUE_AS_LABELS], delimiter, 0)
    return None


def _split_line(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _names_columns(cells: list[str], chosen: Mapping[str, str]) -> bool:
    """Whether two of the cells name a role, and one of them the query or its id."""
    known_names = 0
    roles: set[str] = set()
    for cell in cells:
        # A sentence or a path is data, whichever words it holds.
        if len(cell.split()) > _MAX_WORDS_IN_NAME or "/" in cell:
            continue
        if found := meanings(cell, chosen):
            known_names += 1
            roles.update(meaning.role for meaning in found)
    return known_names >= 2 and ("query" in roles or "id" in roles)


def _is_query_and_path(cells: list[str]) -> bool:
    return len(cells) == 2 and " " in cells[0] and is_path(cells[1])


def _distinct_names(header: list[str]) -> list[str]:
    names: list[str] = []
    for number, name in enumerate(header, 1):
        if not name:
            names.append(f"column {number}")
        elif name in names:
            names.append(f"{name} {number}")
        else:
            names.append(name)
    return names


def _data_lines(
    text: str, path: str, header: _TableHeader
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line that it starts on. A cell may span lines."""
    skipped = header.lines_above_data
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(
        lines, strict=True, delimiter=header.delimiter, skipinitialspace=True
    )
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        message = f"not valid CSV: {error}"
        hint = 'Close each quote, and write a quote inside a quoted cell as `""`.'
        raise input_error("syntax", message, path=path, line=line, hint=hint) from error

"""Queries from CSV and TSV."""

from collections.abc import Mapping

from evalharness.authoring.importing.keys import KEY_AS_QUERY, VALUE_AS_LABELS, meanings
from evalharness.authoring.importing.labels import is_path
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.suites.tables import TableHeader, header_candidates, read_table

_MAX_WORDS_IN_NAME = 4


def table_rows(text: str, path: str, chosen: Mapping[str, str]) -> list[Row]:
    """There are none where no line near the top names the columns."""
    if text.count("\n") > MAX_ROWS:
        raise too_many_rows(path)
    header = _find_header(text, chosen)
    if header is None:
        return []
    rows = read_table(text, path, header)
    return [Row(_without_nan(row.cells), path, row.line) for row in rows]


def _without_nan(cells: dict[str, str]) -> dict[str, str]:
    """A data frame writes `nan` for a cell that has no value."""
    return {key: "" if cell.strip() == "nan" else cell for key, cell in cells.items()}


def _find_header(text: str, chosen: Mapping[str, str]) -> TableHeader | None:
    for header in header_candidates(text):
        if _names_columns(header.cells, chosen):
            return header
        if header.lines_above_data == 1 and _is_query_and_path(header.cells):
            return TableHeader([KEY_AS_QUERY, VALUE_AS_LABELS], header.delimiter, 0)
    return None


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

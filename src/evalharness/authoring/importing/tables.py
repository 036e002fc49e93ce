"""Rows from CSV and TSV, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import islice

from evalharness.authoring.importing.keys import KEY_AS_QUERY, VALUE_AS_LABELS, meanings
from evalharness.authoring.importing.labels import is_path
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.findings import input_error
from evalharness.suites.documents import MAX_VALUES, too_many_values

_DELIMITERS = "\t,;|"
_MAX_TITLE_LINES = 30
_MAX_COLUMNS = 1000


def table_rows(text: str, path: str, chosen: Mapping[str, str]) -> list[Row] | None:
    """None where no line near the top names the columns."""
    if text.count("\n") > MAX_ROWS:
        raise too_many_rows(path)
    if not (found := _find_header(text, chosen)):
        return None
    skipped, delimiter, header = found
    if sum(map(text.count, _DELIMITERS)) > MAX_VALUES:
        raise too_many_values(path, MAX_VALUES)
    names = _distinct(header)
    rows = []
    for line, cells in _cells(text, path, delimiter, skipped):
        if any(cells[len(names) :]):
            message = f"the row has {len(cells)} cells, and the header {len(names)}"
            hint = f"Put double quotes around a cell that holds {delimiter!r}."
            raise input_error("syntax", message, path=path, line=line, hint=hint)
        if any(cells) and cells != header:
            rows.append(Row(dict(zip(names, cells, strict=False)), path, line))
    return rows


def _find_header(
    text: str, chosen: Mapping[str, str]
) -> tuple[int, str, list[str]] | None:
    """The number of lines above the data, the delimiter, and the names of the columns."""
    for number, line in enumerate(text[: 2**17 - 1].split("\n")[:_MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = [
                cell.strip()
                for cell in next(
                    csv.reader([line], delimiter=delimiter, skipinitialspace=True), []
                )
            ]
            # A sentence or a path is data, whichever words it holds.
            names = [
                cell
                for cell in cells[:_MAX_COLUMNS]
                if len(cell.split()) <= 4 and "/" not in cell
            ]
            roles = [
                {meaning.role for meaning in meanings(name, chosen)} for name in names
            ]
            known = [each for each in roles if each]
            if len(known) >= 2 and any(each & {"query", "id"} for each in known):
                return number + 1, delimiter, cells[:_MAX_COLUMNS]
            if (
                number == 0
                and len(cells) == 2
                and " " in cells[0]
                and is_path(cells[1])
            ):
                return 0, delimiter, [KEY_AS_QUERY, VALUE_AS_LABELS]
    return None


def _distinct(header: list[str]) -> list[str]:
    names: list[str] = []
    for number, name in enumerate(header, 1):
        names.append(
            name if name and name not in names else f"{name or 'column'} {number}"
        )
    return names


def _cells(
    text: str, path: str, delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, strict=True, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        hint = 'Close each quote, and write a quote inside a quoted cell as `""`.'
        raise input_error(
            "syntax", f"not valid CSV: {error}", path=path, line=line, hint=hint
        ) from error

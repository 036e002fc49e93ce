"""CSV and TSV, as spreadsheets save them."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from evalharness.files import MAX_FILE_BYTES, decode, decode_table
from evalharness.findings import Finding, InputError, input_error
from evalharness.suites.documents import MAX_VALUES, too_many_values

_DELIMITERS = "\t,;|"
_MAX_TITLE_LINES = 30
_MAX_TITLE_LENGTH = 2**17
_MAX_COLUMNS = 1000
_BINARY_SIGNATURES = (
    b"PK\x03\x04",  # zip, xlsx
    b"\xd0\xcf\x11\xe0",  # xls
    b"PAR1",  # Parquet
    b"\x1f\x8b",  # gzip
)

csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole document


class TableHeader(NamedTuple):
    cells: list[str]
    delimiter: str
    lines_above_data: int

    @property
    def names(self) -> list[str]:
        """The columns' names. One that is blank or repeated gets its number."""
        names: list[str] = []
        for number, name in enumerate(self.cells, 1):
            if not name:
                names.append(f"column {number}")
            elif name in names:
                names.append(f"{name} {number}")
            else:
                names.append(name)
        return names


class TableRow(NamedTuple):
    line: int  # on which it starts
    cells: dict[str, str]  # a short row lacks the last columns


def table_text(data: bytes, shown: str) -> tuple[str, list[Finding]]:
    """The text, and a warning if its encoding is in doubt. Raises InputError."""
    if data.startswith(_BINARY_SIGNATURES):
        raise input_error(
            "encoding",
            "this is a workbook or an archive, not text",
            path=shown,
            hint="Unpack it, or save it as CSV.",
        )
    return decode_table(data, shown), _warn_unless_unicode(data, shown)


def _warn_unless_unicode(data: bytes, shown: str) -> list[Finding]:
    """Text in any other code page also reads as Windows-1252, with wrong letters."""
    try:
        decode(data, shown)
    except InputError as error:
        message = "not UTF-8, so read as Windows-1252"
        hint = "If letters look wrong, save it as UTF-8."
        line = error.findings[0].line
        return [Finding("encoding", "warning", message, shown, line, hint=hint)]
    return []


def header_candidates(text: str) -> Iterator[TableHeader]:
    """The row that starts on each line near the top, split at each delimiter."""
    top_lines = io.StringIO(text[:_MAX_TITLE_LENGTH]).readlines()[:_MAX_TITLE_LINES]
    for skipped in range(len(top_lines)):
        for delimiter in _DELIMITERS:
            lines = top_lines[skipped:]
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            # A column's name may be wrapped within its cell.
            cells = [" ".join(cell.split()) for cell in next(reader)[:_MAX_COLUMNS]]
            yield TableHeader(cells, delimiter, skipped + reader.line_num)


def find_header(text: str, wanted: Collection[str] = ()) -> TableHeader | None:
    """The line that names most of the `wanted` columns, in any case.

    If no line names any, it is the first that is as wide as the table.
    """
    candidates = [each for each in header_candidates(text) if any(each.cells)]
    if not candidates:
        return None
    folded = {name.casefold() for name in wanted}

    def rank(header: TableHeader) -> tuple[int, int, bool]:
        named = folded & {cell.casefold() for cell in header.cells}
        # A table of one column fits every delimiter, and is most likely CSV.
        return len(named), _filled(header), header.delimiter == ","

    best = max(candidates, key=rank)
    if rank(best)[0]:
        return best
    return _first_full_line(candidates)


def _filled(header: TableHeader) -> int:
    return sum(map(bool, header.cells))


def _first_full_line(candidates: list[TableHeader]) -> TableHeader:
    """A title has fewer cells than the table or, from a spreadsheet, empty ones."""
    shapes = Counter(
        (each.delimiter, len(each.cells)) for each in candidates if len(each.cells) > 1
    )
    if shapes:
        [((delimiter, width), _)] = shapes.most_common(1)
        for each in candidates:
            is_full = len(each.cells) >= width and _filled(each) > width / 2
            if each.delimiter == delimiter and is_full:
                return each
    return candidates[0]._replace(delimiter=",")


def read_table(
    text: str, path: str, header: TableHeader, *, keeps_quoted_spaces: bool = False
) -> Iterator[TableRow]:
    """The rows below the header, but for empty ones. Raises InputError."""
    if text.count(header.delimiter) > MAX_VALUES:
        raise too_many_values(path, MAX_VALUES)
    names = header.names
    for line, cells in _data_lines(text, path, header, keeps_quoted_spaces):
        if any(cells[len(names) :]):
            message = f"the row has {len(cells)} cells, and the header {len(names)}"
            hint = f"Put double quotes around a cell that holds {header.delimiter!r}."
            raise input_error("syntax", message, path=path, line=line, hint=hint)
        if any(cells) and cells != header.cells:  # joined tables repeat their header
            yield TableRow(line, dict(zip(names, cells, strict=False)))


def _data_lines(
    text: str, path: str, header: TableHeader, keeps_quoted_spaces: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line that it starts on. A cell may span lines."""
    skipped = header.lines_above_data
    lines = io.StringIO(text).readlines()
    reader = csv.reader(
        lines[skipped:], strict=True, delimiter=header.delimiter, skipinitialspace=True
    )
    line = skipped + 1
    try:
        for cells in reader:
            last_line = skipped + reader.line_num
            trimmed = [cell.strip() for cell in cells]
            if keeps_quoted_spaces and trimmed != cells and any(trimmed):
                trimmed = _trim_unquoted(cells, "".join(lines[line - 1 : last_line]))
            yield line, trimmed
            line = last_line + 1
    except csv.Error as error:
        message = f"not valid CSV: {error}"
        hint = 'Close each quote, and write a quote inside a quoted cell as `""`.'
        raise input_error("syntax", message, path=path, line=line, hint=hint) from error


def _trim_unquoted(cells: list[str], written: str) -> list[str]:
    """Spaces within quotes were meant, as in an indented snippet of code."""
    trimmed = []
    for cell in cells:
        quoted = '"' + cell.replace('"', '""') + '"'
        trimmed.append(cell if quoted in written else cell.strip())
    return trimmed

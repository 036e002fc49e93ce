"""Signs that a table does not say what its writer meant.

An error from here stops a suite only until it is frozen. A frozen one must go on
loading to the same cases.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from evalharness.findings import Finding, count
from evalharness.suites.tables import TableHeader, TableRow


def clashing_columns(
    header: TableHeader, used: Collection[str], path: str
) -> Iterator[Finding]:
    """A name fits a column in any case, so it may have been meant for either."""
    spellings = defaultdict(list)
    for cell in header.cells:
        spellings[cell.casefold()].append(cell)
    for name in dict.fromkeys(name.casefold() for name in used):
        cells = spellings[name]
        if len(cells) > max(1, len(set(cells).intersection(used))):
            message = f"the columns `{cells[0]}` and `{cells[1]}` go by one name"
            hint = "Rename the one that is not to be used."
            line = header.lines_above_data
            yield Finding("repeated-key", "error", message, path, line, hint=hint)


def shifted_rows(
    header: TableHeader, rows: Sequence[TableRow], path: str
) -> Iterator[Finding]:
    """A bare comma in a cell may push only empty cells off the row's end."""
    widths = Counter(row.width for row in rows)
    usual = max(sorted(widths), key=widths.__getitem__)
    shifted = []
    for row in rows:
        signs = [row.width > usual, row.width > len(header.cells), row.reads_as_prose]
        if sum(signs) >= 2:  # people type any one of them in a sound row
            shifted.append(row)
    if shifted:
        message = f"the row may be shifted by a {header.delimiter!r} within a cell"
        if len(shifted) > 1:
            message += f", as may {count(len(shifted) - 1, 'other')}"
        hint = (
            "Put double quotes around such a cell. "
            f"If there is none, give every row {len(header.cells)} cells."
        )
        yield Finding("invalid-row", "error", message, path, shifted[0].line, hint=hint)

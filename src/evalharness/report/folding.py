"""Parts of the Markdown report that the reader opens with a click."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from evalharness.report.fitting import Part, Rank
from evalharness.report.tables import Table, markdown_header, markdown_row

T = TypeVar("T")

OPEN_ROWS = 20  # more would bury the next suite


def folded(
    rank: Rank,
    title: str,
    rows: Sequence[T],
    render_row: Callable[[T], str],
    header: str = "",
) -> Part:
    opening = f"<details><summary>{title}</summary>\n"
    if header:
        opening += f"\n{header}"
    return Part(rank, opening, rows, render_row, closing="</details>")


def partly_folded(
    rank: Rank,
    noun: str,
    rows: Sequence[T],
    render_row: Callable[[T], str],
    header: str,
) -> Iterator[Part]:
    """The first rows in the open, and the rest folded."""
    yield Part(rank, header, rows[:OPEN_ROWS], render_row)
    if rest := rows[OPEN_ROWS:]:
        title = f"More {noun} ({len(rest):,})"
        yield folded(Rank.CONTEXT, title, rest, render_row, header)


def folded_table(rank: Rank, title: str, table: Table) -> Part:
    header = markdown_header(table.header)
    return folded(rank, title, table.rows, markdown_row, header)


def partly_folded_table(rank: Rank, noun: str, table: Table) -> Iterator[Part]:
    header = markdown_header(table.header)
    return partly_folded(rank, noun, table.rows, markdown_row, header)

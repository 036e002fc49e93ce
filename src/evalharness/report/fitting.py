"""The parts of a Markdown report: open or folded, and cut to a size by importance."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, TypeVar

from evalharness.report.tables import Table, markdown_header, markdown_row

_FIRST_ROWS = 5  # what every part gets before any gets more
_SEPARATOR_BYTES = 4  # the blank lines after a part's opening and closing
_NOTE_BYTES = 60  # for the note on omitted rows
_NOTE_ON_OMITTED_PARTS = (
    "_Parts of this report were left out to fit. "
    "The saved result holds everything._\n\n"
)

T = TypeVar("T")

OPEN_ROWS = 20  # more would bury the next suite


class Rank(IntEnum):
    """The order in which parts get room."""

    HEADLINE = auto()
    ERRORS = auto()
    SCORES = auto()
    REGRESSIONS = auto()
    CONTEXT = auto()
    DETAILS = auto()
    LAST = auto()


@dataclass
class Part:
    """Text, rows that may be dropped from the end, and more text."""

    rank: Rank
    opening: str
    rows: Sequence[Any] = ()
    # Rows are rendered only as they are taken, since most of a huge suite's never are.
    render_row: Callable[[Any], str] = str
    closing: str = ""
    _taken: list[str] = field(default_factory=list, init=False)

    @property
    def size_without_rows(self) -> int:
        size = _size(self.opening + self.closing) + _SEPARATOR_BYTES
        if self.rows:
            size += _NOTE_BYTES
        return size

    def take_rows(self, room: int, up_to: int | None = None) -> int:
        """Takes further rows while they fit, and returns the bytes that they use."""
        used = 0
        for row in self.rows[len(self._taken) : up_to]:
            line = self.render_row(row)
            needed = _size(line) + len("\n")
            if used + needed > room:
                break
            self._taken.append(line)
            used += needed
        return used

    def __str__(self) -> str:
        paragraphs = ["\n".join([self.opening, *self._taken]).strip()]
        if omitted := len(self.rows) - len(self._taken):
            paragraphs.append(f"_… and {omitted:,} more, left out to fit._")
        paragraphs.append(self.closing)
        return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)


def fit(parts: list[Part], limit: int) -> str:
    """The parts in their order, in at most `limit` bytes."""
    room = limit - _size(_NOTE_ON_OMITTED_PARTS)
    by_rank = sorted(enumerate(parts), key=lambda placed: placed[1].rank)
    kept: dict[int, Part] = {}  # by their place in the report
    for place, part in by_rank:
        if part.size_without_rows <= room:
            kept[place] = part
            room -= part.size_without_rows
            room -= part.take_rows(room, up_to=_FIRST_ROWS)
    for part in kept.values():
        room -= part.take_rows(room)

    report = "".join(str(kept[place]) for place in sorted(kept))
    if len(kept) < len(parts):
        report += _NOTE_ON_OMITTED_PARTS
    return report


def _size(text: str) -> int:
    return len(text.encode("utf-8", "backslashreplace"))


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


def partly_folded_table(rank: Rank, noun: str, table: Table) -> Iterator[Part]:
    header = markdown_header(table.header)
    return partly_folded(rank, noun, table.rows, markdown_row, header)

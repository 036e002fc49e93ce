"""Cuts a report to a size by importance, and says how much it left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

_FIRST_HELPING = 5  # rows that every part gets before any gets more
_NOTE_BYTES = 60
_CUT = "_Parts of this report were left out to fit. The saved result holds everything._\n\n"


@dataclass
class Part:
    """Text, rows that may be dropped from the end, and more text. A lower rank is more important."""

    rank: int
    opening: str
    rows: Sequence[Any] = ()
    closing: str = ""
    # Rows are rendered only as they are taken, since most of a huge suite's never are.
    render: Callable[[Any], str] = str
    kept: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        omitted = len(self.rows) - len(self.kept)
        note = f"_… and {omitted:,} more, left out to fit._" if omitted else ""
        return "".join(
            f"{piece}\n\n"
            for piece in (
                "\n".join([self.opening, *self.kept]).strip(),
                note,
                self.closing,
            )
            if piece
        )


def _size(text: str) -> int:
    return len(text.encode("utf-8", "backslashreplace"))


def fit(parts: list[Part], limit: int) -> str:
    """The parts in their order, in at most `limit` bytes."""
    room = limit - _size(_CUT)
    shown: list[Part] = []
    for part in sorted(parts, key=lambda part: part.rank):
        frame = (
            _size(part.opening + part.closing) + 4 + (_NOTE_BYTES if part.rows else 0)
        )
        if frame <= room:
            shown.append(part)
            room = _take_rows(part, _FIRST_HELPING, room - frame)
    for part in shown:
        room = _take_rows(part, len(part.rows), room)
    included = set(map(id, shown))
    return "".join(str(part) for part in parts if id(part) in included) + (
        _CUT if len(shown) < len(parts) else ""
    )


def _take_rows(part: Part, most: int, room: int) -> int:
    for row in part.rows[len(part.kept) : most]:
        rendered = part.render(row)
        if _size(rendered) + 1 > room:
            break
        part.kept.append(rendered)
        room -= _size(rendered) + 1
    return room

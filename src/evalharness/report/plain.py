"""Plain text, and how it is kept to 60 lines.

The hooks print findings with this, so it must stay quick to load.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from evalharness.findings import Finding, Severity, count

if TYPE_CHECKING:
    from evalharness.results import Result

_MOST_LINES = 60
_SHARE = 8  # the lines that a passage gets before a more needed one gets the rest
_ITEM_ENDS = 5  # the lines that are kept at each end of a long item
_LEFT_OUT = (
    f"Cut to {_MOST_LINES} lines. `--all` prints the rest, "
    "also with `evalharness report` on a saved result."
)

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_CONTROLS = re.compile(
    "["
    "\x00-\x08\x0b-\x1f\x7f-\x9f"  # control characters, but for tab and line feed
    "\u2028\u2029"  # line and paragraph separators
    "\u202a-\u202e\u2066-\u2069"  # changes of the writing direction
    "\ud800-\udfff\ufffe\uffff"  # not allowed in XML
    "]"
)
# The start of `::error` on a line of its own, and of `##[group]` or `##vso[` anywhere.
_LOG_COMMANDS = re.compile(r"(?m)^[^\S\n]*:(?=:)|##(?=\[|vso\[)")


class Need(IntEnum):
    """The order in which passages get room."""

    ACTION = auto()
    OVERVIEW = auto()
    CASES = auto()
    SCORES = auto()
    WARNINGS = auto()
    REST = auto()


class Passage(NamedTuple):
    """A title, and items that may be dropped from the end. Each may span lines."""

    need: Need
    title: str = ""
    items: Sequence[str] = ()
    style: str = ""  # of the title


def without_controls(text: str) -> str:
    """Spells each control character out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda match: ascii(match[0]).strip("'"), text)


def printable(text: str) -> str:
    """Text that cannot drive a terminal, or pass for a command in a CI log."""
    return _LOG_COMMANDS.sub(lambda match: f"{match[0]} ", without_controls(text))


def by_severity(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity))


def listing(findings: list[Finding]) -> str:
    return "".join(f"{item}\n" for item in as_items(findings))


def as_items(findings: list[Finding]) -> list[str]:
    """A run of findings with one hint is one item, which ends with the hint."""
    items = []
    for hint, run in groupby(findings, lambda finding: finding.hint):
        *others, last = run
        texts = [*(str(replace(each, hint=None)) for each in others), str(last)]
        items += ["\n".join(texts)] if hint else texts
    return items


def render(result: "Result", *, whole: bool = False) -> str:
    passages = [Passage(Need.ACTION, items=as_items(by_severity(result.findings)))]
    if not whole:
        passages = fitted(passages, lines_below=1)
    lines = [item for passage in passages for item in passage.items]
    return printable("\n".join([*lines, _last_line(result), ""]))


def fitted(passages: list[Passage], lines_below: int) -> list[Passage]:
    """What has room, in the same order, with a blank line after each passage."""
    room = _MOST_LINES - lines_below
    if sum(map(_height, passages)) <= room:
        return passages
    note = Passage(Need.ACTION, items=[_LEFT_OUT])
    room -= _height(note)
    kept: dict[int, Passage] = {}  # by their place
    for place, share in _turns(passages):
        if place in kept:
            room += _height(kept[place])
        if part := _start_of(passages[place], share, room):
            kept[place] = part
            room -= _height(part)
        else:
            room = 0  # or a lesser one could slip in, such as a table with no heading
    return [*(kept[place] for place in sorted(kept)), note]


def _turns(passages: list[Passage]) -> Iterator[tuple[int, int]]:
    """Whose turn it is, by its place, and how many lines it may then have."""
    by_need = sorted((passage.need, place) for place, passage in enumerate(passages))
    for share in (_SHARE, _MOST_LINES):
        yield from ((place, share) for need, place in by_need if need < Need.REST)
    yield from ((place, _SHARE) for need, place in by_need if need == Need.REST)


def _start_of(passage: Passage, share: int, room: int) -> Passage | None:
    """None if there is no room for its title and one item."""
    part = passage._replace(items=[])
    fitting = part if not passage.items and _height(part) <= room else None
    taken: list[str] = []
    for item in passage.items:
        taken.append(_without_middle(item))
        rest = passage.items[len(taken) :]
        part = passage._replace(items=[*taken, _more(_lines(rest))] if rest else taken)
        if _height(part) > room:
            break
        fitting = part
        if _lines(taken) >= share:
            break
    return fitting


def _without_middle(item: str) -> str:
    lines = item.split("\n")
    if len(lines) > 2 * _ITEM_ENDS + 1:
        lines[_ITEM_ENDS:-_ITEM_ENDS] = [_more(len(lines) - 2 * _ITEM_ENDS)]
    return "\n".join(lines)


def _more(lines: int) -> str:
    return f"  … {count(lines, 'more line')}"


def _lines(texts: Sequence[str]) -> int:
    return sum(text.count("\n") + 1 for text in texts)


def _height(passage: Passage) -> int:
    title = [passage.title] if passage.title else []
    return _lines(title) + _lines(passage.items) + 1


def _last_line(result: "Result") -> str:
    sentences = []
    if result.summary:
        sentences.append(result.summary)
    if result.findings:
        sentences.append(f"Found {_tally(result.findings)}.")
    return " ".join(sentences) or result.verdict.upper()


def _tally(findings: list[Finding]) -> str:
    """Such as `2 errors, 1 warning`."""
    severities = [finding.severity for finding in findings]
    present = [name for name in _SEVERITIES if name in severities]
    return ", ".join(count(severities.count(name), name) for name in present)

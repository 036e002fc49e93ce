"""Lines of a file, as labels and searchers write them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# The end of a label: `:10-20`, `:10` or `#L10-L20`
_LINES_OF_LABEL = re.compile(r"(?::L?|#L)(\d{1,9})(?:[-–]L?(\d{1,9}))?$")
# `wiki:12` is a document's id, and no line of `wiki`.
_FILE_LIKE = re.compile(r"[./]|^[A-Z]\w*file$")
# The end of a result, which may name columns too.
_LINES_OF_RESULT = re.compile(
    r"""
    (?: :L? | \#L | [ ]?\(lines?[ ] )
    (\d{1,9}) (?:[:C]\d+)?              # :12, :12:5 or #L12C5
    (?: -L? (\d{1,9}) (?:[:C]\d+)? )?   # -40
    \)? $
    """,
    re.VERBOSE,
)
_NUMBERS = re.compile(r"L?(\d{1,9})(?: ?- ?L?(\d{1,9}))?")  # 12 or 12-40

# Keys, in lowercase and without `_`. A bare `start` is often a character's offset.
_FIRST_KEYS = ("startline", "linestart", "fromline", "firstline", "beginline")
_LAST_KEYS = ("endline", "lineend", "toline", "lastline")
_RANGE_KEYS = ("lines", "linerange", "line", "linenumber", "lineno")


class Lines(NamedTuple):
    first: int
    last: int  # included

    def __str__(self) -> str:
        if self.first == self.last:
            return str(self.first)
        return f"{self.first}-{self.last}"


class Span(NamedTuple):
    """A file, or some of its lines."""

    path: str
    lines: Lines | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.lines}" if self.lines else self.path

    def overlaps(self, other: "Span") -> bool:
        """One with no lines stands for its whole file."""
        if self.path != other.path:
            return False
        ours, theirs = self.lines, other.lines
        if ours is None or theirs is None:
            return True
        return ours.first <= theirs.last and theirs.first <= ours.last


def read_span(label: str) -> Span:
    """`a.py:10-20` as a file and its lines. Any other text is a whole file."""
    found = _LINES_OF_LABEL.search(label)
    if found is None:
        return Span(label)
    path = label[: found.start()]
    lines = _lines(*found.groups())
    is_id = found[2] is None and not _FILE_LIKE.search(path)
    if not path or lines is None or is_id:
        return Span(label)
    return Span(path, lines)


def read_result(result: str) -> Span:
    """For a result that `str` made of a span, whatever its file is called."""
    found = _LINES_OF_LABEL.search(result)
    lines = _lines(*found.groups()) if found else None
    return Span(result[: found.start()], lines) if found and lines else Span(result)


def runs_backwards(label: str) -> bool:
    """Whether it would be a range, but that it ends before it starts."""
    found = _LINES_OF_LABEL.search(label)
    if found is None or not _FILE_LIKE.search(label[: found.start()]):
        return False
    return _lines(*found.groups()) is None


def lines_after_path(result: str) -> Lines | None:
    found = _LINES_OF_RESULT.search(result.strip())
    return _lines(*found.groups()) if found else None


def lines_in_object(item: Mapping[Any, Any]) -> Lines | None:
    """From keys such as `start_line` and `end_line`, `lines` or `line`."""
    fields = {plain_key(key): value for key, value in item.items()}
    first = _first_value(fields, _FIRST_KEYS)
    last = _first_value(fields, _LAST_KEYS)
    if first is None and last is not None:
        first = fields.get("line")
    if first is not None:
        return _lines(first, last)
    for key in _RANGE_KEYS:
        if lines := _lines_in_value(fields.get(key), may_be_number=key != "lines"):
            return lines
    return None


def names_lines(key: str) -> bool:
    return plain_key(key) in (*_FIRST_KEYS, *_LAST_KEYS, *_RANGE_KEYS)


def plain_key(key: Any) -> str:
    """So that `filePath` and `file_path` are both found as `filepath`."""
    return re.sub("[ _-]", "", str(key).lower())


def _first_value(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _lines_in_value(value: Any, *, may_be_number: bool) -> Lines | None:
    match value:
        case int() if may_be_number:  # `"lines": 40` is how many there are
            return _lines(value, None)
        case str() if found := _NUMBERS.fullmatch(value.strip()):
            return _lines(*found.groups())
        case [first, last]:
            return _lines(first, last)
        case {"start": first, "end": last} | {"from": first, "to": last}:
            return _lines(first, last)
    return None


def _lines(first: Any, last: Any) -> Lines | None:
    start = _line_number(first)
    end = start if last is None else _line_number(last)
    if start is None or end is None or end < start:
        return None
    return Lines(start, end)


def _line_number(value: Any) -> int | None:
    # A table or a vector store may give `12.0` or `"12"`.
    digits = str(value).strip().removesuffix(".0")
    return int(digits) if re.fullmatch("[0-9]{1,9}", digits) else None

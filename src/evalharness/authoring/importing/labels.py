"""Labels, out of the many ways in which people write down a right answer."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalharness.authoring.importing.grades import grade_in, is_grade, read_grade
from evalharness.authoring.importing.keys import names_ids, names_place, rank
from evalharness.models import tidy_path

_SUFFIX = r"\.[A-Za-z]\w{0,9}+"  # `.py`, `.mp4`
_ENDS_IN_SUFFIX = re.compile(rf"{_SUFFIX}$")
_PLACE_IN_FILE = re.compile(
    rf"""
    ({_SUFFIX}) (?:[:\#]|[ ]\() .*    # a.py:12-40, a.py#L12, a.py:Symbol, a.py (why)
    | :: .*                           # module::Symbol
    | [:\#] L? \d [\d:L-]{{0,40}} $   # Makefile:12
    """,
    re.VERBOSE | re.DOTALL,
)
# `file://`, `https://github.com/org/app/blob/main/`
_URL_PREFIX = re.compile(r"^(?:file://|https?://[^/]++/\S{1,200}?/blob/[^/]++/)")
# The comma in `a.py:3,10-12` parts lines, not labels.
_SEPARATOR = re.compile(r"[;|\n]|,(?!\s?\d+(?:-\d+)?(?:[,;|]|$))")
_EMPTY_CELLS = {"", "-", "n/a", "none", "null"}


class Label(NamedTuple):
    text: str
    grade: float | None = None


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def is_file(text: str) -> bool:
    # Only the end is searched, since the text may be long.
    return _ENDS_IN_SUFFIX.search(text[-12:]) is not None


def is_path(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    text = whole_file(value)
    if "/" in text:
        return " " not in text or is_file(text)
    return is_file(text) and text.count(" ") < 3  # a sentence may end in a file's name


def is_number(value: Any) -> bool:
    return type(value) in (int, float)  # a bool is none


def whole_file(text: str) -> str:
    """The path alone, since results are files."""
    text = _URL_PREFIX.sub("", text.strip())
    text = _PLACE_IN_FILE.sub(r"\1", text, count=1)
    return tidy_path(text)


def holds_labels(value: Any, *, ids: bool = False) -> bool:
    """Tell labels from prose, flags and counts. With `ids`, a number may be a label."""
    if isinstance(value, str) and not ids and is_grade(value):
        return False
    try:
        labels = read_labels(value, ids=ids)
        return any(" " not in label.text or is_path(label.text) for label in labels)
    except ValueError:
        return True  # labels with a bad grade, which is reported later


def read_labels(value: Any, *, ids: bool = False) -> Iterator[Label]:
    """Raises ValueError for a bad grade."""
    if isinstance(value, str):
        yield from map(Label, split_cell(value))
    elif isinstance(value, list):
        for item in value:
            yield from _read_item(item, ids)
    else:
        yield from _read_item(value, ids)


def _read_item(item: Any, ids: bool) -> Iterator[Label]:
    match item:
        case str() if item.strip():
            yield Label(item.strip())
        case int() if ids and is_number(item):
            yield Label(str(item))
        case [str(path), grade] if is_number(grade):
            yield Label(path, read_grade(grade))
        case list():
            yield from read_labels(item, ids=ids)
        case dict():
            yield from _read_object(item)


def _read_object(item: dict[str, Any]) -> Iterator[Label]:
    if all(map(is_path, item)):
        yield from _read_label_map(item)
    elif key := _label_key(item):
        grade = grade_in(item)
        for label in _read_item(item[key], ids=True):
            yield Label(label.text, grade)
    elif all(map(is_number, item.values())):
        yield from _read_label_map(item)


def _label_key(item: dict[str, Any]) -> str | None:
    """The key that holds the label, in an object such as `{"path": …, "line": 3}`."""
    places = [
        key for key in item if names_place(key) and isinstance(item[key], str | list)
    ]
    if places:
        return max(places, key=lambda key: rank(key, ("files",), {}))
    for key in item:
        if names_ids(key):
            return key
    return None


def _read_label_map(item: dict[str, Any]) -> Iterator[Label]:
    """Each key is a label. Its value is a grade, or the symbols or lines in it."""
    is_graded = any(map(is_grade, item.values()))
    for path, value in item.items():
        if isinstance(value, dict):
            yield Label(path, grade_in(value))
        elif is_graded:
            yield Label(path, read_grade(value))
        else:
            yield Label(path)


def split_cell(text: str) -> list[str]:
    """The items of `a; b`, `a, b`, `a|b`, `["a", "b"]` or `a.py b.py`."""
    text = text.strip()
    if text.lower() in _EMPTY_CELLS:
        return []
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items: list[str] = []
    for piece in _SEPARATOR.split(text):
        parts = piece.split()
        # A path may hold spaces, so they part only what are all files.
        if all(is_file(whole_file(part)) for part in parts):
            items += parts
        else:
            items.append(piece)
    unquoted = (item.strip().strip("\"'`") for item in items)
    return [item for item in unquoted if item]

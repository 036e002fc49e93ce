"""Labels, out of the many ways in which people write down a right answer."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalharness.authoring.importing.keys import names_ids, names_place, rank
from evalharness.findings import shorten
from evalharness.models import tidy_path

_SUFFIX = r"\.[A-Za-z]\w{0,9}+"
_FILE = re.compile(rf"{_SUFFIX}$")
# `a.py::Symbol`, `a.py:12-40`, `a.py#L12`, `a.py:Symbol`, `a.py (why)`, `Makefile:12`
_WITHIN_FILE = re.compile(
    rf"({_SUFFIX})(?:[:#]| \().*|::.*|[:#]L?\d[\d:L-]{{0,40}}$", re.S
)
_ADDRESS = re.compile(r"^(?:file://|https?://[^/]++/\S{1,200}?/blob/[^/]++/)")
_SEPARATORS = re.compile(r"[;|\n]|,(?!\s?\d+(?:-\d+)?(?:[,;|]|$))")
_NOTHING = {"", "-", "n/a", "none", "null"}
_GRADE_WORDS = {
    word: grade
    for grade, spellings in enumerate(
        (
            "no n not non false none irrelevant negative",
            "yes y true x low partial partially somewhat secondary related supporting acceptable optional",
            "medium relevant primary required",
            "high highly essential exact perfect",
        )
    )
    for word in spellings.split()
}


class Label(NamedTuple):
    text: str
    grade: float | None = None


def is_file(text: str) -> bool:
    return _FILE.search(text[-12:]) is not None


def is_path(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    text = whole_file(value)
    return (is_file(text) and (text.count(" ") < 3 or "/" in text)) or (
        "/" in text and " " not in text
    )


def whole_file(text: str) -> str:
    """The path alone, since results are files."""
    return tidy_path(_WITHIN_FILE.sub(r"\1", _ADDRESS.sub("", text.strip()), count=1))


def holds_labels(value: Any, *, ids: bool = False) -> bool:
    """Tell labels from prose, flags and counts. With `ids`, a number may be a label."""
    if isinstance(value, str) and not ids and is_grade(value):
        return False
    try:
        return any(
            " " not in label.text or is_path(label.text)
            for label in read_labels(value, ids=ids)
        )
    except ValueError:
        return True  # labels, one of which is to be reported


def is_grade(text: Any) -> bool:
    try:
        read_grade(text)
    except ValueError:
        return False
    return True


def read_labels(value: Any, *, ids: bool = False) -> Iterator[Label]:
    """Raises ValueError."""
    if isinstance(value, str):
        yield from map(Label, split_cell(value))
    elif isinstance(value, list):
        for item in value:
            yield from _read_item(item, ids)
    else:
        yield from _read_item(value, ids)


def _read_item(item: Any, ids: bool) -> Iterator[Label]:
    if isinstance(item, str):
        if item.strip():
            yield Label(item.strip())
    elif type(item) is int and ids:
        yield Label(str(item))
    elif isinstance(item, list):
        if (
            len(item) == 2
            and isinstance(item[0], str)
            and type(item[1]) in (int, float)
        ):
            yield Label(item[0], read_grade(item[1]))
        else:
            yield from read_labels(item, ids=ids)
    elif isinstance(item, dict):
        yield from _read_object(item)


def _read_object(item: dict[str, Any]) -> Iterator[Label]:
    if not all(map(is_path, item)):
        places = [
            key for key in item if names_place(key) and type(item[key]) in (str, list)
        ]
        places.sort(key=lambda key: -rank(key, ("files",), {}))
        if key := next(iter(places or filter(names_ids, item)), None):
            grade = _grade_in(item)
            yield from (
                Label(label.text, grade) for label in _read_item(item[key], ids=True)
            )
            return
        if not all(type(grade) in (int, float) for grade in item.values()):
            return
    graded = any(map(is_grade, item.values()))
    for (
        path,
        about,
    ) in item.items():  # the value is a grade, or the symbols or lines that matter
        if isinstance(about, dict):
            yield Label(path, _grade_in(about))
        else:
            yield Label(path, read_grade(about) if graded else None)


def _grade_in(item: dict[str, Any]) -> float | None:
    keys = [key for key in item if rank(key, ("grade",), {}) and item[key] is not None]
    if keys:
        return read_grade(item[max(keys, key=lambda key: rank(key, ("grade",), {}))])
    if isinstance(primary := item.get("primary"), bool):
        return 1 + primary
    for key in ("expected", "weight"):
        if isinstance(item.get(key), int | float):
            return read_grade(item[key])
    return next(
        (
            read_grade(value)
            for value in item.values()
            if value in ("primary", "secondary")
        ),
        None,
    )


def read_grade(value: Any) -> float:
    """Raises ValueError."""
    text = str(value).strip().lower()
    if (word := re.sub(r"(?<=\w)[ _-]relevant$", "", text)) in _GRADE_WORDS:
        return _GRADE_WORDS[word]
    try:
        grade = float(text.replace(",", "."))
    except ValueError:
        grade = math.nan
    if not abs(grade) <= 10_000:
        raise ValueError(f"`{shorten(str(value), 40)}` is not a grade")
    return grade


def split_cell(text: str) -> list[str]:
    """The items of `a; b`, `a, b`, `a|b`, `["a", "b"]` or, where each is a file, `a.py b.py`."""
    text = text.strip()
    if text.lower() in _NOTHING:
        return []
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items: list[str] = []
    for piece in _SEPARATORS.split(text):
        parts = piece.split()
        items += parts if all(is_file(whole_file(part)) for part in parts) else [piece]
    return [item for each in items if (item := each.strip().strip("\"'`"))]

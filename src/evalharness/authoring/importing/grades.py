"""Grades, written as numbers or as words."""

import math
import re
from typing import Any

from evalharness.authoring.importing.keys import rank
from evalharness.findings import shorten

_MAX_GRADE = 10_000
_SPELLINGS = {
    0: "no n not non false none irrelevant negative",
    1: "yes y true x low partial partially somewhat secondary related supporting "
    "acceptable optional",
    2: "medium relevant primary required",
    3: "high highly essential exact perfect",
}
_GRADE_OF_WORD = {
    word: grade for grade, words in _SPELLINGS.items() for word in words.split()
}
# The end of `highly relevant` or `not_relevant`.
_RELEVANT_SUFFIX = re.compile(r"(?<=\w)[ _-]relevant$")


def read_grade(value: Any) -> float:
    """Raises ValueError."""
    text = str(value).strip().lower()
    word = _RELEVANT_SUFFIX.sub("", text)
    if word in _GRADE_OF_WORD:
        return _GRADE_OF_WORD[word]
    try:
        grade = float(text.replace(",", "."))
    except ValueError:
        grade = math.nan
    if math.isnan(grade) or abs(grade) > _MAX_GRADE:
        raise ValueError(f"`{shorten(str(value), 40)}` is not a grade")
    return grade


def is_grade(value: Any) -> bool:
    try:
        read_grade(value)
    except ValueError:
        return False
    return True


def grade_in(label: dict[str, Any]) -> float | None:
    """The grade of a label such as `{"path": …, "grade": 2}`. Raises ValueError."""
    grade_keys = [key for key in label if _rank(key) and label[key] is not None]
    if grade_keys:
        return read_grade(label[max(grade_keys, key=_rank)])
    if label.get("primary") is True:
        return 2
    if label.get("primary") is False:
        return 1
    for key in ("expected", "weight"):
        if isinstance(label.get(key), int | float):
            return read_grade(label[key])
    for value in label.values():
        if value in ("primary", "secondary"):
            return read_grade(value)
    return None


def _rank(key: str) -> int:
    return rank(key, ("grade",), {})

"""Saying how a value differs from the expected one."""

import difflib
import json
import re
from collections.abc import Sequence
from typing import Any

from evalharness.findings import shorten
from evalharness.targets.workers.values import Unordered, plain, preview, sort_key

_MAX_DIFF_LINES = 30
_MAX_LINE_LENGTH = 160
_CONTEXT_LINES = 2
_COMPARED_LINES = 500  # difflib takes quadratic time

# Where two texts start with more than this in common, only the context is shown.
_MAX_SHARED_CHARACTERS = 50
_CONTEXT_CHARACTERS = 20

# A key that can follow a dot, such as `user_id`, but not `2nd` or `a.b`.
_IDENTIFIER = re.compile(r"[^\W\d]\w*")


def show_path(steps: Sequence[str | int]) -> str:
    """The steps as a suite would write them, such as `a.b[0]`."""
    path = ""
    for step in steps:
        if _IDENTIFIER.fullmatch(str(step)):
            path += f".{step}"
        else:
            path += f"[{preview(step)}]"
    return path.removeprefix(".")


def contrast(expected: Any, actual: Any) -> tuple[str, str]:
    """Previews of two values. Long texts are shown from just before they differ."""
    if isinstance(expected, str) and isinstance(actual, str):
        shared = _shared_length(expected, actual)
        if shared > _MAX_SHARED_CHARACTERS:
            start = shared - _CONTEXT_CHARACTERS
            expected = "…" + expected[start:]
            actual = "…" + actual[start:]
    return preview(expected), preview(actual)


def diff(expected: Any, actual: Any) -> str:
    """A short unified diff, from the first difference on."""
    old, new = _as_lines(expected, actual)
    start = max(0, _shared_length(old, new) - _CONTEXT_LINES)
    window = slice(start, start + _COMPARED_LINES)
    unified = difflib.unified_diff(
        old[window], new[window], lineterm="", n=_CONTEXT_LINES
    )
    body = list(unified)[3:]  # less the two file names and the first `@@` line

    shown = ["--- expected", "+++ actual"]
    for line in body[:_MAX_DIFF_LINES]:
        if line.startswith("@@"):
            shown.append("…")
        else:
            shown.append(shorten(line, _MAX_LINE_LENGTH))
    if len(body) > _MAX_DIFF_LINES:
        shown.append("…")
    return "\n".join(shown)


def _shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    """How many characters or lines the two have in common at their start."""
    for index, (old_item, new_item) in enumerate(zip(old, new, strict=False)):
        if old_item != new_item:
            return index
    return min(len(old), len(new))


def _as_lines(expected: Any, actual: Any) -> tuple[list[str], list[str]]:
    if isinstance(expected, str) and isinstance(actual, str):
        return expected.split("\n"), actual.split("\n")
    if isinstance(actual, Unordered) and isinstance(expected, list):
        expected = sorted(expected, key=sort_key)  # the order in which a set arrives
    return _json_lines(expected), _json_lines(actual)


def _json_lines(value: Any) -> list[str]:
    text = json.dumps(plain(value), indent=2, sort_keys=True, ensure_ascii=False)
    return text.split("\n")

"""Saying how a value differs from the expected one."""

import difflib
import json
import os
import re
from collections.abc import Sequence
from typing import Any

from evalharness.findings import shorten
from evalharness.targets.workers.values import Unordered, plain, preview, sort_key

_DIFF_LINES = 30
_COMPARED_LINES = 500  # difflib takes quadratic time


def show_path(steps: Sequence[str | int]) -> str:
    parts = (
        f".{step}" if re.fullmatch(r"[^\W\d]\w*", str(step)) else f"[{preview(step)}]"
        for step in steps
    )
    return "".join(parts).removeprefix(".")


def contrast(expected: Any, actual: Any) -> tuple[str, str]:
    """Previews of two values. Long texts are shown from just before they part."""
    if isinstance(expected, str) and isinstance(actual, str):
        shared = len(os.path.commonprefix([expected, actual]))  # noqa: RUF071
        if shared > 50:
            expected, actual = (
                "…" + expected[shared - 20 :],
                "…" + actual[shared - 20 :],
            )
    return preview(expected), preview(actual)


def diff(expected: Any, actual: Any) -> str:
    """A short unified diff, from the first difference on."""
    if isinstance(actual, Unordered) and isinstance(expected, list):
        expected = sorted(expected, key=sort_key)
    as_text = isinstance(expected, str) and isinstance(actual, str)
    old, new = (
        value.split("\n") if as_text else _json_lines(value)
        for value in (expected, actual)
    )
    start = next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]),
        None,
    )
    start = max(0, (min(len(old), len(new)) if start is None else start) - 2)
    window = slice(start, start + _COMPARED_LINES)
    lines = list(difflib.unified_diff(old[window], new[window], lineterm="", n=2))[3:]
    shown = [
        "…" if line.startswith("@@") else shorten(line, 160)
        for line in lines[:_DIFF_LINES]
    ]
    return "\n".join(
        ["--- expected", "+++ actual", *shown, *["…"] * (len(lines) > _DIFF_LINES)]
    )


def _json_lines(value: Any) -> list[str]:
    return json.dumps(plain(value), indent=2, sort_keys=True, ensure_ascii=False).split(
        "\n"
    )

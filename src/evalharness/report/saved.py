"""Reading saved results, which may come from a fork and so are only data."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from evalharness.compare.shards import merge
from evalharness.files import decode, read_bytes
from evalharness.findings import InputError, refusal, shorten
from evalharness.results import Result

MAX_RESULT_BYTES = 256 * 2**20
MAX_RESULT_VALUES = 8_000_000
_LARGEST_NUMBER = 1e15
_LONE_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.I)


def read_results(paths: Sequence[Path]) -> Result:
    """The one result that these files, or the JSON files in these folders, add up to."""
    files = [file for path in paths for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])]
    if not files:
        hint = "Save one with `evalharness compare --output FILE`."
        raise refusal("no-result", "the folder holds no result", path=str(paths[0]), hint=hint)
    return merge([read_result(file) for file in files])


def read_result(path: Path) -> Result:
    shown = str(path)
    text = decode(read_bytes(path, shown, MAX_RESULT_BYTES), shown)
    if sum(map(text.count, ",[{")) > MAX_RESULT_VALUES:
        hint = "Split the suite, or run it with filters."
        raise refusal(
            "too-large", f"the file holds more than {MAX_RESULT_VALUES:,} values", path=shown, hint=hint
        )
    # A lone surrogate, which the code under test can print, is legal JSON that pydantic refuses.
    text = _LONE_SURROGATE.sub(lambda found: found[1] or "\ufffd", text)
    _check_outline(text, shown)
    try:
        result = _adapter().validate_json(text, strict=True)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        raise _not_a_result(shown, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    if not all(0 <= round(score, 9) <= 1 for score in _case_scores(result)):
        raise _not_a_result(shown, "a score is not between 0 and 1")
    if any((case.base is None) != (suite.base is None) for suite in result.suites for case in suite.cases):
        raise _not_a_result(shown, "a suite and its cases disagree on whether there is a base")
    return result


@cache
def _adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)


def _case_scores(result: Result) -> Iterator[float]:
    for suite in result.suites:
        sides = (side for case in suite.cases for side in (case.base, case.head) if side)
        for outcome in (*sides, *(suite.keyword or {}).values()):
            yield from (outcome.scores or {}).values()


def _check_outline(text: str, shown: str) -> None:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise _not_a_result(shown, str(error)) from error
    if not isinstance(value, dict) or not isinstance(value.get("format"), int):
        raise _not_a_result(shown, "it has no `format`")
    if value["format"] > 1:
        raise refusal("newer-format", "a newer evalharness wrote this result", path=shown, hint="Upgrade.")
    if not _numbers_are_sane(value):
        raise _not_a_result(shown, "a number is out of range")


def _numbers_are_sane(value: Any) -> bool:
    level = [value]
    while level:
        if any(abs(item) > _LARGEST_NUMBER for item in level if isinstance(item, (int, float))):
            return False
        containers = (
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, (dict, list))
        )
        level = [child for container in containers for child in container]
    return True


def _not_a_result(shown: str, why: str) -> InputError:
    hint = "Save one with `evalharness compare --output FILE`."
    return refusal("not-a-result", f"not an evalharness result: {shorten(why, 200)}", path=shown, hint=hint)

"""Reading saved results, which may come from a fork and so are only data."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

from evalharness.compare.shards import merge
from evalharness.files import decode, read_bytes
from evalharness.findings import InputError, input_error, shorten
from evalharness.results import Repeats, Reruns, Result, SuiteResult
from evalharness.suites.documents import too_many_values

MAX_RESULT_VALUES = 3_000_000

_BOUNDS: dict[str, dict[str, Any]] = {
    "int": {"ge": -(10**15), "le": 10**15},
    "float": {"ge": -1e15, "le": 1e15, "allow_inf_nan": False},
    # Or a million wrong items would make a million errors.
    "list": {"fail_fast": True},
    "dict": {"fail_fast": True},
}
_SAVE_ONE = "Save one with `evalharness compare --output FILE`."


def read_results(paths: Sequence[Path]) -> Result:
    """The one result that these files, or the JSON files in these folders, add up to."""
    files = [
        file
        for path in paths
        for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
    ]
    if not files:
        raise input_error(
            "no-result",
            "the folder holds no result",
            path=str(paths[0]),
            hint=_SAVE_ONE,
        )
    return merge([read_result(file) for file in files])


def read_result(path: Path) -> Result:
    shown = str(path)
    data = read_bytes(path, shown)
    if sum(map(data.count, b",[{")) > MAX_RESULT_VALUES:
        raise too_many_values(
            shown, MAX_RESULT_VALUES, "Split the suite, or run it with filters."
        )
    if not re.match(rb"\s*\{[^\0]", data):  # saved again, as by PowerShell
        data = decode(data, shown).encode()
    if b'"format"' not in data:  # spares parsing a large file of another kind
        raise _not_a_result(shown, "it has no `format`")
    try:
        result: Result = _validator().validate_json(data, strict=True)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        if first["loc"] == ("format",):
            message = "this result has a format that only a newer evalharness reads"
            raise input_error(
                "newer-format", message, path=shown, hint="Upgrade evalharness."
            ) from error
        place = ".".join(map(str, first["loc"]))
        raise _not_a_result(shown, f"{place}{place and ': '}{first['msg']}") from error
    if not all(0 <= round(score, 9) <= 1 for score in _case_scores(result)):
        raise _not_a_result(shown, "a score is not between 0 and 1")
    if any(
        (case.base is None) != (suite.base is None)
        for suite in result.suites
        for case in suite.cases
    ):
        raise _not_a_result(
            shown, "a suite and its cases disagree on whether there is a base"
        )
    for suite in result.suites:
        if suite.gate.by is None:
            _upgrade_from_1_0(suite, is_shard=result.method.shard is not None)
    return result


def _upgrade_from_1_0(suite: SuiteResult, *, is_shard: bool) -> None:
    suite.gate.by = "metric" if suite.kind == "retrieval" else "case"
    if not is_shard:
        return
    # A shard is gated again. It made no repeats, so its reruns stand in for them.
    for case in suite.cases:
        if reruns := case.reruns:
            case.repeats = Reruns(reruns.base, reruns.head)
            suite.repeats = Repeats(len(reruns.base))
            not_run = (run for run in reruns.base if run.status == "error")
            ungraded = (
                run for run in (*reruns.base, *reruns.head) if run.status == "ungraded"
            )
            reruns.stopped_by = next(not_run, None) or next(ungraded, None)


@cache
def _validator() -> SchemaValidator:
    """The bounds are added here because results.py, which the hooks load, cannot import pydantic."""

    def bounded(schema: Any) -> Any:
        if isinstance(schema, list):
            return list(map(bounded, schema))
        if not isinstance(schema, dict):
            return schema
        return {key: bounded(value) for key, value in schema.items()} | _BOUNDS.get(
            str(schema.get("type")), {}
        )

    return SchemaValidator(bounded(TypeAdapter(Result).core_schema))


def _case_scores(result: Result) -> Iterator[float]:
    for suite in result.suites:
        sides = (
            side for case in suite.cases for side in (case.base, case.head) if side
        )
        for outcome in (*sides, *(suite.keyword or {}).values()):
            yield from (outcome.scores or {}).values()


def _not_a_result(shown: str, why: str) -> InputError:
    return input_error(
        "not-a-result",
        f"not an evalharness result: {shorten(why, 200)}",
        path=shown,
        hint=_SAVE_ONE,
    )

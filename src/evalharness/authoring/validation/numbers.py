"""Integers that JavaScript would round before the target sees them."""

from collections.abc import Iterator
from typing import Any

from evalharness.findings import Finding, shorten
from evalharness.suites.documents import Keys
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario

_FLOAT_BITS = 53
_MAX_EXPONENT = 1024


def check_integers(suite: ScenarioSuite, cases: list[Scenario]) -> Iterator[Finding]:
    """`cases` have a JavaScript target. A column of such ids is one finding."""
    found = [(case, *place) for case in cases for place in _rounded_in_case(case)]
    if not found:
        return
    case, at, number = found[0]
    shown = shorten(str(number), 40)
    message = f"JavaScript cannot hold {shown}, so the target gets a rounded number"
    if len(found) > 1:
        message += f" ({len(found):,} such numbers in the suite)"
    hint = f'Quote it, as "{shown}". The code can read that with `BigInt`.'
    yield suite.finding(
        case.id, "rounded-integer", "warning", message, at=at, hint=hint
    )


def _rounded_in_case(case: Scenario) -> Iterator[tuple[Keys, int]]:
    for key, arguments in case.input:
        yield from _rounded_in(arguments, ("input", key))
    for index, mock in enumerate(case.setup.mocks if case.setup else ()):
        at = ("setup", "mocks", index, "returnValue")
        yield from _rounded_in(mock.return_value, at)


def _rounded_in(value: Any, at: Keys) -> Iterator[tuple[Keys, int]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _rounded_in(item, (*at, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _rounded_in(item, (*at, index))
    elif isinstance(value, int) and _is_rounded(value):
        yield at, value


def _is_rounded(number: int) -> bool:
    if number.bit_length() <= _FLOAT_BITS:
        return False
    return number.bit_length() >= _MAX_EXPONENT or float(number) != number

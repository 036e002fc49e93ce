"""Deep equality of JSON values, and where it breaks."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from evalharness.targets.workers.values import (
    UNDEFINED,
    Decimal,
    Opaque,
    Unordered,
    is_number,
    sort_key,
)

NOTHING = Opaque("nothing")

_Pairs = Iterable[tuple[str | int, tuple[Any, Any]]]


@dataclass(slots=True)
class Mismatch:
    expected: Any
    actual: Any
    steps: tuple[str | int, ...] = ()


def equal(expected: Any, actual: Any, tolerance: float = 0) -> bool:
    return first_mismatch(expected, actual, tolerance) is None


def first_mismatch(expected: Any, actual: Any, tolerance: float = 0) -> Mismatch | None:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return _first_among(_entries(expected, actual), tolerance)
    if not (isinstance(expected, list) and isinstance(actual, list)):
        same = _same_scalar(expected, actual, tolerance)
    elif isinstance(actual, Unordered):
        same = _same_members(expected, actual, tolerance)
    else:
        return _first_among(
            enumerate(zip_longest(expected, actual, fillvalue=NOTHING)), tolerance
        )
    return None if same else Mismatch(expected, actual)


def _entries(expected: dict[str, Any], actual: dict[str, Any]) -> _Pairs:
    return (
        (key, (expected.get(key, NOTHING), actual.get(key, NOTHING)))
        for key in expected | actual
    )


def _first_among(pairs: _Pairs, tolerance: float) -> Mismatch | None:
    for step, (wanted, found) in pairs:
        if mismatch := first_mismatch(wanted, found, tolerance):
            mismatch.steps = (step, *mismatch.steps)
            return mismatch
    return None


def _same_scalar(expected: Any, actual: Any, tolerance: float) -> bool:
    if expected is NOTHING or actual is NOTHING:
        return False
    if type(expected) is type(actual) and expected == actual:
        return True
    if actual is UNDEFINED:
        return expected is None
    if isinstance(expected, float) and not math.isfinite(expected):
        expected = json.dumps(expected)
    if is_number(expected) and is_number(actual):
        return bool(expected == actual) or (
            tolerance > 0 and _within(expected, actual, tolerance)
        )
    return isinstance(actual, Opaque | Decimal) and expected == actual.text


def _within(expected: float, actual: float, tolerance: float) -> bool:
    """By the digits as written, so that 1.1 is within 0.1 of 1."""
    if isinstance(actual, float) and not math.isfinite(actual):
        return False
    return abs(Fraction(repr(expected)) - Fraction(repr(actual))) <= Fraction(
        repr(tolerance)
    )


def _same_members(expected: list[Any], actual: list[Any], tolerance: float) -> bool:
    if len(expected) != len(actual):
        return False
    # In one order, each partner is nearly always the next, which keeps large sets quick.
    unpaired = sorted(actual, key=sort_key, reverse=True)
    for wanted in sorted(expected, key=sort_key):
        partners = (
            n
            for n in reversed(range(len(unpaired)))
            if equal(wanted, unpaired[n], tolerance)
        )
        if (index := next(partners, None)) is None:
            return False
        del unpaired[index]
    return True

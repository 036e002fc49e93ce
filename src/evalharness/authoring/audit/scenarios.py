"""Checks on what scenarios assert: too little, or what no result could fail."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import regex
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

from evalharness.assertions.base import BaseAssertion
from evalharness.assertions.types.contains import Contains
from evalharness.assertions.types.custom import Custom
from evalharness.assertions.types.equals import Equals
from evalharness.assertions.types.json_schema import JsonSchema
from evalharness.assertions.types.llm_rubric import LlmRubric, Rubric
from evalharness.assertions.types.matches import Matches
from evalharness.assertions.types.throws import expects_error
from evalharness.assertions.types.truthiness import Truthiness
from evalharness.assertions.types.type_of import TypeOf
from evalharness.authoring.flaws import Flaw
from evalharness.findings import shorten
from evalharness.suites.scenarios import NamedTarget, Scenario
from evalharness.suites.suite import ScenarioSuite
from evalharness.targets.workers.values import is_number

# Checks in Python or JavaScript, with each run of spaces reduced to one.
_TAUTOLOGY = re.compile(
    r"""
    (?:True[ ]or | true[ ]?\|\|) .*                 # True or …
    | .* (?:or[ ]True | \|\|[ ]?true)               # … || true
    | result [ ]? (?:===?|is) [ ]? result           # result == result
    | (?:len\(result\) | result\.length)
      [ ]? (?:>=[ ]?0 | >[ ]?-1)                    # len(result) >= 0
    | isinstance\(result, [ ]? object\)
    | True | true | 1
    | (\d+) [ ]? ===? [ ]? \1                       # 1 == 1
    """,
    re.VERBOSE,
)
# Without these, a regex that finds the empty text finds it at the start of any text.
_CAN_REJECT = re.compile(
    r"""
    \$ | \\[BZz]     # an anchor
    | \(\?<?!        # a negative lookahead or lookbehind
    | \(\?[(>]       # a condition or an atomic group
    | \(\*           # a verb, such as (*FAIL)
    | [*+?}]\+       # a possessive repeat
    """,
    re.VERBOSE,
)
# `^.*$`, `(?s)(.*?)$`, `[\s\S]*$`
_ANY_LINE = re.compile(r"(?:\(\?[a-z]+\))?\^?\(?(?:\.|\[\\s\\S\])\*\??\)?\$")
# Schema keywords that reject nothing while they are empty or `true`.
_OPEN_WHEN_EMPTY = ("properties", "required", "additionalProperties", "items")


def flaws(suite: ScenarioSuite) -> Iterator[Flaw]:
    for case in suite.cases:
        cannot_fail = [*_always_passing(case, suite.rubrics), *_mocked_target(case)]
        if cannot_fail:  # which makes it pointless to say that it is loose
            yield from cannot_fail
        else:
            yield from _loose_assertions(case)


def _always_passing(case: Scenario, rubrics: Mapping[str, Rubric]) -> Iterator[Flaw]:
    hint = "Assert something that wrong code would get wrong."
    for index, assertion in enumerate(case.assertions):
        if reason := _why_it_always_passes(assertion, rubrics):
            yield Flaw(case.id, "cannot-fail", reason, hint, ("assertions", index))


def _mocked_target(case: Scenario) -> Iterator[Flaw]:
    if not case.setup or isinstance(case.target, NamedTarget):
        return
    # `cart.total` and `shop.cart.total` both name `total` in src/shop/cart.py.
    parts = PurePosixPath(case.target.module).with_suffix("").parts
    names = {".".join([*parts[n:], case.target.function]) for n in range(len(parts))}
    message = "the target itself is mocked, so its code never runs"
    for index, mock in enumerate(case.setup.mocks):
        if mock.target in names:
            at = ("setup", "mocks", index)
            yield Flaw(case.id, "cannot-fail", message, "Mock what it calls.", at)


def _loose_assertions(case: Scenario) -> Iterator[Flaw]:
    def flaw(index: int, message: str, hint: str) -> Flaw:
        return Flaw(case.id, "loose-assertion", message, hint, ("assertions", index))

    if len(case.assertions) == 1 and _accepts_any_error(case.assertions[0]):
        message = "any error passes, even one from a wrong argument list"
        yield flaw(0, message, "Give `errorType` or `messageContains`.")
    for index, assertion in enumerate(case.assertions):
        if _has_huge_tolerance(assertion):
            message = "the tolerance is as large as the expected number"
            yield flaw(index, message, "Lower `tolerance`.")
    if all(map(_only_rules_out, case.assertions)):
        message = "every assertion has `not`, so an empty answer may pass"
        yield flaw(0, message, "Add an assertion on what the answer should hold.")
    elif all(map(_checks_only_type, case.assertions)):
        message = "only the result's type is checked"
        yield flaw(0, message, "Add an assertion on its value.")


def _accepts_any_error(assertion: BaseAssertion) -> bool:
    if not expects_error(assertion) or assertion.message_contains:
        return False
    return assertion.error_type in (None, "Exception", "BaseException")


def _has_huge_tolerance(assertion: BaseAssertion) -> bool:
    match assertion:
        case Equals(negated=False):
            numbers = filter(is_number, assertion.alternatives)
            return any(0 < abs(number) <= assertion.tolerance for number in numbers)
    return False


def _only_rules_out(assertion: BaseAssertion) -> bool:
    """`not falsy` and an inverted check may still say what must be there."""
    return assertion.negated and not isinstance(assertion, Truthiness | Custom)


def _checks_only_type(assertion: BaseAssertion) -> bool:
    # These types have one value each, so the type tells the value.
    single_valued = ("null", "undefined")
    if not isinstance(assertion, TypeOf):
        return False
    return any(name not in single_valued for name in assertion.alternatives)


def _why_it_always_passes(
    assertion: BaseAssertion, rubrics: Mapping[str, Rubric]
) -> str | None:
    """None if it can fail. A type that is not named here is taken to be able to."""
    match assertion:
        case Custom(negated=True, check="False" | "false" | "0" as check):
            return f"the check `{check}` is false of any result"
        case JsonSchema(negated=True, definition=False, path="", parse=None):
            return "no value fits the schema `false`"
        case BaseAssertion(negated=True):
            return None
        case Equals(partial=True, path="", parse=None) if {} in assertion.alternatives:
            return "with `partial`, every object equals the empty one"
        case Contains() if "" in assertion.alternatives:
            return "every text contains the empty one"
        case Matches(pattern=pattern) if _matches_anything(pattern):
            return f"the pattern `{shorten(pattern, 40)}` matches any text"
        case Custom(check=check) if _TAUTOLOGY.fullmatch(" ".join(check.split())):
            return f"the check `{shorten(check, 40)}` is true of any result"
        case JsonSchema(path="", parse=None) if _accepts_anything(assertion.definition):
            return "the schema has no keyword that rejects a value"
        case LlmRubric() if _threshold(assertion, rubrics) == 0:
            return "any score reaches a threshold of 0"
    return None


def _matches_anything(pattern: str) -> bool:
    if _CAN_REJECT.search(pattern):
        return _ANY_LINE.fullmatch(pattern) is not None
    try:
        return regex.search(pattern, "", timeout=1) is not None
    except (TimeoutError, MemoryError):
        return False


def _accepts_anything(schema: Any) -> bool:
    if isinstance(schema, bool):
        return schema
    keywords = validator_for(schema, Draft202012Validator).VALIDATORS
    for key, value in schema.items():
        is_open = key in _OPEN_WHEN_EMPTY and (value is True or value in ({}, []))
        if key in keywords and not is_open:
            return False
    return True


def _threshold(assertion: LlmRubric, rubrics: Mapping[str, Rubric]) -> float | None:
    if assertion.passing_threshold is None and assertion.rubric in rubrics:
        return rubrics[assertion.rubric].passing_threshold
    return assertion.passing_threshold

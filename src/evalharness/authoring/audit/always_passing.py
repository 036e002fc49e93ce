"""Spots assertions that no result could fail."""

import re
from collections.abc import Mapping
from typing import Any

import regex
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

from evalharness.assertions.models import (
    BaseAssertion,
    Contains,
    Custom,
    Equals,
    JsonSchema,
    LlmRubric,
    Matches,
)
from evalharness.assertions.rubrics import Rubric
from evalharness.findings import shorten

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


def why_it_always_passes(
    assertion: BaseAssertion, rubrics: Mapping[str, Rubric]
) -> str | None:
    """None if it can fail. A type that is not named here is taken to be able to."""
    if assertion.negated:
        return _why_inverse_always_passes(assertion)
    match assertion:
        case Equals(partial=True, path="", parse=None) if {} in assertion.alternatives:
            return "with `partial`, every object equals the empty one"
        case Contains() if "" in assertion.alternatives:
            return "every text contains the empty one"
        case Matches(pattern=pattern) if _matches_anything(pattern):
            return f"the pattern `{shorten(pattern, 40)}` matches any text"
        case Custom(check=check) if _is_tautology(check):
            return f"the check `{shorten(check, 40)}` is true of any result"
        case JsonSchema(definition=schema, path="", parse=None) if _accepts_anything(
            schema
        ):
            return "the schema has no keyword that rejects a value"
        case LlmRubric() if _threshold(assertion, rubrics) == 0:
            return "any score reaches a threshold of 0"
    return None


def _why_inverse_always_passes(assertion: BaseAssertion) -> str | None:
    match assertion:
        case Custom(check=check) if check.strip() in ("False", "false", "0"):
            return f"the check `{check.strip()}` is false of any result"
        case JsonSchema(definition=False, path="", parse=None):
            return "no value fits the schema `false`"
    return None


def _matches_anything(pattern: str) -> bool:
    if _CAN_REJECT.search(pattern):
        return _ANY_LINE.fullmatch(pattern) is not None
    try:
        return regex.search(pattern, "", timeout=1) is not None
    except (TimeoutError, MemoryError):
        return False


def _is_tautology(check: str) -> bool:
    single_spaced = " ".join(check.split())
    return _TAUTOLOGY.fullmatch(single_spaced) is not None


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
    if assertion.passing_threshold is not None:
        return assertion.passing_threshold
    if assertion.rubric in rubrics:
        return rubrics[assertion.rubric].passing_threshold
    return None

"""Checks on what scenarios assert."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from evalharness.assertions import models as assertions
from evalharness.assertions.rubrics import Rubric
from evalharness.authoring.audit.design import ENOUGH_TO_BALANCE
from evalharness.authoring.audit.grouping import Flaw
from evalharness.findings import Finding, shorten
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario

_TAUTOLOGY = re.compile(
    r"(?:True or|true ?\|\|).*|.*(?:or True|\|\| ?true)|result ?(?:===?|is) ?result"
    r"|(?:len\(result\)|result\.length) ?(?:>= ?0|> ?-1)|isinstance\(result, ?object\)"
    r"|True|true|1|(\d+) ?===? ?\1"
)
# Without these, a regex that finds the empty text finds it at the start of any text.
_CAN_REJECT = re.compile(r"\$|\\[BZz]|\(\?<?!|\(\?[(>]|\(\*|[*+?}]\+")
_ANY_LINE = re.compile(r"(?:\(\?[a-z]+\))?\^?\(?(?:\.|\[\\s\\S\])\*\??\)?\$")


def flaws(suite: ScenarioSuite) -> Iterator[Flaw]:
    for case in suite.cases:
        hopeless = list(_cannot_fail(case, suite.rubrics))
        yield from hopeless or _loose(case)


def _cannot_fail(case: Scenario, rubrics: Mapping[str, Rubric]) -> Iterator[Flaw]:
    for index, assertion in enumerate(case.assertions):
        if reason := _why_it_always_passes(assertion, rubrics):
            hint = "Assert something that wrong code would get wrong."
            yield Flaw(case.id, "cannot-fail", reason, hint, ("assertions", index))
    own_name = f"{PurePosixPath(case.target.module).stem}.{case.target.function}"
    for index, mock in enumerate(case.setup.mocks if case.setup else ()):
        dotted = f"{PurePosixPath(case.target.module).with_suffix('')}.{case.target.function}".replace(
            "/", "."
        )
        if f".{dotted}".endswith(f".{mock.target}") and mock.target.endswith(own_name):
            message, hint = (
                "the target itself is mocked, so its code never runs",
                "Mock what it calls.",
            )
            yield Flaw(case.id, "cannot-fail", message, hint, ("setup", "mocks", index))


def _why_it_always_passes(
    assertion: assertions.BaseAssertion, rubrics: Mapping[str, Rubric]
) -> str | None:
    match assertion:
        case assertions.Contains(value=""):
            return "every text contains the empty one"
        case assertions.Matches(pattern=pattern) if _matches_anything(pattern):
            return f"the pattern `{shorten(pattern, 40)}` matches any text"
        case assertions.Custom(check=check) if _TAUTOLOGY.fullmatch(
            " ".join(check.split())
        ):
            return f"the check `{shorten(check, 40)}` is true of any result"
        case assertions.JsonSchema(definition=schema, path="") if _accepts_anything(
            schema
        ):
            return "the schema has no keyword that rejects a value"
        case assertions.LlmRubric(passing_threshold=own, rubric=name):
            lent = rubrics[name].passing_threshold if name in rubrics else None
            return (
                "any score reaches a threshold of 0"
                if (lent if own is None else own) == 0
                else None
            )
    return None


def _matches_anything(pattern: str) -> bool:
    import regex

    if _CAN_REJECT.search(pattern):
        return _ANY_LINE.fullmatch(pattern) is not None
    try:
        return regex.search(pattern, "", timeout=1) is not None
    except (TimeoutError, MemoryError):
        return False


def _accepts_anything(schema: Any) -> bool:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for

    if isinstance(schema, bool):
        return schema
    keywords = validator_for(schema, Draft202012Validator).VALIDATORS
    lets_all_in = ("properties", "required", "additionalProperties", "items")
    return all(
        key not in keywords
        or (key in lets_all_in and (value is True or value in ({}, [])))
        for key, value in schema.items()
    )


def _loose(case: Scenario) -> Iterator[Flaw]:
    for index, assertion in enumerate(case.assertions):
        at = ("assertions", index)
        match assertion:
            case assertions.Throws(
                error_type=None | "Exception" | "BaseException",
                message_contains=None | "",
            ):
                if len(case.assertions) == 1:
                    message = "any error passes, even one from a wrong argument list"
                    yield Flaw(
                        case.id,
                        "loose-assertion",
                        message,
                        "Give `errorType` or `messageContains`.",
                        at,
                    )
            case assertions.Equals(expected=int() | float() as number) if (
                assertion.tolerance >= abs(number) > 0
            ):
                message = "the tolerance is as large as the expected number"
                yield Flaw(
                    case.id, "loose-assertion", message, "Lower `tolerance`.", at
                )
    if all(
        assertion.type == "typeof" and assertion.expected not in ("null", "undefined")
        for assertion in case.assertions
    ):
        message, hint = (
            "only the result's type is checked",
            "Add an assertion on its value.",
        )
        yield Flaw(case.id, "loose-assertion", message, hint, ("assertions", 0))


def no_hard_cases(suite: ScenarioSuite) -> Iterator[Finding]:
    def is_hard(case: Scenario) -> bool:
        named = re.search(
            "edge|negative|error|boundary|invalid",
            " ".join((case.category, *case.tags)).lower(),
        )
        return named is not None or any(
            assertion.type == "throws" for assertion in case.assertions
        )

    if len(suite.cases) >= ENOUGH_TO_BALANCE and not any(map(is_hard, suite.cases)):
        message = "no scenario expects an error, or is marked `edge-case` or `negative`"
        hint = (
            "Add empty, extreme and invalid inputs: that is where changes break code."
        )
        yield suite.document.finding(
            suite.cases_at, "no-hard-cases", "warning", message, hint=hint
        )

"""Checks on what scenarios assert."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from evalharness.assertions.models import (
    BaseAssertion,
    Custom,
    Equals,
    TypeOf,
)
from evalharness.assertions.rubrics import Rubric
from evalharness.assertions.types.throws import expects_error
from evalharness.assertions.types.truthiness import Truthiness
from evalharness.authoring.audit.always_passing import why_it_always_passes
from evalharness.authoring.audit.design import ENOUGH_TO_BALANCE
from evalharness.authoring.audit.grouping import Flaw, suite_warning
from evalharness.findings import Finding
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import NamedTarget, Scenario
from evalharness.targets.workers.values import is_number

# In a category or a tag, such as `edge-case`.
_MARKED_HARD = re.compile("edge|negative|error|boundary|invalid")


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
        if reason := why_it_always_passes(assertion, rubrics):
            yield Flaw(case.id, "cannot-fail", reason, hint, ("assertions", index))


def _mocked_target(case: Scenario) -> Iterator[Flaw]:
    if not case.setup:
        return
    message = "the target itself is mocked, so its code never runs"
    hint = "Mock what it calls."
    for index, mock in enumerate(case.setup.mocks):
        if _names_target(mock.target, case):
            yield Flaw(case.id, "cannot-fail", message, hint, ("setup", "mocks", index))


def _names_target(dotted: str, case: Scenario) -> bool:
    """`cart.total` and `shop.cart.total` both name `total` in src/shop/cart.py."""
    if isinstance(case.target, NamedTarget):
        return False
    module = PurePosixPath(case.target.module)
    function = case.target.function
    shortest = f"{module.stem}.{function}"
    longest = f"{module.with_suffix('')}.{function}".replace("/", ".")
    return dotted.endswith(shortest) and f".{longest}".endswith(f".{dotted}")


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


def no_hard_cases(suite: ScenarioSuite) -> Iterator[Finding]:
    if len(suite.cases) >= ENOUGH_TO_BALANCE and not any(map(_is_hard, suite.cases)):
        message = "no scenario expects an error, or is marked `edge-case` or `negative`"
        hint = (
            "Add empty, extreme and invalid inputs: that is where changes break code."
        )
        yield suite_warning(suite, "no-hard-cases", message, hint)


def _is_hard(case: Scenario) -> bool:
    marks = " ".join((case.category, *case.tags))
    if _MARKED_HARD.search(marks.lower()):
        return True
    return any(map(expects_error, case.assertions))

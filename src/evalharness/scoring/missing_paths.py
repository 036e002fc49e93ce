"""Notices an `equals` that expects one value, and is given the object that holds it."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalharness.assertions.base import CannotCheck
from evalharness.assertions.diffs import show_path
from evalharness.assertions.json_answers import json_in
from evalharness.assertions.types.equals import Equals
from evalharness.findings import Finding, shorten
from evalharness.formats.expressions import parse_path
from evalharness.scoring.scores import probed
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.protocol import Reply

_MAX_DEPTH = 3


class _PathOffer(NamedTuple):
    assertion: int  # its index in the case
    keys: str  # what to write in it
    is_match: bool  # whether the expected value is there, and not only one of its type


class MissingPaths:
    def __init__(self, suite: ScenarioSuite) -> None:
        self._suite = suite
        self._offers: dict[str, list[_PathOffer]] = {}  # by id
        self._any_passed = False

    def note(self, case: Scenario, reply: Reply, *, passed: bool) -> None:
        if passed:
            self._any_passed = True
        elif "value" in reply and "raised" not in reply:
            self._offers[case.id] = list(_offers_for(case, reply))

    def findings(self) -> list[Finding]:
        """One for the suite, since every row of a data set has the same mistake."""
        if not any(self._offers.values()):
            return []
        offers = [
            (case.id, offer)
            for case in self._suite.cases
            for offer in self._offers.get(case.id, ())
        ]
        matches = [(case_id, offer) for case_id, offer in offers if offer.is_match]
        # Among passes, a stray object is more likely the code's report of an error.
        if not matches and self._any_passed:
            return []
        likely = matches or offers
        [(keys, _)] = Counter(offer.keys for _, offer in likely).most_common(1)
        case_id, offer = next(each for each in likely if each[1].keys == keys)

        message = "`equals` expects a single value, but the answer is an object"
        # A data set's finding is at its row, so the hint names the template's file.
        hint = (
            f"If the code is meant to return one, edit {self._suite.document.path} "
            f"and give the assertion {keys}."
        )
        at = ("assertions", offer.assertion)
        rule = "path-missing"
        return [
            self._suite.finding(case_id, rule, "warning", message, at=at, hint=hint)
        ]


def _offers_for(case: Scenario, reply: Reply) -> Iterator[_PathOffer]:
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is not Equals or assertion.negated:
            continue
        wanted = assertion.alternatives
        if not all(isinstance(each, str | int | float) for each in wanted):
            continue
        try:
            value, _ = assertion.pick(reply, probed(reply, index))
        except CannotCheck:
            continue

        parse = ""
        if isinstance(value, str) and "{" in value and not assertion.path:
            if any("{" in str(each) for each in wanted):
                continue  # the text itself is what is expected
            value, parse = _parsed(value), "`parse: json` and "
        alike = [each for each in _leaves(value) if type(each[1]) is type(wanted[0])]
        matches = [each for each in alike if assertion.check_value(each[1], {}) is None]
        for steps, _ in matches or (alike if len(alike) == 1 else []):
            path = shorten(show_path([*parse_path(assertion.path), *steps]))
            keys = f"{parse}`path: {_as_yaml(path)}`"
            yield _PathOffer(index, keys, bool(matches))


def _parsed(text: str) -> Any:
    try:
        return json_in(text)
    except ValueError:
        return None


def _leaves(value: Any, depth: int = 1) -> Iterator[tuple[list[str], Any]]:
    """What an object holds, and the keys that lead there."""
    if not isinstance(value, dict) or depth > _MAX_DEPTH:
        return
    for key, item in value.items():
        yield [key], item
        for steps, inner in _leaves(item, depth + 1):
            yield [key, *steps], inner


def _as_yaml(path: str) -> str:
    return path if path.replace(".", "_").isidentifier() else json.dumps(path)

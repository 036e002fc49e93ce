"""Which label an answer gives, in a data set whose rows each expect one of a few."""

from typing import Any

from evalharness.assertions.base import CannotCheck
from evalharness.assertions.models import Equals
from evalharness.findings import shorten
from evalharness.scoring.scores import probed
from evalharness.suites.labels import LabelCheck
from evalharness.suites.loading import DatasetSuite, ScenarioSuite
from evalharness.suites.scenarios import Scenario
from evalharness.targets.workers.explaining import Scrubber
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import render

_LABEL_LENGTH = 200


class AnswerLabels:
    def __init__(self, check: LabelCheck) -> None:
        self._position = check.position
        self._by_folded_name = {
            name.casefold(): name for name in map(_name, check.labels)
        }

    def expected(self, case: Scenario) -> str:
        return _name(self._equals(case).expected)

    def answered(self, case: Scenario, reply: Reply, scrubber: Scrubber) -> str | None:
        """None where the answer lacks the part that should hold the label."""
        equals = self._equals(case)
        try:
            value, answer = equals.pick(reply, probed(reply, self._position))
        except CannotCheck:
            return None
        expected = _name(equals.expected)
        if equals.check_value(value, answer) is None:
            return expected

        name = _name(scrubber.value(value))
        if equals.ignore_case:
            name = self._by_folded_name.get(name.casefold(), name)
        if name != expected:
            return name
        # It is wrong and reads the same, as the number 1 does for the text "1".
        return f"{name} (text)" if isinstance(value, str) else f"{name} (not text)"

    def _equals(self, case: Scenario) -> Equals:
        assertion = case.assertions[self._position]
        assert type(assertion) is Equals
        return assertion


def label_reader(suite: ScenarioSuite) -> AnswerLabels | None:
    if isinstance(suite, DatasetSuite) and suite.label_check:
        return AnswerLabels(suite.label_check)
    return None


def _name(value: Any) -> str:
    """Text is shown bare, unless that would hide white space or its being empty."""
    is_bare = isinstance(value, str) and value and value == " ".join(value.split())
    return shorten(value if is_bare else render(value), _LABEL_LENGTH)

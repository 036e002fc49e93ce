"""Reads a scenario's scores and label, and sets aside the calls of its scorers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evalharness.assertions.base import CannotCheck, probed
from evalharness.assertions.types.equals import Equals
from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.score import Score, as_score
from evalharness.findings import shorten
from evalharness.suites.datasets import LabelCheck
from evalharness.suites.scenarios import Scenario, metrics_of
from evalharness.suites.suite import DatasetSuite, ScenarioSuite
from evalharness.targets.workers.explaining import Scrubber
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import plain, render

_LABEL_LENGTH = 200


class ScorerCall(NamedTuple):
    assertion: Score
    args: list[Any]  # output, expected and input


def scores_for_nothing(case: Scenario) -> dict[str, float]:
    """What a case has until it is measured. Where lower is better, 0 would flatter."""
    metrics = metrics_of(case.assertions)
    return {name: 0.0 for name, better in metrics.items() if better == "higher"}


def without_rubrics(case: Scenario, scores: Mapping[str, float]) -> dict[str, float]:
    """Less the zeros that stand for rubrics which were skipped."""
    rubrics = {each.rubric for each in case.assertions if type(each) is LlmRubric}
    return {name: scores[name] for name in scores if name not in rubrics}


def read_scores(
    case: Scenario, reply: Reply, scrubber: Scrubber
) -> tuple[dict[str, float], list[ScorerCall]]:
    """For a reply that holds an answer: the scores so far, and the calls to make."""
    scores = scores_for_nothing(case)
    calls = []
    for index, assertion in enumerate(case.assertions):
        if type(assertion) is not Score:
            continue
        try:
            value, _ = assertion.pick(reply, probed(reply, index))
        except CannotCheck:
            continue  # the assertion has failed, and says why
        if assertion.scorer:
            output = plain(scrubber.value(value))
            args = [output, assertion.expected, _input_of(case)]
            calls.append(ScorerCall(assertion, args))
        elif (number := as_score(value)) is not None:
            scores[assertion.name] = number
    return scores, calls


def _input_of(case: Scenario) -> dict[str, Any]:
    return {"args": case.input.args, **case.input.model_dump(exclude_unset=True)}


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

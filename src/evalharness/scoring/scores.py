"""Reads a scenario's scores from its answer, and sets aside the calls of scorers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evalharness.assertions.base import CannotCheck, ProbeAnswer
from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.score import Score, as_score
from evalharness.suites.scenarios import Scenario
from evalharness.suites.scores import metrics_of
from evalharness.targets.workers.explaining import Scrubber
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import plain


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


def probed(reply: Reply, index: int) -> ProbeAnswer:
    """What the worker found out for the case's assertion of that index."""
    answers = reply.get("answers")
    return (answers[index] if answers else None) or {}


def _input_of(case: Scenario) -> dict[str, Any]:
    return {"args": case.input.args, **case.input.model_dump(exclude_unset=True)}

"""Calls a suite's scorers, in workers that serve both sides, and reads their scores."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from evalharness.assertions.types.score import Score, ScorerName, as_score
from evalharness.results import SCORER_BROKEN, SCORER_FAILED, Outcome
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.scoring.scores import ScorerCall, without_rubrics
from evalharness.suites.digests import digest_of
from evalharness.system.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import (
    evidence_in_reply,
    seconds_to_wait,
    trouble_in,
)
from evalharness.targets.functions import Functions
from evalharness.targets.workers.explaining import (
    Scrubber,
    detail,
    one_line,
    problem_reason,
)
from evalharness.targets.workers.protocol import Reply, Request, Unit, raised_summary
from evalharness.targets.workers.values import preview

_CONTRACT = (
    "A scorer takes (output, expected, input), and returns a finite number, "
    "a boolean or {score, reason}."
)
_TIMED_OUT = (
    "If the scorer is only slow, raise `timeout` in evalharness.toml, "
    "which a maintainer must approve."
)


class ScorerResult(NamedTuple):
    """A score, perhaps with the scorer's reason. Or none, with why and the remedy."""

    assertion: Score
    score: float | None
    reason: str | None = None
    detail: str | None = None
    hint: str | None = None


def _score_and_reason(value: Any) -> tuple[float | None, str | None]:
    if not isinstance(value, dict):
        return as_score(value), None
    reason = value.get("reason")
    said = one_line(reason) if isinstance(reason, str) else None
    return as_score(value.get("score")), said or None


def apply_scores(attempt: Attempt, results: list[ScorerResult]) -> Attempt:
    """A failure settles the case, even where another scorer gave no score."""
    if not results:
        return attempt
    outcome = _with_scores(attempt.outcome, results)
    shortfalls = [reason for reason in map(_shortfall, results) if reason]
    unscored = [each for each in results if each.score is None]
    if outcome.passed and not shortfalls and not unscored:
        return replace(attempt, outcome=outcome)

    others = [*shortfalls, *(each.reason for each in unscored)]
    if shortfalls and not outcome.failed:
        outcome.status, outcome.cause = "fail", "wrong"
        outcome.reason, outcome.error = others.pop(0), None
    elif outcome.passed:
        outcome.reason = others.pop(0)
        outcome = _as_ungraded(outcome, unscored[0], attempt)
    also = "\n".join(f"Also: {other}" for other in others)
    outcome.detail = "\n".join(filter(None, [also, outcome.detail])) or None
    # The judge is asked only about a case that has passed all else.
    return replace(attempt, outcome=outcome, submission=None)


def _with_scores(outcome: Outcome, results: list[ScorerResult]) -> Outcome:
    scores = dict(outcome.scores or {})
    reasons = {}
    for each in results:
        name = each.assertion.name
        if each.score is None:
            scores.pop(name, None)  # a 0 would blame the code for the scorer's fault
            continue
        scores[name] = each.score
        if each.reason:
            reasons[name] = each.reason
    return replace(outcome, scores=scores or None, score_reasons=reasons or None)


def _shortfall(scored: ScorerResult) -> str | None:
    if scored.score is None:
        return None
    failure = scored.assertion.check_range(scored.score)
    if failure is None:
        return None
    reason = scored.assertion.with_description(failure.reason)
    return f"{reason}: {scored.reason}" if scored.reason else reason


def _as_ungraded(outcome: Outcome, unscored: ScorerResult, attempt: Attempt) -> Outcome:
    scores = outcome.scores or {}
    if attempt.submission:
        scores = without_rubrics(attempt.submission.scenario, scores)
    return replace(
        outcome,
        status="ungraded",
        detail=unscored.detail,
        digest=_digest(attempt),
        scores=scores or None,
        error=SCORER_BROKEN if unscored.hint == _CONTRACT else SCORER_FAILED,
        hint=unscored.hint,
    )


def _digest(attempt: Attempt) -> str | None:
    """Of all that was to be scored. Where both sides have the same, none lost."""
    judged = attempt.submission
    if judged and judged.is_partial:
        return None
    given = [call.args for call in attempt.scorer_calls]
    return digest_of([given, judged.output if judged else None])


class UserScorers(Scorer[Reply]):
    """`workspace` is that of the side whose suite it is: the base, if it gates."""

    def __init__(self, workspace: Workspace, jobs: int | None) -> None:
        self.target = Functions(self, workspace, jobs)
        self._root = workspace.root
        self._scrubber = Scrubber(workspace.root)
        self._diagnoser = Diagnoser(workspace)
        self._calls: dict[str, ScorerCall] = {}
        self._replies: dict[str, Reply] = {}
        self._last_in_vain: dict[ScorerName, Reply] = {}

    def calls_for(self, attempts: Sequence[Attempt]) -> list[list[str]]:
        """The keys of each scorer's calls. Make them, then call `applied_to`."""
        calls = (call for attempt in attempts for call in attempt.scorer_calls)
        self._calls = {_key(call): call for call in calls}
        self._replies = {}
        keys = defaultdict(list)
        for key, call in self._calls.items():
            keys[_name(call)].append(key)
        return list(keys.values())

    def unit_for(self, case_id: str) -> Unit | Reply:
        file = _name(self._calls[case_id]).file
        if (self._root / file).is_file():
            return Unit(file)
        return {"status": "error", "reason": f"{file} does not exist"}

    def request_for(self, case_id: str) -> Request:
        call = self._calls[case_id]
        return {"function": _name(call).function, "args": call.args}

    def score(self, case_id: str, answer: Reply) -> Attempt:
        """Keeps the reply. The attempt only says whether to wait, or to stop."""
        self._replies[case_id] = answer
        errors = evidence_in_reply(answer).errors if "errors" in answer else ()
        if trouble := trouble_in(errors):
            outcome = Outcome("error", cause="unavailable", error=trouble)
        elif answer.get("cause") == "timeout":
            outcome = Outcome("fail", cause="timeout")
        else:
            return Attempt(Outcome("pass"))
        self._last_in_vain[_name(self._calls[case_id])] = answer
        return Attempt(outcome, retry_after=seconds_to_wait(errors))

    def is_in_vain(self, outcome: Outcome) -> bool:
        return not outcome.passed

    def applied_to(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        return [
            apply_scores(attempt, list(map(self._result, attempt.scorer_calls)))
            for attempt in attempts
        ]

    def _result(self, call: ScorerCall) -> ScorerResult:
        # A call that was not made ends as the ones that stopped it.
        reply = self._replies.get(_key(call)) or self._last_in_vain[_name(call)]
        reply = self._scrubber.value(reply)
        assertion = call.assertion
        if "status" in reply:
            problem = f"failed: {problem_reason(reply)}"
        elif "raised" in reply:
            problem = f"raised {raised_summary(reply['raised'])}"
        else:
            score, reason = _score_and_reason(reply["value"])
            if score is not None:
                return ScorerResult(assertion, score, reason)
            problem = f"returned {preview(reply['value'])}, which is no score"
        reason = f"the scorer `{assertion.scorer}` {problem}"
        return ScorerResult(assertion, None, reason, detail(reply), self._hint(reply))

    def _hint(self, reply: Reply) -> str:
        if reply.get("cause") == "timeout":
            return _TIMED_OUT
        evidence = evidence_in_reply(reply)
        if lack := self._diagnoser.lack(evidence):
            return lack.hint
        return self._diagnoser.hint(evidence) or _CONTRACT


def _name(call: ScorerCall) -> ScorerName:
    assert call.assertion.scorer_name is not None
    return call.assertion.scorer_name


def _key(call: ScorerCall) -> str:
    return json.dumps([call.assertion.scorer, call.args])

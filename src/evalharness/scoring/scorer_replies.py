"""From what a user's scorer returned, or raised, to a case's outcome."""

import hashlib
import json
from dataclasses import replace
from typing import Any, NamedTuple

from evalharness.assertions.types.score import Score, as_score
from evalharness.process import Workspace
from evalharness.results import SCORER_BROKEN, SCORER_FAILED, Outcome
from evalharness.scoring.scorer import Attempt
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.workers.explaining import (
    Scrubber,
    detail,
    one_line,
    problem_reason,
)
from evalharness.targets.workers.protocol import Reply, raised_summary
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


class ReplyReader:
    def __init__(self, workspace: Workspace) -> None:
        self._scrubber = Scrubber(workspace.root)
        self._diagnoser = Diagnoser(workspace)

    def read(self, assertion: Score, reply: Reply) -> ScorerResult:
        reply = self._scrubber.value(reply)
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
    if outcome.status == "pass" and not shortfalls and not unscored:
        return replace(attempt, outcome=outcome)

    others = [*shortfalls, *(each.reason for each in unscored)]
    if shortfalls and outcome.status != "fail":
        outcome.status, outcome.cause = "fail", "wrong"
        outcome.reason, outcome.error = others.pop(0), None
    elif outcome.status == "pass":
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
        scores = attempt.submission.without_rubrics(scores)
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
    text = json.dumps([given, judged.output if judged else None], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()

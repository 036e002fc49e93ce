"""Scores scenarios by their assertions, and sets aside what the judge must grade."""

from dataclasses import replace
from typing import Any

from evalharness.assertions.base import BaseAssertion
from evalharness.assertions.models import LlmRubric
from evalharness.assertions.types.llm_rubric import GradedParts, graded_output
from evalharness.assertions.types.score import Score
from evalharness.findings import Finding
from evalharness.process import Workspace
from evalharness.results import Outcome
from evalharness.scoring.judge.rubrics import resolve_rubric, score_of
from evalharness.scoring.labels import label_reader
from evalharness.scoring.missing_paths import MissingPaths
from evalharness.scoring.replies import lack_in, outcome_of
from evalharness.scoring.scorer import Attempt, Scorer, Submission
from evalharness.scoring.scores import (
    ScorerCall,
    read_scores,
    scores_for_nothing,
    without_rubrics,
)
from evalharness.suites.loading import ScenarioSuite
from evalharness.suites.scenarios import Scenario
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import evidence_in_reply
from evalharness.targets.workers.explaining import Scrubber
from evalharness.targets.workers.protocol import Reply, raised_summary
from evalharness.targets.workers.values import is_partial, plain


class ScenarioScorer(Scorer[Reply]):
    def __init__(self, suite: ScenarioSuite, workspace: Workspace) -> None:
        self._has_metrics = bool(suite.metrics)
        self._labels = label_reader(suite)
        self._suite = suite
        self._cases = {case.id: case for case in suite.cases}
        self._scrubber = Scrubber(workspace.root)
        self._diagnoser = Diagnoser(workspace)
        # By id, the indexes of mocks that were not called.
        self._unused_mocks: dict[str, set[int]] = {}
        self._missing_paths = MissingPaths(suite)

    def score(self, case_id: str, answer: Reply) -> Attempt:
        case = self._cases[case_id]
        attempt = self._check(case, answer)
        outcome = attempt.outcome
        if not outcome.is_answer:
            attempt.outcome = self.score_unanswered(case_id, outcome)
            return attempt
        attempt.milliseconds = answer.get("milliseconds")
        if self._has_metrics:
            scores, attempt.scorer_calls = read_scores(case, answer, self._scrubber)
            if outcome.status == "ungraded":
                scores = without_rubrics(case, scores)
            outcome.scores = scores or None
        if self._labels:
            outcome.label = self._labels.answered(case, answer, self._scrubber)
        return attempt

    def score_unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        return replace(outcome, scores=scores_for_nothing(self._cases[case_id]) or None)

    def settle(self, case_id: str, outcome: Outcome) -> Outcome:
        if outcome.cause != "wrong":
            return outcome
        assertions = self._cases[case_id].assertions
        checks = outcome.checks or [True] * len(assertions)
        outcome.checks = [
            held and self._has_held(assertion, outcome)
            for assertion, held in zip(assertions, checks, strict=True)
        ]
        return outcome

    def _has_held(self, assertion: BaseAssertion, outcome: Outcome) -> bool | None:
        """As far as the user's scorers and the judge decide. None if they did not."""
        if isinstance(assertion, Score) and assertion.scorer:
            score = (outcome.scores or {}).get(assertion.name)
            return None if score is None else assertion.check_range(score) is None
        if isinstance(assertion, LlmRubric):
            name = assertion.rubric
            grades = [each for each in outcome.grades or () if each.rubric == name]
            rubric = resolve_rubric(assertion, self._suite.rubrics.get(name))
            return rubric.is_met(score_of(grades)) if grades else None
        return True

    def beside_base(self, case_id: str, base: Outcome, head: Outcome) -> Outcome:
        """The head's reason may be one that the base has too, so say what is new."""
        checks = zip(base.checks or (), head.checks or (), strict=False)
        for index, (before, now) in enumerate(checks):
            if before and now is False:
                reason = f"assertion {index + 1} held at the base, and now fails"
                return replace(head, reason=f"{reason}; {head.reason}")
        return head

    def grading_of(self, case_id: str, attempt: Attempt) -> Any:
        judged = attempt.submission
        if not judged and not attempt.scorer_calls:
            return None
        assertions = self._cases[case_id].assertions
        calls = [(assertions.index(each), args) for each, args in attempt.scorer_calls]
        if not judged:
            return {"calls": calls}
        has_parts = isinstance(judged.output, GradedParts)
        return {"calls": calls, "judged": (judged.output, has_parts, judged.is_partial)}

    def with_grading(self, case_id: str, attempt: Attempt, grading: Any) -> Attempt:
        case = self._cases[case_id]
        assertions: list[Any] = case.assertions
        calls = [ScorerCall(assertions[at], args) for at, args in grading["calls"]]
        submission = None
        if "judged" in grading:
            output, has_parts, is_cut = grading["judged"]
            output = GradedParts(output) if has_parts else output
            submission = Submission(case, output, self._suite.rubrics, is_cut)
        return replace(attempt, submission=submission, scorer_calls=calls)

    def _check(self, case: Scenario, answer: Reply) -> Attempt:
        self._note_unused_mocks(case.id, answer)
        outcome = outcome_of(case, answer, self._scrubber)
        if "errors" in answer or "status" in answer:
            unavailable = self._as_unavailable(case, answer, outcome)
            if unavailable:
                return unavailable
        # Code that finds no key may fall back on something else, and even pass.
        outcome.withheld = self._diagnoser.withheld_among(answer.get("unset", ()))
        if not outcome.is_answer:
            outcome.hint = self._diagnoser.hint(evidence_in_reply(answer))
        self._missing_paths.note(case, answer, passed=outcome.status == "pass")
        if outcome.status == "pass" and LlmRubric in map(type, case.assertions):
            return Attempt(outcome, self._submission(case, answer))
        return Attempt(outcome)

    def findings(self) -> list[Finding]:
        findings = []
        for case_id in filter(self._unused_mocks.__contains__, self._cases):
            for index in sorted(self._unused_mocks[case_id]):
                findings.append(self._mock_unused(case_id, index))
        return findings + self._missing_paths.findings()

    def _as_unavailable(
        self, case: Scenario, reply: Reply, outcome: Outcome
    ) -> Attempt | None:
        lack = lack_in(case, reply, self._diagnoser)
        if lack is None:
            return None
        if "raised" in reply:  # a `throws` may have passed, or worded the reason
            raised = self._scrubber.value(reply["raised"])
            outcome.reason = f"raised {raised_summary(raised)}"
        return Attempt(lack.explain(outcome), retry_after=lack.retry_after)

    def _submission(self, case: Scenario, reply: Reply) -> Submission:
        value = graded_output(case.assertions, reply)
        output = plain(self._scrubber.value(value))
        if isinstance(value, GradedParts):
            output = GradedParts(output)
        return Submission(case, output, self._suite.rubrics, is_partial(value))

    def _note_unused_mocks(self, case_id: str, reply: Reply) -> None:
        for index, was_called in enumerate(reply.get("called", ())):
            if not was_called:
                self._unused_mocks.setdefault(case_id, set()).add(index)

    def _mock_unused(self, case_id: str, index: int) -> Finding:
        setup = self._cases[case_id].setup
        assert setup is not None
        return self._suite.finding(
            case_id,
            "mock-unused",
            "warning",
            f"the mock of `{setup.mocks[index].target}` was never called",
            at=("setup", "mocks", index),
            hint=(
                "Check its target. If the code no longer calls it, the case may be "
                "reaching the real thing."
            ),
        )

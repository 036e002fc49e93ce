"""Scores scenarios by their assertions, and sets aside what the judge must grade."""

import os
from dataclasses import replace
from itertools import islice
from typing import Any

from evalharness.assertions.base import BaseAssertion, probed
from evalharness.assertions.models import failures
from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.score import Score
from evalharness.assertions.types.throws import Throws, expects_error
from evalharness.findings import Finding
from evalharness.results import EMPTY_ANSWER, IGNORED_FILE, SCORER_FAILED, Outcome
from evalharness.scoring.judge.rubrics import resolve_rubric, score_of
from evalharness.scoring.missing_paths import missing_path
from evalharness.scoring.scorer import Attempt, Scorer, Submission
from evalharness.scoring.scores import (
    ScorerCall,
    label_reader,
    read_scores,
    scores_for_nothing,
    without_rubrics,
)
from evalharness.suites.digests import digest_of
from evalharness.suites.scenarios import Scenario
from evalharness.suites.suite import ScenarioSuite
from evalharness.system.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser, Lack
from evalharness.targets.causes.evidence import cause_of, evidence_in_reply
from evalharness.targets.workers.explaining import (
    Scrubber,
    detail,
    one_line,
    problem_reason,
)
from evalharness.targets.workers.protocol import Reply, raised_summary
from evalharness.targets.workers.values import is_partial, plain, render

_LISTED_FAILURES = 10
_ANY_ERROR = (None, "Exception", "BaseException", "Error")
_NO_VERDICT = (
    "Make the `custom` check a comparison, such as `… >= 0.8`. "
    "A frozen suite takes `revise`, and `accept` if the answers vary. "
    "A maintainer must approve either."
)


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
        self._missing_paths: dict[str, Finding | None] = {}  # by id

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
        return {"calls": calls, "judged": judged and (judged.output, judged.is_partial)}

    def with_grading(self, case_id: str, attempt: Attempt, grading: Any) -> Attempt:
        case = self._cases[case_id]
        assertions: list[Any] = case.assertions
        calls = [ScorerCall(assertions[at], args) for at, args in grading["calls"]]
        submission = None
        if grading["judged"]:
            output, is_cut = grading["judged"]
            submission = Submission(case, output, self._suite.rubrics, is_cut)
        return replace(attempt, submission=submission, scorer_calls=calls)

    def _check(self, case: Scenario, answer: Reply) -> Attempt:
        self._note_unused_mocks(case.id, answer)
        outcome = outcome_of(case, answer, self._scrubber)
        has_trouble = "errors" in answer or "status" in answer
        if has_trouble and (lack := lack_in(case, answer, self._diagnoser)):
            if "raised" in answer:  # a `throws` may have passed, or worded the reason
                outcome.reason = f"raised {_output(answer, self._scrubber)}"
            return Attempt(lack.explain(outcome), retry_after=lack.retry_after)
        # Code that finds no key may fall back on something else, and even pass.
        outcome.withheld = self._diagnoser.withheld_among(answer.get("unset", ()))
        if not outcome.is_answer:
            outcome.hint = self._diagnoser.hint(evidence_in_reply(answer))
        if outcome.cause == "wrong" and "raised" not in answer:
            self._missing_paths[case.id] = missing_path(self._suite, case, answer)
        if outcome.passed and LlmRubric in map(type, case.assertions):
            return Attempt(outcome, self._submission(case, answer))
        return Attempt(outcome)

    def findings(self) -> list[Finding]:
        findings = []
        for case_id in filter(self._unused_mocks.__contains__, self._cases):
            for index in sorted(self._unused_mocks[case_id]):
                findings.append(self._mock_unused(case_id, index))
        # Only the first, since every row of a data set has the same mistake.
        missing_paths = filter(None, map(self._missing_paths.get, self._cases))
        return [*findings, *islice(missing_paths, 1)]

    def _submission(self, case: Scenario, reply: Reply) -> Submission:
        parts = [
            assertion.pick(reply, probed(reply, index))[0]
            for index, assertion in enumerate(case.assertions)
            if isinstance(assertion, LlmRubric)
        ]
        output = plain(self._scrubber.value(parts))
        return Submission(case, output, self._suite.rubrics, is_partial(parts))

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


def outcome_of(case: Scenario, reply: Reply, scrubber: Scrubber) -> Outcome:
    """The outcome by the deterministic assertions alone, whatever the surroundings."""
    if "status" in reply:
        return _not_called(reply, scrubber)
    found = failures(case.assertions, reply)
    if not found:
        return Outcome("pass", output=_output(reply, scrubber))

    # The real value decides. The wording comes from the scrubbed one, or a preview
    # could cut the project's path in two, and the scrubber would miss it.
    scrubbed = scrubber.value(reply)
    if scrubbed != reply:
        reworded = failures(case.assertions, scrubbed)
        if len(reworded) == len(found):
            found = reworded

    reason, *others = (
        scrubber.text(one_line(failure.reason)) for failure in found[:_LISTED_FAILURES]
    )
    sections = ["\n".join(f"Also: {other}" for other in others)] if others else []
    diffs = [failure.diff for failure in found if failure.diff]
    if diffs:
        sections.append(scrubber.text(diffs[0]))

    output = _output(reply, scrubber)
    outcome = Outcome("fail", reason, detail(scrubbed, sections), output, cause="wrong")
    if found[0].is_undecided:
        return _undecided(outcome, scrubbed)
    if "raised" in reply and not _error_is_answer(case, reply):
        outcome.cause, outcome.error = cause_of(reply)
    elif ("raised" in reply) == any(map(expects_error, case.assertions)):
        verdicts = {each.index: None if each.is_undecided else False for each in found}
        outcome.checks = [verdicts.get(at, True) for at in range(len(case.assertions))]
    else:  # no assertion could hold of what came
        outcome.checks = [False] * len(case.assertions)
    if reply.get("text", reply["value"]) == "":  # as where an SDK swallows its error
        outcome.error = EMPTY_ANSWER
    return outcome


def lack_in(case: Scenario, reply: Reply, diagnoser: Diagnoser) -> Lack | None:
    """What kept the case from being measured, unless it expects that very error."""
    evidence = evidence_in_reply(reply)
    if "status" in reply:
        return diagnoser.lack(evidence)

    if "raised" not in reply:  # a check raised, as it called the project's code
        lack = diagnoser.lack(evidence, external_only=True)
        if lack and lack.error == IGNORED_FILE:
            return None  # the check may be reading what the code should have written
        return lack

    met = [throws for throws in _throws_of(case) if throws.is_met_by(reply)]
    if not met:
        return diagnoser.lack(evidence)
    if not all(_expects_any_error(throws) for throws in met):
        return None
    # "Any error" means a refusal by the code, and not whatever befalls it.
    lack = diagnoser.lack(evidence, external_only=True)
    if lack and _asks_for_absent_file(case, lack):
        return None
    return lack


def _undecided(outcome: Outcome, reply: Reply) -> Outcome:
    """Where both sides have one digest, they gave the same, and neither has lost."""
    seen = [reply["value"], reply["answers"]]
    return replace(
        outcome,
        status="ungraded",
        cause=None,
        error=SCORER_FAILED,
        hint=_NO_VERDICT,
        digest=None if is_partial(seen) else digest_of(seen),
    )


def _not_called(reply: Reply, scrubber: Scrubber) -> Outcome:
    cause, error = cause_of(reply)
    scrubbed = scrubber.value(reply)
    reason = problem_reason(scrubbed)
    return Outcome(reply["status"], reason, detail(scrubbed), cause=cause, error=error)


def _throws_of(case: Scenario) -> list[Throws]:
    return [each for each in case.assertions if expects_error(each)]


def _expects_any_error(throws: Throws) -> bool:
    return not throws.message_contains and throws.error_type in _ANY_ERROR


def _asks_for_absent_file(case: Scenario, lack: Lack) -> bool:
    name = os.path.basename(lack.name or "")
    return lack.error == IGNORED_FILE and name in str(case.input)


def _error_is_answer(case: Scenario, reply: Reply) -> bool:
    """An error is an answer where a `throws` judges it, unless a stub raised it."""
    assertions = _throws_of(case)
    if any(throws.is_met_by(reply) for throws in assertions):
        return True
    cause, _ = cause_of(reply)
    return bool(assertions) and cause != "missing"


def _output(reply: Reply, scrubber: Scrubber) -> str:
    if "raised" in reply:
        return raised_summary(scrubber.value(reply["raised"]))
    return scrubber.text(render(reply.get("text") or reply["value"]))

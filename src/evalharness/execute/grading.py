"""Has the judge grade a batch of attempts, so that its budget covers all or none."""

import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalharness.findings import Finding
from evalharness.results import JudgeUsage, Outcome
from evalharness.scoring.scorer import Attempt, Submission
from evalharness.suites.config import JudgeConfig

if TYPE_CHECKING:
    from evalharness.scoring.judge.grading import Judge


class Grader:
    """Serves a whole command. The judge is loaded only if a case needs it."""

    def __init__(self, config: JudgeConfig) -> None:
        self._config = config
        self._judge: Judge | None = None

    @property
    def model(self) -> str:
        return self._config.model

    @property
    def usage(self) -> JudgeUsage | None:
        return self._judge.usage if self._judge else None

    @property
    def findings(self) -> list[Finding]:
        return self._judge.findings if self._judge else []

    @property
    def calls_left(self) -> int:
        spent = self.usage.calls if self.usage else 0
        return self._config.max_calls - spent

    def grade(self, attempts: Sequence[Attempt], repeat: int) -> list[Outcome]:
        """Each attempt's outcome. In one `repeat`, equal outputs share a grade."""
        submissions = [attempt.submission for attempt in attempts if attempt.submission]
        graded = iter(self._ask_judge(submissions, repeat))
        outcomes = []
        for attempt in attempts:
            outcome = attempt.outcome
            if attempt.submission:
                outcome = next(graded)
                outcome.output = attempt.outcome.output
                outcome.label = attempt.outcome.label
                outcome.score_reasons = attempt.outcome.score_reasons
                outcome.scores = _scores_with_rubrics(attempt, outcome) or None
                outcome.digest = _digest(attempt.submission)
                if outcome.status != "ungraded":  # which has the judge's own hint
                    outcome.hint = attempt.outcome.hint
            outcomes.append(outcome)
        return outcomes

    def _ask_judge(self, submissions: list[Submission], repeat: int) -> list[Outcome]:
        if not submissions:
            return []
        from evalharness.scoring.judge.grading import Judge

        self._judge = self._judge or Judge(self._config)
        rubrics = submissions[0].rubrics  # a batch is of one suite
        cases = [(each.scenario, each.output) for each in submissions]
        partial = {index for index, each in enumerate(submissions) if each.is_partial}
        return self._judge.grade(rubrics, cases, repeat, unshared=partial)


def _scores_with_rubrics(attempt: Attempt, graded: Outcome) -> dict[str, float]:
    """A rubric that the judge could not grade has no score."""
    from evalharness.scoring.judge.rubrics import score_of

    assert attempt.submission is not None
    before = attempt.outcome.scores or {}
    scores = attempt.submission.without_rubrics(before)
    for name in before:
        if grades := [each for each in graded.grades or () if each.rubric == name]:
            scores[name] = float(score_of(grades))
    return scores


def _digest(submission: Submission) -> str | None:
    """It shows that two ungraded outputs are the same, which a partial one cannot."""
    if submission.is_partial:
        return None
    text = json.dumps(submission.output, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()

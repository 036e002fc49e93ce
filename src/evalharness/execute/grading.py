"""Has the judge grade a batch of attempts, so that its budget covers all or none."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evalharness.findings import Finding
from evalharness.llm.providers import PROVIDERS
from evalharness.results import JudgeUsage, Outcome
from evalharness.scoring.judge.rubrics import score_of
from evalharness.scoring.scorer import Attempt, Submission
from evalharness.scoring.scores import without_rubrics
from evalharness.suites.config import JudgeConfig
from evalharness.system.process import keep_for_the_judge

if TYPE_CHECKING:
    from evalharness.scoring.judge.grading import Judge


class Grader:
    """Serves a whole command. The judge is made only if a case needs it."""

    def __init__(self, config: JudgeConfig) -> None:
        self.model = config.model
        self._config = config
        self._judge: Judge | None = None
        self._set_aside = 0  # calls
        keep_for_the_judge(PROVIDERS[config.provider].keys)

    @property
    def usage(self) -> JudgeUsage | None:
        return self._judge.usage if self._judge else None

    @property
    def findings(self) -> list[Finding]:
        return self._judge.findings if self._judge else []

    @property
    def calls_left(self) -> int:
        spent = self.usage.calls if self.usage else 0
        return self._config.max_calls - self._set_aside - spent

    def apart(self, calls: int) -> "Grader":
        """One with up to so many of the calls, whose usage and warnings stay its own.

        This one loses them all, since what is left would tell of the other's cases.
        """
        calls = min(calls, self.calls_left)
        self._set_aside += calls
        return Grader(self._config.replaced(max_calls=calls))

    def grade(self, attempts: Sequence[Attempt], repeat: int) -> list[Outcome]:
        """Each attempt's outcome. In one `repeat`, equal outputs share a grade."""
        submissions = [attempt.submission for attempt in attempts if attempt.submission]
        if not submissions:
            return [attempt.outcome for attempt in attempts]
        from evalharness.scoring.judge.grading import Judge  # and with it, asyncio

        self._judge = self._judge or Judge(self._config)
        self._judge.set_aside(self._set_aside)
        rubrics = submissions[0].rubrics  # a batch is of one suite
        cases = [(each.scenario, each.output) for each in submissions]
        partial = {index for index, each in enumerate(submissions) if each.is_partial}
        graded = iter(self._judge.grade(rubrics, cases, repeat, unshared=partial))
        return [
            _joined(each.outcome, each.submission, next(graded))
            if each.submission
            else each.outcome
            for each in attempts
        ]


def _joined(before: Outcome, submission: Submission, graded: Outcome) -> Outcome:
    """A rubric that the judge could not grade has no score."""
    scores = without_rubrics(submission.scenario, before.scores or {})
    for name in before.scores or ():
        if grades := [each for each in graded.grades or () if each.rubric == name]:
            scores[name] = float(score_of(grades))
    return replace(
        graded,
        output=before.output,
        calls=before.calls,
        label=before.label,
        score_reasons=before.score_reasons,
        scores=scores or None,
        digest=_digest(submission),
        withheld=before.withheld,
    )


def _digest(submission: Submission) -> str | None:
    """It shows that two ungraded outputs are the same, which a partial one cannot."""
    if submission.is_partial:
        return None
    text = json.dumps(submission.output, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()

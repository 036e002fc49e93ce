"""Has the judge grade a batch of attempts, so that its budget covers all or none."""

import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evalharness.findings import Finding
from evalharness.results import JudgeUsage, Outcome
from evalharness.runner.session import Attempt
from evalharness.suites.config import JudgeConfig

if TYPE_CHECKING:
    from evalharness.scoring.judge.grading import Judge


class Grader:
    """Serves a whole command. The judge is loaded only if a case needs it."""

    def __init__(self, config: JudgeConfig) -> None:
        self._config = config
        self._judge: Judge | None = None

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
        """Each attempt's final outcome. Equal outputs share a grade within a `repeat`."""
        outcomes = [attempt.outcome for attempt in attempts]
        waiting = {
            index: attempt.submission
            for index, attempt in enumerate(attempts)
            if attempt.submission
        }
        if not waiting:
            return outcomes
        from evalharness.scoring.judge.grading import Judge

        self._judge = self._judge or Judge(self._config)
        cases = [(each.scenario, each.output) for each in waiting.values()]
        rubrics = next(iter(waiting.values())).rubrics  # a batch is of one suite
        partial = {
            place for place, each in enumerate(waiting.values()) if each.is_partial
        }
        graded = self._judge.grade(rubrics, cases, repeat, unshared=partial)
        for (index, submission), outcome in zip(waiting.items(), graded, strict=True):
            outcome.output = outcomes[index].output
            outcome.digest = (
                None if submission.is_partial else _digest(submission.output)
            )
            if outcome.status == "fail":
                outcome.hint = submission.hint
            outcomes[index] = outcome
        return outcomes


def _digest(output: Any) -> str:
    return hashlib.sha256(json.dumps(output, sort_keys=True).encode()).hexdigest()

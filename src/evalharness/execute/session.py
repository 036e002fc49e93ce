"""One suite on one side: a target that answers, and a scorer for its answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from evalharness.findings import Finding
from evalharness.results import Outcome
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.targets.target import Target, Unanswered

# Told of each attempt as it ends, in any thread. Once it returns False, no further
# case is started.
GoOn = Callable[[Attempt], bool]


class Run(NamedTuple):
    """What one side made of a suite. `run` makes one, and `compare` two."""

    outcomes: dict[str, Outcome]  # by id, in the suite's order
    latencies: dict[str, float]  # in milliseconds, of each case's first answer
    method: dict[str, str]  # label -> value, for the report's Method
    findings: list[Finding]


class AnswerLog(NamedTuple):
    """What the code answered, by id, so that it can be scored more than once."""

    heard: dict[str, Any]  # a session writes each case's latest answer here
    given: dict[str, Any]  # each of these stands in for its case's first call


class Session:
    def __init__(
        self,
        target: Target[Any],
        scorer: Scorer[Any],
        blocked: Mapping[str, Outcome] | None = None,
        log: AnswerLog | None = None,
    ) -> None:
        """`blocked` has the outcome of each case that cannot be called here, by id."""
        self.target = target
        self.scorer = scorer
        self._blocked = blocked or {}
        self._log = log
        self._latencies: dict[str, float] = {}
        self._warm_ups: dict[str, float] = {}  # which count only where all were

    def warm_up(self, case_id: str) -> None:
        if case_id not in self._blocked:
            self.target.warm_up(case_id)

    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        """An attempt for each id, less those that `go_on` kept from starting."""
        attempts: dict[str, Attempt] = {}

        def deliver(case_id: str, answer: Any) -> bool:
            if self._log:
                self._log.heard[case_id] = answer
            attempts[case_id] = self._score(case_id, answer)
            return go_on(attempts[case_id])

        to_call = []
        for case_id in ids:
            if outcome := self._blocked.get(case_id):
                deliver(case_id, Unanswered(replace(outcome)))
            elif self._log and case_id in self._log.given:
                deliver(case_id, self._log.given.pop(case_id))
            else:
                to_call.append(case_id)
        if to_call:
            self.target.call(to_call, deliver)
        return attempts

    def close(self) -> None:
        """Stop all processes. A later `ask` starts them again."""
        self.target.close()

    def to_run(self, outcomes: dict[str, Outcome]) -> Run:
        """The outcomes that count, with what else the session has learnt so far."""
        findings = [*self.target.findings, *self.scorer.findings()]
        latencies = dict(self._latencies or self._warm_ups)
        return Run(outcomes, latencies, dict(self.target.method), findings)

    def _score(self, case_id: str, answer: Any) -> Attempt:
        if isinstance(answer, Unanswered):
            outcome = self.scorer.score_unanswered(case_id, answer.outcome)
            return Attempt(outcome, retry_after=answer.retry_after)
        attempt = self.scorer.score(case_id, answer)
        if attempt.milliseconds is not None:
            times = self._warm_ups if attempt.is_warm_up else self._latencies
            times.setdefault(case_id, attempt.milliseconds)
        return attempt

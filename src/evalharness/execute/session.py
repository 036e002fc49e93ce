"""One suite on one side: a target that answers, and a scorer for its answers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from evalharness.execute.journal_file import SideJournal
from evalharness.findings import Finding, shorten
from evalharness.gate.journal import Purpose
from evalharness.results import Outcome
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.targets.target import Target, Unanswered
from evalharness.terms import Shard

_ROOM = 8 * 2**20  # bytes, for the answers that pass, and as many for the others

_LONGEST = 100_000  # characters
# A saved result may hold only so many values, and these marks are what is counted.
_BYTES_A_MARK = 16


class AnswerBudget:
    """Serves a whole command. Once it is spent, answers keep only their start."""

    def __init__(self, room: int) -> None:
        self._room = {True: room, False: room}  # by whether the case passed

    @classmethod
    def of(cls, shard: Shard | None) -> "AnswerBudget":
        """Shards share the room, so that their merge can be saved too."""
        return cls(_ROOM // (shard.count if shard else 1))

    def fit(self, outcome: Outcome, is_shown: bool) -> None:
        """Cuts its `output`, in place."""
        if not outcome.output:
            return
        start, whole = shorten(outcome.output), shorten(outcome.output, _LONGEST)
        if start == whole:
            return
        has_passed = outcome.status == "pass"
        size = len(whole.encode(errors="replace"))
        size += _BYTES_A_MARK * sum(map(whole.count, ",[{"))
        if is_shown and size <= self._room[has_passed]:
            self._room[has_passed] -= size
            outcome.output = whole
        else:
            outcome.output = start


# Told of each attempt as it ends, in any thread. Once it returns False, no further
# case is started.
GoOn = Callable[[Attempt], bool]

# The runs whose outcomes a result shows. Of the others it keeps status and scores.
_SHOWN = ("running", "the head", "the base", "both sides", "asking again")


class AnswerLog(NamedTuple):
    """What the code answered, by id, so that it can be scored more than once."""

    heard: dict[str, Any]  # a session writes the answer that a result shows here
    given: dict[str, Any]  # each of these stands in for its case's first call


class Session:
    def __init__(
        self,
        target: Target[Any],
        scorer: Scorer[Any],
        log: AnswerLog | None = None,
        budget: AnswerBudget | None = None,
        journal: SideJournal | None = None,
    ) -> None:
        self.target = target
        self.scorer = scorer
        self.was_parallel = False  # in the run that this one resumes, too
        self._log = log
        self._budget = budget or AnswerBudget(0)
        self._journal = journal
        self._is_shown = True
        self._batches: Counter[Purpose] = Counter()
        self._step = ""
        self._latencies: dict[str, float] = {}
        self._warm_ups: dict[str, float] = {}  # which count only where all were

    def begin(self, purpose: Purpose) -> None:
        """A batch. Its step, such as `confirming 2`, is the same in a resumed run."""
        self._batches[purpose] += 1
        self._step = f"{purpose} {self._batches[purpose]}"
        self._is_shown = purpose in _SHOWN

    def end(self, outcomes: Mapping[str, Outcome]) -> None:
        """With the batch's outcomes, now that the scorers and the judge are done."""
        if self._journal:
            self._journal.record_grades(self._step, outcomes)

    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        """An attempt for each id, less those that `go_on` kept from starting."""
        attempts: dict[str, Attempt] = {}
        journal, step = self._journal, self._step

        def take(case_id: str, attempt: Attempt) -> bool:
            if attempt.milliseconds is not None:
                times = self._warm_ups if attempt.is_warm_up else self._latencies
                times.setdefault(case_id, attempt.milliseconds)
            if attempt.was_parallel:
                self.was_parallel = True
            attempts[case_id] = attempt
            return go_on(attempt)

        def deliver(case_id: str, answer: Any) -> bool:
            attempt = self._score(case_id, answer)
            attempt.was_parallel = self.target.has_overlapped
            if journal:
                journal.record(step, case_id, attempt)
            return take(case_id, attempt)

        to_call = []
        for case_id in ids:
            if journal and (earlier := journal.recall(step, case_id)):
                self._budget.fit(earlier.outcome, self._is_shown)
                take(case_id, earlier)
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

    def findings(self) -> list[Finding]:
        return [*self.target.findings, *self.scorer.findings()]

    def latencies(self) -> dict[str, float]:
        """In milliseconds, of each case's first answer."""
        return self._latencies or self._warm_ups

    def _score(self, case_id: str, answer: Any) -> Attempt:
        if self._log and self._is_shown:
            self._log.heard[case_id] = answer
        if isinstance(answer, Unanswered):
            outcome = self.scorer.score_unanswered(case_id, answer.outcome)
            return Attempt(outcome, retry_after=answer.retry_after)
        attempt = self.scorer.score(case_id, answer)
        self._budget.fit(attempt.outcome, self._is_shown)
        return attempt

"""One side's way through a list of cases, over several tries."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from evalharness.execute.session import Session
from evalharness.gate.journal import is_transient
from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY, Outcome
from evalharness.scoring.scorer import Attempt

STOP_AFTER = 20  # cases in a row that a service refuses


def _was_refused(outcome: Outcome) -> bool:
    if outcome.cause != "unavailable":
        return False
    return outcome.error in (RATE_LIMIT, OUTAGE, REFUSED_KEY)


class Backlog:
    """A try is `begin_try`, then `ask` while it `has_more`, then `end_try`."""

    def __init__(self, session: Session, ids: Sequence[str], never_stop: bool) -> None:
        self.session = session
        self.pending = list(ids)  # not yet asked, or worth asking again
        self.retry_after: float | None = None  # the longest wait that this try heard of
        self._ids = ids
        self._never_stop = never_stop
        self._attempts: dict[str, Attempt] = {}
        self._position = 0  # in `pending`
        self._refusals = 0  # in a row
        self._last_refusal: Outcome | None = None

    def begin_try(self) -> None:
        self._position = 0
        self._refusals = 0
        self.retry_after = None

    def has_more(self) -> bool:
        return self._position < len(self.pending) and not self._is_stopped()

    def ask(self, size: int, advance: Callable[[int], None]) -> None:
        """The next `size` cases. `advance` counts those that are done."""

        def go_on(attempt: Attempt) -> bool:
            self._note(attempt)
            if not is_transient(attempt.outcome):
                advance(1)
            return not self._is_stopped()

        ids = self.pending[self._position : self._position + size]
        self._position += size
        self._attempts.update(self.session.ask(ids, go_on))

    def end_try(self) -> None:
        self.pending = [key for key in self.pending if not self._is_done(key)]

    def wants_retry(self) -> bool:
        refusal = self._last_refusal
        if refusal and self._is_stopped() and not is_transient(refusal):
            return False  # a refused key stays refused
        return bool(self.pending)

    def may_have_spent_a_quota(self) -> bool:
        """Whether our own haste may have caused a rate limit that names no wait."""
        refusal = self._last_refusal
        if not refusal or refusal.error != RATE_LIMIT or self.retry_after is not None:
            return False
        return any(throttle.has_widened for throttle in self.session.target.throttles)

    def attempts(self) -> list[Attempt]:
        """The last one of each case, in order."""
        return [self._attempts.get(key) or self._not_asked(key) for key in self._ids]

    def _is_done(self, case_id: str) -> bool:
        attempt = self._attempts.get(case_id)
        return attempt is not None and not is_transient(attempt.outcome)

    def _note(self, attempt: Attempt) -> None:
        if _was_refused(attempt.outcome):
            self._refusals += 1
            self._last_refusal = attempt.outcome
        elif not self._is_stopped():  # a case that was in flight must not undo the stop
            self._refusals = 0
        if attempt.outcome.error == RATE_LIMIT:
            for throttle in self.session.target.throttles:
                throttle.slow_down()
        if attempt.retry_after is not None:
            self.retry_after = max(attempt.retry_after, self.retry_after or 0)

    def _is_stopped(self) -> bool:
        return self._refusals >= STOP_AFTER and not self._never_stop

    def _not_asked(self, case_id: str) -> Attempt:
        assert self._last_refusal is not None
        reason = f"not asked, after {STOP_AFTER} cases in a row got no answer"
        outcome = replace(self._last_refusal, reason=reason, detail=None, output=None)
        return Attempt(self.session.scorer.score_unanswered(case_id, outcome))

"""Makes a batch's calls: the sides take turns, and rate limits are waited out."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from evalharness.execute.grading import Grader
from evalharness.execute.session import Session
from evalharness.gate.journal import WAITS, Batch, Observed, SideName, is_transient
from evalharness.progress import announce, progress
from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY, Outcome
from evalharness.scoring.scorer import Attempt
from evalharness.scoring.user_scorers import UserScorers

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


MAX_WAIT = 60.0
_REST_OF_A_MINUTE = 60 - sum(WAITS)  # most quotas are by the minute

_QUICK_TURN = 0.02  # seconds. Cases that are this quick wait on no service.


class Clock(Protocol):
    """The `time` module, or a simulation's stand-in for it."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Scheduler:
    """Asks one suite's sessions, and then its scorers and the judge."""

    def __init__(
        self,
        name: str,
        open_side: Callable[[SideName], Session],
        grader: Grader,
        *,
        scorers: "UserScorers | None" = None,
        whole_runs: bool = False,
        never_stop: bool = False,
        slice_size: int | None = None,
        clock: Clock = time,
    ) -> None:
        """With `whole_runs`, each side runs all of its cases before the next starts.

        With `never_stop`, every case is asked even while a service is down.
        With `slice_size`, so many cases are graded before the next are asked.
        """
        self.sessions: dict[SideName, Session] = {}
        self._name = name
        self._open_side = open_side
        self._grader = grader
        self._scorers = scorers
        self._whole_runs = whole_runs
        self._never_stop = never_stop
        self._slice_size = slice_size
        self._clock = clock
        self._random = random.Random(0)
        self._service_is_down = False
        self._has_begun = False
        self._open_exclusive: Session | None = None

    def session(self, side: SideName) -> Session:
        """Raises InputError."""
        if side not in self.sessions:
            self.sessions[side] = self._open_side(side)
        return self.sessions[side]

    def execute(self, batch: Batch) -> Observed:
        outcomes = self._outcomes(batch) if batch.ids else [[] for _ in batch.sides]
        if batch.heads:
            outcomes.append(list(batch.heads))
        depends_on_base = []
        if batch.purpose == "the head":
            scorer = self.session("head").scorer
            depends_on_base = list(filter(scorer.depends_on_base, batch.ids))
        elif batch.sides[0] == "base" and len(outcomes) == 2:
            beside_base = self.session("head").scorer.beside_base
            outcomes[1] = list(map(beside_base, batch.ids, *outcomes))
        calls_left = self._grader.calls_left
        return Observed(outcomes, self._service_is_down, calls_left, depends_on_base)

    def close(self) -> None:
        """Stop all processes. They start again if more cases are run."""
        for session in self.sessions.values():
            session.close()
        if self._scorers:
            self._scorers.close()

    def _outcomes(self, batch: Batch) -> list[list[Outcome]]:
        if batch.wait is not None:
            self._pause(batch.wait)
        # A side that is not needed may be unable to run beside one that is.
        for side, session in self.sessions.items():
            if batch.restart or side not in batch.sides:
                session.close()
        sessions = [self.session(side) for side in batch.sides]
        for session in sessions:
            session.begin(batch.purpose)
        size = self._slice_size or len(batch.ids)
        by_side: list[list[Outcome]] = [[] for _ in sessions]
        for start in range(0, len(batch.ids), size):
            ids = batch.ids[start : start + size]
            graded = self._graded(batch, ids, sessions)
            for session, outcomes in zip(sessions, by_side, strict=True):
                own = {case_id: next(graded) for case_id in ids}
                session.end(own)
                outcomes += own.values()
        return by_side

    def _graded(
        self, batch: Batch, ids: Sequence[str], sessions: Sequence[Session]
    ) -> Iterator[Outcome]:
        """The first session's outcomes, and then the next one's."""
        sides = [Backlog(session, ids, self._never_stop) for session in sessions]
        label = f"{self._name} ({batch.purpose})"
        with progress(label, len(ids) * len(sides)) as advance:
            self._ask_with_retries(sides, advance)

        # All sides are graded together, so that none can use up the other's budget.
        attempts = [attempt for side in sides for attempt in side.attempts()]
        if self._scorers:
            pause = partial(self._pause, who="a scorer")
            attempts = self._scorers.score(attempts, label, pause)
        return iter(self._grader.grade(attempts, batch.round))

    def _pause(
        self,
        fruitless_tries: int,
        asked_for: float | None = None,
        who: str = "the code under test",
    ) -> None:
        """Wait before another try, and longer after each that brought nothing."""
        seconds = WAITS[fruitless_tries]
        if asked_for is not None:  # the service knows best, but the waits still grow
            seconds = min(max(asked_for, seconds / 10), MAX_WAIT)
        self._sleep(seconds, who)

    def _sleep(self, seconds: float, who: str = "the code under test") -> None:
        if seconds > WAITS[0]:
            announce(f"Waiting {seconds:.0f} s, since {who} gets no answer.")
        self._clock.sleep(seconds)

    def _ask_with_retries(
        self, sides: list[Backlog], advance: Callable[[int], None]
    ) -> None:
        if self._try_once(sides, advance):
            self._service_is_down = False
        fruitless_tries = 0
        while not self._service_is_down:
            sides = [side for side in sides if side.wants_retry()]
            if not sides:
                return
            waits = [side.retry_after for side in sides if side.retry_after is not None]
            self._pause(fruitless_tries, max(waits, default=None))
            if self._try_once(sides, advance):
                fruitless_tries = 0  # a rate limit lets a few through at a time
            else:
                fruitless_tries += 1
            if fruitless_tries < len(WAITS):
                continue
            fruitless_tries = 0
            self._service_is_down = not self._outwait_quota(sides, advance)

    def _outwait_quota(
        self, sides: list[Backlog], advance: Callable[[int], None]
    ) -> bool:
        """One more try, where we sped up unasked. Returns whether it got answers."""
        if not any(side.may_have_spent_a_quota() for side in sides):
            return False
        self._sleep(_REST_OF_A_MINUTE)
        return self._try_once(sides, advance)

    def _try_once(self, sides: list[Backlog], advance: Callable[[int], None]) -> bool:
        """Ask the cases that still lack an outcome. Returns whether any got one."""
        pending_before = sum(len(side.pending) for side in sides)
        for side in sides:
            side.begin_try()
        for side, size in self._turns(sides):
            self._make_room_for(side.session)
            side.ask(size, advance)
        for side in sides:
            side.end_try()
        return sum(len(side.pending) for side in sides) < pending_before

    def _turns(self, sides: list[Backlog]) -> Iterator[tuple[Backlog, int]]:
        """Whose turn it is, and for how many cases."""
        targets = [side.session.target for side in sides]
        are_exclusive = all(target.exclusive for target in targets)
        if self._whole_runs or are_exclusive or len(sides) == 1:
            for side in self._in_turn(sides):
                yield side, len(side.pending)
            return
        for side in sides:  # so that their interpreters start at the same time
            if side.has_more():
                side.session.warm_up(side.pending[0])
        # A turn is as many cases as can run at once, so an outage hits both sides.
        size = _width(sides)
        while waiting := self._in_turn(sides):
            started = self._clock.monotonic()
            for side in waiting:
                yield side, size
            if self._clock.monotonic() - started < _QUICK_TURN:
                size *= 2  # or changing sides would take longer than the cases
            else:
                size = _width(sides)

    def _in_turn(self, sides: list[Backlog]) -> list[Backlog]:
        """Those with cases left, in an order that varies after the first turn.

        In a fixed order, a service that fails every other call would fail one side.
        """
        waiting = [side for side in sides if side.has_more()]
        if self._has_begun:
            self._random.shuffle(waiting)
        self._has_begun = True
        return waiting

    def _make_room_for(self, session: Session) -> None:
        if not session.target.exclusive:
            return
        if self._open_exclusive and self._open_exclusive is not session:
            self._open_exclusive.close()
        self._open_exclusive = session


def _width(sides: list[Backlog]) -> int:
    return max(side.session.target.width for side in sides)

"""Runs cases on one side or on several, which take turns, and waits out rate limits."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Protocol

from evalharness.progress import announce, progress
from evalharness.results import OUTAGE, RATE_LIMIT, REFUSED_KEY, Outcome
from evalharness.runner.grading import Grader
from evalharness.runner.session import Attempt, Session

WAITS = (1.0, 10.0)  # seconds before the second try, and before the third
MAX_WAIT = 60.0
STOP_AFTER = 20  # cases in a row that a service refuses

_QUICK_TURN = 0.02  # seconds. Cases that are this quick wait on no service.


class Clock(Protocol):
    """The `time` module, or a simulation's stand-in for it."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


class Caller:
    """Asks one suite's sessions. Outcomes come back graded and masked."""

    def __init__(
        self,
        sessions: Sequence[Session],
        grader: Grader,
        *,
        whole_runs: bool = False,
        never_stop: bool = False,
        clock: Clock = time,
    ) -> None:
        """With `whole_runs`, each side runs all of its cases before the next starts.

        With `never_stop`, every case is asked even while a service is down.
        """
        self.sessions = sessions
        self.grader = grader
        self._whole_runs = whole_runs
        self._last_exclusive: Session | None = None
        self._never_stop = never_stop
        self._clock = clock
        self._random = random.Random(0)
        self._has_begun = False
        self.service_is_down = False  # retries gave out, and nothing has answered since

    def run(
        self,
        ids: Sequence[str],
        label: str,
        repeat: int = 0,
        sessions: Sequence[Session] | None = None,
    ) -> list[list[Outcome]]:
        """For each session, an outcome for each id. `sessions` picks some, or others."""
        sides = [
            _Side(session, ids, self._never_stop)
            for session in sessions or self.sessions
        ]
        if not ids:
            return [[] for _ in sides]
        with progress(label, len(ids) * len(sides)) as advance:
            self._ask_with_retries(sides, advance)
        attempts = list(chain.from_iterable(side.attempts() for side in sides))
        outcomes = self.grader.grade(attempts, repeat)
        return [
            outcomes[start : start + len(ids)]
            for start in range(0, len(outcomes), len(ids))
        ]

    def pause(self, tries: int, asked_for: float | None = None) -> None:
        """Wait before another try, and longer after each that brought nothing."""
        seconds = WAITS[tries]
        if asked_for is not None:  # the service knows best, but the waits still grow
            seconds = min(max(asked_for, seconds / 10), MAX_WAIT)
        if seconds > WAITS[0]:
            announce(
                f"Waiting {seconds:.0f} s, since the code under test gets no answer."
            )
        self._clock.sleep(seconds)

    def restart(self) -> None:
        """The next cases run in new processes."""
        for session in self.sessions:
            session.close()

    def _ask_with_retries(
        self, sides: list["_Side"], advance: Callable[[int], None]
    ) -> None:
        if self._ask_once(sides, advance):
            self.service_is_down = False
        # A try that brings some answers is not counted: a rate limit lets a few through.
        fruitless = 0
        while not self.service_is_down and (
            sides := [s for s in sides if s.wants_retry()]
        ):
            waits = [side.retry_after for side in sides if side.retry_after is not None]
            self.pause(fruitless, max(waits, default=None))
            fruitless = 0 if self._ask_once(sides, advance) else fruitless + 1
            self.service_is_down = fruitless == len(WAITS)

    def _ask_once(self, sides: list["_Side"], advance: Callable[[int], None]) -> bool:
        """Ask the cases that still lack an outcome. Returns whether any got one."""
        lacking = sum(len(side.pending) for side in sides)
        for side in sides:
            side.begin_try()
        for side, size in self._turns(sides):
            self._make_room_for(side.session)
            side.ask(size, advance)
        for side in sides:
            side.end_try()
        return sum(len(side.pending) for side in sides) < lacking

    def _turns(self, sides: list["_Side"]) -> Iterator[tuple["_Side", int]]:
        """Whose turn it is, and for how many cases."""
        are_exclusive = all(side.session.exclusive for side in sides)
        if self._whole_runs or are_exclusive or len(sides) == 1:
            yield from ((side, len(side.pending)) for side in self._in_turn(sides))
            return
        # As many as can run at once. Only cases too quick to meet an outage get more.
        size = width = max(side.session.width for side in sides)
        while waiting := self._in_turn(sides):
            started = self._clock.monotonic()
            yield from ((side, size) for side in waiting)
            size = (
                size * 2 if self._clock.monotonic() - started < _QUICK_TURN else width
            )

    def _in_turn(self, sides: list["_Side"]) -> list["_Side"]:
        """Those with cases left, in an order that varies after the first turn.

        In a fixed order, a service that fails every other call would fail only one side.
        """
        waiting = [side for side in sides if side.has_more()]
        if self._has_begun:
            self._random.shuffle(waiting)
        self._has_begun = True
        return waiting

    def _make_room_for(self, session: Session) -> None:
        if not session.exclusive:
            return
        if self._last_exclusive and self._last_exclusive is not session:
            self._last_exclusive.close()
        self._last_exclusive = session


def is_transient(outcome: Outcome) -> bool:
    return outcome.cause == "unavailable" and outcome.error in (RATE_LIMIT, OUTAGE)


def _was_refused(outcome: Outcome) -> bool:
    return outcome.cause == "unavailable" and outcome.error in (
        RATE_LIMIT,
        OUTAGE,
        REFUSED_KEY,
    )


class _Side:
    """One session's way through a list of cases, over several tries."""

    def __init__(self, session: Session, ids: Sequence[str], never_stop: bool) -> None:
        self.session = session
        self.pending = list(ids)  # not yet asked, or worth asking again
        self.retry_after: float | None = None
        self._ids = ids
        self._never_stop = never_stop
        self._attempts: dict[str, Attempt] = {}
        self._position = 0  # in `pending`
        self._refusals = 0  # in a row
        self._last_refusal: Outcome | None = None

    def begin_try(self) -> None:
        self._position = self._refusals = 0
        self.retry_after = None

    def has_more(self) -> bool:
        return self._position < len(self.pending) and not self._is_stopped()

    def ask(self, size: int, advance: Callable[[int], None]) -> None:
        def go_on(attempt: Attempt) -> bool:
            self._note(attempt)
            advance(not is_transient(attempt.outcome))
            return not self._is_stopped()

        ids = self.pending[self._position : self._position + size]
        self._position += size
        self._attempts.update(self.session.ask(ids, go_on))

    def end_try(self) -> None:
        self.pending = [
            case_id
            for case_id in self.pending
            if case_id not in self._attempts
            or is_transient(self._attempts[case_id].outcome)
        ]

    def wants_retry(self) -> bool:
        # A refused key stays refused.
        hopeless = (
            self._is_stopped()
            and self._last_refusal
            and not is_transient(self._last_refusal)
        )
        return bool(self.pending) and not hopeless

    def attempts(self) -> list[Attempt]:
        return [
            self._attempts.get(case_id) or self._not_asked(case_id)
            for case_id in self._ids
        ]

    def _note(self, attempt: Attempt) -> None:
        if _was_refused(attempt.outcome):
            self._refusals += 1
            self._last_refusal = attempt.outcome
        elif not self._is_stopped():  # a case that was in flight must not undo the stop
            self._refusals = 0
        if attempt.retry_after is not None:
            self.retry_after = max(attempt.retry_after, self.retry_after or 0)

    def _is_stopped(self) -> bool:
        return self._refusals >= STOP_AFTER and not self._never_stop

    def _not_asked(self, case_id: str) -> Attempt:
        assert self._last_refusal
        reason = f"not asked, after {STOP_AFTER} cases in a row got no answer"
        outcome = replace(self._last_refusal, reason=reason, detail=None, output=None)
        return Attempt(self.session.unanswered(case_id, outcome))

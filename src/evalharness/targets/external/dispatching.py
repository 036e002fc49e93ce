"""Putting cases to a callee, so that a failure costs only its own case."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

from evalharness.retrying import Retries
from evalharness.targets.causes.services import is_transient
from evalharness.targets.external.callee import POLL_SECONDS, Callee
from evalharness.targets.external.failures import (
    CallFailed,
    CannotStart,
    NoReply,
    NotReady,
    never_ready,
)
from evalharness.targets.throttle import Throttle, Usage

_SLOW_SECONDS = 0.05

Q = TypeVar("Q")  # what a case asks
R = TypeVar("R")  # what comes back


class _StillIndexing(Exception):
    """NotReady from a callee that has just started, and is worth waiting for."""

    def __init__(self, failure: NotReady) -> None:
        self.failure = failure


class Dispatcher:
    def __init__(self, callee: Callee) -> None:
        self._callee = callee
        self._start_lock = threading.Lock()
        # Kept, or every case would wait for the same failure.
        self._start_failure: CannotStart | None = None
        self._has_answered = False  # since it last started

    def ask_all(
        self, ask: Callable[[Q], R], questions: Sequence[Q], throttle: Throttle
    ) -> Generator[tuple[int, R | CallFailed], None, None]:
        """Each question's index and answer. Closing the generator drops the rest."""
        if self._start_failure and is_transient(self._start_failure.evidence):
            self._start_failure = None
        attempt = partial(self._attempt, ask)
        if throttle.widest == 1 or not self._callee.concurrent:
            yield from enumerate(map(attempt, questions))
        else:
            yield from _in_parallel(attempt, questions, throttle)

    def call_when_ready(self, call: Callable[[], R]) -> tuple[R, float]:
        """What the call returns, and the milliseconds that it took."""
        timeout = self._callee.indexing_timeout
        if not timeout:
            return self._timed(call)

        def try_once() -> tuple[R, float]:
            try:
                return self._timed(call)
            except NotReady as failure:
                if self._has_answered:
                    raise
                raise _StillIndexing(failure) from None

        deadline = time.monotonic() + timeout
        retries = Retries(_StillIndexing, POLL_SECONDS, deadline=deadline)
        try:
            return retries.call(try_once)
        except _StillIndexing as indexing:
            raise never_ready(self._callee.role, timeout, indexing.failure) from None

    def close(self) -> None:
        self._callee.close()
        self._start_failure = None
        self._has_answered = False

    def _attempt(self, ask: Callable[[Q], R], question: Q) -> R | CallFailed:
        try:
            return ask(question)
        except CannotStart as failure:
            self._start_failure = failure
            return failure
        except CallFailed as failure:
            return failure

    def _timed(self, call: Callable[[], R]) -> tuple[R, float]:
        self._start()
        began = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - began
        self._has_answered = True
        return result, seconds * 1000

    def _start(self) -> None:
        with self._start_lock:
            if self._start_failure:
                raise self._start_failure.at_start()  # a copy for each case
            try:
                if self._callee.start():
                    self._has_answered = False
            except CannotStart as failure:
                self._start_failure = failure  # before the next case gets the lock
                raise


def _in_parallel(
    attempt: Callable[[Q], R], questions: Sequence[Q], throttle: Throttle
) -> Generator[tuple[int, R], None, None]:
    pool = ThreadPoolExecutor(throttle.widest)
    waiting = deque(enumerate(questions))
    running: dict[Future[R], int] = {}
    unanswered = []
    try:
        while waiting or running:
            while waiting and len(running) < throttle.width:
                index, question = waiting.popleft()
                running[pool.submit(_measured, attempt, question, throttle)] = index
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index = running.pop(future)
                if isinstance(future.result(), NoReply):
                    unanswered.append(index)
                else:
                    yield index, future.result()
    finally:
        # After Ctrl-C, do not wait for the cases in flight.
        pool.shutdown(wait=False, cancel_futures=True)
    # A case that brings a service down fails others too, so ask each again, alone.
    for index in sorted(unanswered):
        yield index, attempt(questions[index])


def _measured(attempt: Callable[[Q], R], question: Q, throttle: Throttle) -> R:
    """Another program's use of the CPU is unknown, so only the throughput can tell."""
    call = throttle.begin()
    try:
        return attempt(question)
    finally:
        seconds = time.monotonic() - call.started
        throttle.end(call, 1, Usage(seconds) if seconds > _SLOW_SECONDS else None)

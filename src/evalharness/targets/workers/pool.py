"""Spreading cases over workers, and starting no more workers than the cases need."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from evalharness.process import Workspace
from evalharness.targets.throttle import Throttle, Usage
from evalharness.targets.workers.protocol import Reply, Request, Unit
from evalharness.targets.workers.worker import Worker, may_load_later

# It is slow to load, so that waits until `warm_up` has started a worker.
if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_MAX_BATCH = 256
_SOLO_SECONDS = 0.1  # of running cases, after which more workers are worth starting
_SHARE_FOR_IMPORTS = 0.5  # of the cores' time, for workers beyond one a core
_CHECK_SECONDS = 0.025
_QUICK_BATCH_SECONDS = 0.1

T = TypeVar("T")


class Pool(Generic[T]):
    """Workers of one language, each driven by a thread."""

    def __init__(
        self, command: Sequence[str], workspace: Workspace, throttle: Throttle
    ) -> None:
        self._throttle = throttle
        self._workers = [Worker(command, workspace) for _ in range(throttle.widest)]
        self._pending: deque[tuple[Unit, T]] = deque()
        self._pending_lock = threading.Lock()
        self._first_load_locks: dict[Unit, threading.Lock] = {}
        self._first_load_problems: dict[Unit, Reply | None] = {}
        self._running_since: float | None = None
        self._earlier_seconds = 0.0
        self._import_seconds = _CHECK_SECONDS  # of the slowest unit, or this at least
        self._halted = False

    def warm_up(self) -> None:
        self._workers[0].warm_up()

    def run(
        self,
        cases: Sequence[tuple[Unit, T]],
        request: Callable[[T], Request],
        settle: Callable[[T, Reply], bool],
    ) -> None:
        """Settle each case once. After `settle` returns False, no further one starts.

        Both callbacks are called in the workers' threads.
        """
        from concurrent.futures import FIRST_COMPLETED, wait

        def settle_or_halt(case: T, reply: Reply) -> None:
            if not settle(case, reply):
                self._halted = True

        self._forget_transient_problems()
        self._pending = deque(cases)
        self._halted = False
        self._running_since = None
        busy: dict[Future[None], Worker] = {}
        while busy or (self._pending and not self._halted):
            for worker in self._workers_to_start(busy.values()):
                future = self._threads.submit(
                    self._run_pending, worker, request, settle_or_halt
                )
                busy[future] = worker
            for future in wait(busy, _CHECK_SECONDS, FIRST_COMPLETED).done:
                del busy[future]
                future.result()  # raises what the thread raised
        self._earlier_seconds = self._seconds_run()

    def close(self) -> None:
        self._pending.clear()
        for worker in self._workers:
            worker.abort()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(len(self._workers))

    def _forget_transient_problems(self) -> None:
        for unit, problem in list(self._first_load_problems.items()):
            if problem and may_load_later(problem):
                del self._first_load_problems[unit]

    def _workers_to_start(self, busy: Collection[Worker]) -> list[Worker]:
        if self._halted:
            return []
        workers = self._allowed()[: self._worth_starting()]
        idle = [worker for worker in workers if worker not in busy]
        if self._seconds_run() > _SOLO_SECONDS:
            return idle[: len(self._pending)]
        return [] if busy else idle[:1]

    def _worth_starting(self) -> int:
        """Each new worker imports the project. A short run would not earn that back."""
        usual = self._throttle.narrowest
        cpu_to_spare = _SHARE_FOR_IMPORTS * usual * self._seconds_run()
        return usual + int(cpu_to_spare / self._import_seconds)

    def _allowed(self) -> list[Worker]:
        return self._workers[: self._throttle.width]

    def _seconds_run(self) -> float:
        """Over all calls of `run`, since a comparison asks for few cases at a time."""
        if self._running_since is None:
            return self._earlier_seconds
        return self._earlier_seconds + time.monotonic() - self._running_since

    def _run_pending(
        self,
        worker: Worker,
        request: Callable[[T], Request],
        settle: Callable[[T, Reply], None],
    ) -> None:
        size = 1
        while batch := self._take(size, worker):
            unsettled = self._load_or_settle(worker, batch, settle)
            started = time.monotonic()
            # A later import may have killed the process that held the earlier ones.
            if unsettled and all(unit in worker.units for unit, _ in unsettled):
                if self._running_since is None:
                    self._running_since = started
                self._run_batch(worker, unsettled, request, settle)
            with self._pending_lock:
                self._pending.extendleft(reversed(unsettled))
            # Batches grow while cases are quick. Slow ones are left for other workers.
            if not unsettled and time.monotonic() - started < _QUICK_BATCH_SECONDS:
                size = min(size * 2, _MAX_BATCH)
            else:
                size = 1

    def _run_batch(
        self,
        worker: Worker,
        unsettled: deque[tuple[Unit, T]],
        request: Callable[[T], Request],
        settle: Callable[[T, Reply], None],
    ) -> None:
        """Takes the cases that got a reply out of `unsettled`."""
        requests = [(unit, request(case)) for unit, case in unsettled]
        usage = None
        started = time.monotonic()
        self._throttle.begin()
        try:
            for reply in worker.run(requests):
                if "usage" in reply:
                    usage = Usage(time.monotonic() - started, *reply.pop("usage"))
                _, case = unsettled.popleft()
                settle(case, reply)
        finally:
            self._throttle.end(len(requests) - len(unsettled), usage)

    def _take(self, size: int, worker: Worker) -> list[tuple[Unit, T]]:
        if self._halted or worker not in self._allowed():
            return []
        with self._pending_lock:
            count = min(size, len(self._pending))
            return [self._pending.popleft() for _ in range(count)]

    def _load_or_settle(
        self,
        worker: Worker,
        batch: list[tuple[Unit, T]],
        settle: Callable[[T, Reply], None],
    ) -> deque[tuple[Unit, T]]:
        """The cases whose unit the worker could load. The others are settled."""
        units = dict.fromkeys(unit for unit, _ in batch)
        problems = {unit: self._load(worker, unit) for unit in units}
        loaded: deque[tuple[Unit, T]] = deque()
        for unit, case in batch:
            if problem := problems[unit]:
                settle(case, problem)
            else:
                loaded.append((unit, case))
        return loaded

    def _load(self, worker: Worker, unit: Unit) -> Reply | None:
        # One worker tries first, so that an import that fails is tried only once.
        with self._first_load_locks.setdefault(unit, threading.Lock()):
            if unit not in self._first_load_problems:
                started = time.monotonic()
                self._first_load_problems[unit] = worker.load(unit)
                seconds = time.monotonic() - started
                self._import_seconds = max(self._import_seconds, seconds)
        if problem := self._first_load_problems[unit]:
            return problem
        return worker.load(unit)

"""Spreading cases over workers, and starting no more workers than the cases need."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from evalharness.process import Workspace
from evalharness.targets.workers.protocol import Reply, Request, Unit
from evalharness.targets.workers.worker import Worker, may_load_later

_MAX_DEFAULT_JOBS = 8  # each worker holds a copy of the project in memory
_MAX_BATCH = 256
_PATIENCE = 0.1  # seconds of running cases, after which more workers are worth starting
_QUICK_BATCH = 0.1

T = TypeVar("T")


def default_jobs() -> int:
    cores = (
        len(os.sched_getaffinity(0))
        if hasattr(os, "sched_getaffinity")
        else os.cpu_count()
    )
    return min(cores or 1, _MAX_DEFAULT_JOBS)


class Pool(Generic[T]):
    """Workers of one language, each driven by a thread. Both callbacks are called in those threads."""

    def __init__(self, command: Sequence[str], workspace: Workspace, jobs: int) -> None:
        self._workers = [Worker(command, workspace) for _ in range(jobs)]
        self._threads = ThreadPoolExecutor(jobs)
        self._pending: deque[tuple[Unit, T]] = deque()
        self._lock = threading.Lock()
        self._first_loads: dict[Unit, threading.Lock] = {}
        self._loads: dict[Unit, Reply | None] = {}  # how each unit's first load went
        self._running_since: float | None = None
        self._earlier_seconds = 0.0
        self._halted = False

    def run(
        self,
        cases: Sequence[tuple[Unit, T]],
        request: Callable[[T], Request],
        settle: Callable[[T, Reply], bool],
    ) -> None:
        """Settle each case once. After `settle` returns False, no further one starts."""

        def settle_or_halt(case: T, reply: Reply) -> None:
            if not settle(case, reply):
                self._halted = True

        for unit, problem in list(self._loads.items()):
            if problem and may_load_later(problem):
                del self._loads[unit]
        self._pending = deque(cases)
        self._halted = False
        self._running_since = None
        busy: dict[Future[None], Worker] = {}
        while busy or (self._pending and not self._halted):
            idle = [worker for worker in self._workers if worker not in busy.values()]
            wanted = (
                len(self._pending) if self._seconds_run() > _PATIENCE else int(not busy)
            )
            for worker in [] if self._halted else idle[:wanted]:
                busy[
                    self._threads.submit(self._drain, worker, request, settle_or_halt)
                ] = worker
            for future in wait(busy, _PATIENCE / 4, FIRST_COMPLETED).done:
                del busy[future]
                future.result()
        self._earlier_seconds = self._seconds_run()

    def close(self) -> None:
        self._pending.clear()
        for worker in self._workers:
            worker.abort()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _seconds_run(self) -> float:
        """Over all calls of `run`, since a comparison asks for a few cases at a time."""
        if self._running_since is None:
            return self._earlier_seconds
        return self._earlier_seconds + time.monotonic() - self._running_since

    def _drain(
        self,
        worker: Worker,
        request: Callable[[T], Request],
        settle: Callable[[T, Reply], None],
    ) -> None:
        size = 1
        while not self._halted and (batch := self._take(size)):
            ready = self._loaded(worker, batch, settle)
            started = time.monotonic()
            if ready and all(
                unit in worker.units for unit, _ in ready
            ):  # a later import may have killed it
                self._running_since = self._running_since or started
                for reply in worker.run(
                    [(unit, request(case)) for unit, case in ready]
                ):
                    settle(ready.popleft()[1], reply)
            with self._lock:
                self._pending.extendleft(reversed(ready))
            # Batches grow while cases are quick, so slow ones are left for other workers to take.
            quick = not ready and time.monotonic() - started < _QUICK_BATCH
            size = min(size * 2, _MAX_BATCH) if quick else 1

    def _take(self, size: int) -> list[tuple[Unit, T]]:
        with self._lock:
            return [
                self._pending.popleft() for _ in range(min(size, len(self._pending)))
            ]

    def _loaded(
        self,
        worker: Worker,
        batch: list[tuple[Unit, T]],
        settle: Callable[[T, Reply], None],
    ) -> deque[tuple[Unit, T]]:
        """The cases whose unit the worker could load. The others are settled."""
        problems = {
            unit: self._load(worker, unit)
            for unit in dict.fromkeys(unit for unit, _ in batch)
        }
        ready: deque[tuple[Unit, T]] = deque()
        for unit, case in batch:
            if problem := problems[unit]:
                settle(case, problem)
            else:
                ready.append((unit, case))
        return ready

    def _load(self, worker: Worker, unit: Unit) -> Reply | None:
        # One worker tries first, so that an import that fails is tried only once.
        with self._first_loads.setdefault(unit, threading.Lock()):
            if unit not in self._loads:
                self._loads[unit] = worker.load(unit)
        return self._loads[unit] or worker.load(unit)

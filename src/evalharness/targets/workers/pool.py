"""Spreading cases over workers, and starting no more workers than the cases need."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Generic, NamedTuple, TypeVar

from evalharness.system import procfs
from evalharness.system.process import Workspace
from evalharness.targets.throttle import Throttle, Usage
from evalharness.targets.workers.protocol import Reply, Request, Unit
from evalharness.targets.workers.worker import Inheritance, Worker, may_load_later

_MAX_BATCH = 256
_SOLO_SECONDS = 0.1  # of running cases, after which more workers are worth starting
_WAITING_SECONDS = 0.1  # that a call must have lasted, for a wait to be worth a leap
_CHECK_SECONDS = 0.02
_QUICK_BATCH_SECONDS = 0.1
_ENOUGH_ALIKE = 3  # doubts in a row that came to nothing, for the rest to be dropped

T = TypeVar("T")


class _Doubt(NamedTuple, Generic[T]):
    """A case that timed out, was killed or came late, perhaps because of the others."""

    unit: Unit
    case: T
    reply: Reply


class Pool(Generic[T]):
    """Workers of one language, each driven by a thread."""

    def __init__(
        self,
        command: Sequence[str],
        workspace: Workspace,
        throttle: Throttle,
        *,
        can_fork: bool = False,
    ) -> None:
        self._throttle = throttle
        self._timeout = workspace.timeout
        self._workers = [Worker(command, workspace) for _ in range(throttle.widest)]
        self._seeks_template = can_fork and procfs.IS_AVAILABLE and throttle.widest > 1
        if self._seeks_template:
            self._workers[0] = Worker([*command, "--may-fork"], workspace)
        self._inheritance: Inheritance | None = None
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._pending: deque[tuple[Unit, T]] = deque()
        self._pending_lock = threading.Lock()
        self._calling: list[Worker] = []  # with a call in flight, the oldest first
        self._starting: set[Worker] = set()  # that have yet to wait or to answer
        self._doubts: list[_Doubt[T]] = []
        self._first_load_locks: dict[Unit, threading.Lock] = {}
        self._first_load_problems: dict[Unit, Reply | None] = {}
        self._running_since: float | None = None
        self._earlier_seconds = 0.0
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

        def settle_or_halt(case: T, reply: Reply) -> None:
            if not settle(case, reply):
                self._halted = True

        self._forget_transient_problems()
        if self._seeks_template:
            self._make_template(dict.fromkeys(unit for unit, _ in cases))
        self._pending = deque(cases)
        self._halted = False
        self._running_since = None
        busy: dict[Future[None], Worker] = {}
        while busy or (self._pending and not self._halted):
            self._watch_calls()
            for worker in self._workers_to_start(busy.values()):
                self._starting.add(worker)
                future = self._threads.submit(
                    self._run_pending, worker, request, settle_or_halt
                )
                busy[future] = worker
            for future in wait(busy, _CHECK_SECONDS, FIRST_COMPLETED).done:
                self._starting.discard(busy.pop(future))
                future.result()  # raises what the thread raised
        self._earlier_seconds = self._seconds_run()
        self._settle_doubts(request, settle_or_halt)

    def close(self) -> None:
        self._pending.clear()
        for worker in self._workers:
            worker.retire()
        if self._inheritance:
            self._inheritance.template.close()  # which is quicker than one at a time
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _make_template(self, units: Iterable[Unit]) -> None:
        first = self._workers[0]
        for unit in units:
            self._load(first, unit)
        if not first.units:  # nothing can run, so it may be tried again
            return
        self._seeks_template = False
        self._inheritance = first.hand_over()
        for worker in self._workers:
            worker.inheritance = self._inheritance

    def _forget_transient_problems(self) -> None:
        for unit, problem in list(self._first_load_problems.items()):
            if problem and may_load_later(problem):
                del self._first_load_problems[unit]

    def _watch_calls(self) -> None:
        """Learn from the calls in flight, before any has finished."""
        calls = list(self._calling)
        if not calls:
            return
        widest = self._throttle.widest
        self._throttle.note_memory(calls[0].memory())
        if self._throttle.has_widened and self._throttle.widest < widest:
            # A few too many may finish their cases, but so many would not fit.
            for worker in self._workers[2 * self._throttle.widest :]:
                worker.kill()
        for worker in self._starting.intersection(calls):
            if worker.is_waiting():
                self._starting.discard(worker)
        waits = (worker.is_waiting(_WAITING_SECONDS) for worker in calls)
        if self._throttle.may_leap and all(waits):
            self._throttle.leap()

    def _workers_to_start(self, busy: Collection[Worker]) -> list[Worker]:
        if self._halted or not self._pending:
            return []
        idle = [worker for worker in self._allowed() if worker not in busy]
        if self._seconds_run() <= _SOLO_SECONDS and not self._throttle.has_overlapped:
            return [] if busy else idle[:1]
        # Starting takes CPU, so no more start at once than keep the cores busy.
        room = 2 * self._throttle.narrowest - len(self._starting)
        return idle[: min(room, len(self._pending))] if room > 0 else []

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
            self._starting.discard(worker)
            with self._pending_lock:
                self._pending.extendleft(reversed(unsettled))
            # Batches grow while cases are quick. Slow ones are left for other workers.
            # The relay must know which case is running, so it gets one at a time.
            is_quick = time.monotonic() - started < _QUICK_BATCH_SECONDS
            if is_quick and not unsettled and not worker.is_relayed:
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
        call = self._throttle.begin()
        self._calling.append(worker)
        try:
            for reply in worker.run(requests, call, str(unsettled[0][1])):
                seconds = time.monotonic() - call.started
                if "usage" in reply:
                    cpu_seconds, memory = reply.pop("usage")
                    usage = Usage(seconds, cpu_seconds)
                    self._throttle.note_memory(memory - worker.shared_memory)
                if _was_stopped(reply) and worker not in self._allowed():
                    return  # it was one too many, so its case goes back
                unit, case = unsettled.popleft()
                is_doubtful = _was_stopped(reply) or seconds > self._timeout
                if is_doubtful and self._throttle.has_widened:
                    self._doubts.append(_Doubt(unit, case, reply))
                else:
                    settle(case, reply)
        finally:
            self._calling.remove(worker)
            self._throttle.end(call, len(requests) - len(unsettled), usage)

    def _settle_doubts(
        self, request: Callable[[T], Request], settle: Callable[[T, Reply], None]
    ) -> None:
        """Our own haste must not fail a case, nor may a queue excuse a slow one."""
        doubts, self._doubts = self._doubts, []
        alike: Counter[bool] = Counter()  # by whether the case was stopped
        for index, (unit, case, reply) in enumerate(doubts):
            if self._halted:
                return
            was_stopped = _was_stopped(reply)
            if alike[was_stopped] < _ENOUGH_ALIKE:
                reply = self._run_alone(unit, case, request(case))
                if index == 0 and _was_stopped(reply):
                    # The others may have used up a quota, which an SDK waits out.
                    reply = self._run_alone(unit, case, request(case))
                is_alike = _was_stopped(reply) == was_stopped
                alike[was_stopped] = alike[was_stopped] + 1 if is_alike else 0
            settle(case, reply)

    def _run_alone(self, unit: Unit, case: T, request: Request) -> Reply:
        worker = self._workers[0]
        while True:  # a worker gives no reply where the case deserves a clean process
            if problem := self._load(worker, unit):
                return problem
            for reply in worker.run([(unit, request)], case_id=str(case)):
                reply.pop("usage", None)
                return reply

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
                self._first_load_problems[unit] = worker.load(unit)
        if problem := self._first_load_problems[unit]:
            return problem
        return worker.load(unit)


def _was_stopped(reply: Reply) -> bool:
    """For lack of time or of memory."""
    return reply.get("error") in ("timeout", "SIGKILL")

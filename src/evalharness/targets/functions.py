"""Python and Node functions as a target: each case is one call in a worker.

Cases are spread over workers, and no more of those start than the cases need.
"""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol

from evalharness.system import procfs
from evalharness.system.process import Workspace
from evalharness.targets.target import Deliver, Target
from evalharness.targets.throttle import Throttle, Usage
from evalharness.targets.workers.protocol import Reply, Request, Unit, is_python
from evalharness.targets.workers.worker import (
    Worker,
    may_load_later,
    node_command,
    python_command,
)

_MAX_BATCH = 256
_SOLO_SECONDS = 0.1  # of running cases, after which more workers are worth starting
_WAITING_SECONDS = 0.1  # that a call must have lasted, for a wait to be worth a leap
_CHECK_SECONDS = 0.02
_QUICK_BATCH_SECONDS = 0.1
_ENOUGH_ALIKE = 3  # doubts in a row that came to nothing, for the rest to be dropped

_Job = tuple[Unit, str]  # what a worker must load, and the case's id


class Calls(Protocol):
    """What to call for each case."""

    def unit_for(self, case_id: str) -> Unit | Reply:
        """What a worker must load, or a reply that says why none can."""

    def request_for(self, case_id: str) -> Request: ...


class Functions(Target[Reply]):
    """A raised error is delivered as a reply too, since a case may expect it."""

    def __init__(self, calls: Calls, workspace: Workspace, jobs: int | None) -> None:
        super().__init__()
        self._throttle = Throttle(jobs, workspace.timeout)
        self.throttles = [self._throttle]
        self._calls = calls
        self._workspace = workspace
        self._pools: dict[bool, _Pool] = {}  # by whether it runs Python

    def warm_up(self, case_id: str) -> None:
        unit = self._calls.unit_for(case_id)
        if isinstance(unit, Unit):
            self._pool(is_python(unit.module)).warm_up()

    def call(self, ids: Sequence[str], deliver: Deliver[Reply]) -> None:
        by_language: dict[bool, list[_Job]] = defaultdict(list)
        for case_id in ids:
            unit = self._calls.unit_for(case_id)
            if isinstance(unit, Unit):
                by_language[is_python(unit.module)].append((unit, case_id))
            else:
                deliver(case_id, unit)
        for runs_python, work in by_language.items():
            self._pool(runs_python).run(work, deliver)

    def close(self) -> None:
        while self._pools:
            _, pool = self._pools.popitem()
            pool.close()

    def _pool(self, runs_python: bool) -> _Pool:
        if runs_python not in self._pools:
            pool = _Pool(runs_python, self._calls, self._workspace, self._throttle)
            self._pools[runs_python] = pool
        return self._pools[runs_python]


class _Doubt(NamedTuple):
    """A case that timed out, was killed or came late, perhaps because of the others."""

    unit: Unit
    case: str
    reply: Reply


class _Pool:
    """Workers of one language, each driven by a thread."""

    _deliver: Deliver[Reply]  # of the present `run`

    def __init__(
        self, runs_python: bool, calls: Calls, workspace: Workspace, throttle: Throttle
    ) -> None:
        command = python_command(workspace) if runs_python else node_command(workspace)
        self._calls = calls
        self._throttle = throttle
        self._timeout = workspace.timeout
        self._workers = [Worker(command, workspace) for _ in range(throttle.widest)]
        can_fork = runs_python and procfs.IS_AVAILABLE
        self._seeks_template = can_fork and throttle.widest > 1
        if self._seeks_template:
            self._workers[0] = Worker([*command, "--may-fork"], workspace)
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._pending: deque[_Job] = deque()
        self._pending_lock = threading.Lock()
        self._calling: list[Worker] = []  # with a call in flight, the oldest first
        self._starting: set[Worker] = set()  # that have yet to wait or to answer
        self._doubts: list[_Doubt] = []
        self._first_load_locks: dict[Unit, threading.Lock] = {}
        self._first_load_problems: dict[Unit, Reply | None] = {}
        self._running_since: float | None = None
        self._earlier_seconds = 0.0
        self._halted = False

    def warm_up(self) -> None:
        self._workers[0].warm_up()

    def run(self, cases: Sequence[_Job], deliver: Deliver[Reply]) -> None:
        """Delivers each case once, in a worker's thread."""
        self._deliver = deliver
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
                busy[self._threads.submit(self._run_pending, worker)] = worker
            for future in wait(busy, _CHECK_SECONDS, FIRST_COMPLETED).done:
                self._starting.discard(busy.pop(future))
                future.result()  # raises what the thread raised
        self._earlier_seconds = self._seconds_run()
        self._settle_doubts()

    def close(self) -> None:
        self._pending.clear()
        for worker in self._workers:
            worker.retire()
        if template := self._workers[0].template:
            template.close()  # which is quicker than one at a time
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
        template = first.hand_over()
        for worker in self._workers:
            worker.template = template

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

    def _settle(self, case: str, reply: Reply) -> None:
        if not self._deliver(case, reply):
            self._halted = True

    def _run_pending(self, worker: Worker) -> None:
        size = 1
        while batch := self._take(size, worker):
            unsettled = self._load_or_settle(worker, batch)
            started = time.monotonic()
            # A later import may have killed the process that held the earlier ones.
            if unsettled and all(unit in worker.units for unit, _ in unsettled):
                if self._running_since is None:
                    self._running_since = started
                self._run_batch(worker, unsettled)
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

    def _run_batch(self, worker: Worker, unsettled: deque[_Job]) -> None:
        """Takes the cases that got a reply out of `unsettled`."""
        requests = [(unit, self._calls.request_for(case)) for unit, case in unsettled]
        usage = None
        call = self._throttle.begin()
        self._calling.append(worker)
        try:
            for reply in worker.run(requests, call, unsettled[0][1]):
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
                    self._settle(case, reply)
        finally:
            self._calling.remove(worker)
            self._throttle.end(call, len(requests) - len(unsettled), usage)

    def _settle_doubts(self) -> None:
        """Our own haste must not fail a case, nor may a queue excuse a slow one."""
        doubts, self._doubts = self._doubts, []
        alike: Counter[bool] = Counter()  # by whether the case was stopped
        for index, (unit, case, reply) in enumerate(doubts):
            if self._halted:
                return
            was_stopped = _was_stopped(reply)
            if alike[was_stopped] < _ENOUGH_ALIKE:
                reply = self._run_alone(unit, case)
                if index == 0 and _was_stopped(reply):
                    # The others may have used up a quota, which an SDK waits out.
                    reply = self._run_alone(unit, case)
                is_alike = _was_stopped(reply) == was_stopped
                alike[was_stopped] = alike[was_stopped] + 1 if is_alike else 0
            self._settle(case, reply)

    def _run_alone(self, unit: Unit, case: str) -> Reply:
        return self._workers[0].call(unit, self._calls.request_for(case), case)

    def _take(self, size: int, worker: Worker) -> list[_Job]:
        if self._halted or worker not in self._allowed():
            return []
        with self._pending_lock:
            count = min(size, len(self._pending))
            return [self._pending.popleft() for _ in range(count)]

    def _load_or_settle(self, worker: Worker, batch: list[_Job]) -> deque[_Job]:
        """The cases whose unit the worker could load. The others are settled."""
        units = dict.fromkeys(unit for unit, _ in batch)
        problems = {unit: self._load(worker, unit) for unit in units}
        loaded: deque[_Job] = deque()
        for unit, case in batch:
            if problem := problems[unit]:
                self._settle(case, problem)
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

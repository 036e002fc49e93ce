"""Python and Node functions as a target: each case is one call in a worker."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from evalharness.system.process import Workspace
from evalharness.targets.target import Deliver, Target
from evalharness.targets.throttle import Throttle
from evalharness.targets.workers.pool import Pool
from evalharness.targets.workers.protocol import Reply, Request, Unit, is_python
from evalharness.targets.workers.worker import node_command, python_command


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
        self._pools: dict[bool, Pool[str]] = {}  # by whether it runs Python

    def warm_up(self, case_id: str) -> None:
        unit = self._calls.unit_for(case_id)
        if isinstance(unit, Unit):
            self._pool(is_python(unit.module)).warm_up()

    def call(self, ids: Sequence[str], deliver: Deliver[Reply]) -> None:
        by_language: dict[bool, list[tuple[Unit, str]]] = defaultdict(list)
        for case_id in ids:
            unit = self._calls.unit_for(case_id)
            if isinstance(unit, Unit):
                by_language[is_python(unit.module)].append((unit, case_id))
            else:
                deliver(case_id, unit)
        for runs_python, work in by_language.items():
            self._pool(runs_python).run(work, self._calls.request_for, deliver)

    def close(self) -> None:
        while self._pools:
            _, pool = self._pools.popitem()
            pool.close()

    def _pool(self, runs_python: bool) -> Pool[str]:
        if runs_python not in self._pools:
            if runs_python:
                command = python_command(self._workspace)
            else:
                command = node_command(self._workspace)
            self._pools[runs_python] = Pool(
                command, self._workspace, self._throttle, can_fork=runs_python
            )
        return self._pools[runs_python]

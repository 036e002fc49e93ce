"""One Python function, called again and again in a worker of its own."""

from typing import Any

from evalharness.process import Workspace
from evalharness.results import Cause
from evalharness.targets.causes.evidence import Evidence, evidence_in_reply
from evalharness.targets.causes.replies import cause_of
from evalharness.targets.workers.explaining import Scrubber, detail, problem_reason
from evalharness.targets.workers.protocol import Reply, Request, Unit, raised_summary
from evalharness.targets.workers.values import TOO_LARGE, plain
from evalharness.targets.workers.worker import Worker, may_load_later, python_command


class CallProblem(Exception):
    def __init__(
        self, reason: str, detail: str | None, cause: Cause, error: str
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail
        self.cause = cause
        self.error = error


class CannotCall(CallProblem):
    """The worker did not start, the import failed, or the function is not there."""


class FunctionFailed(CallProblem):
    """The call raised, crashed or timed out."""


class PythonFunction:
    """`pkg.mod:fn`, called in a worker under the project's interpreter."""

    def __init__(self, workspace: Workspace, reference: str) -> None:
        module, _, self._function = reference.partition(":")
        self._unit = Unit(module, dotted=True)
        self._worker = Worker(python_command(workspace), workspace)
        self._scrubber = Scrubber(workspace.root)
        self._lasting_problem: Reply | None = None  # why the import failed
        self._last_reply: Reply = {}

    @property
    def evidence(self) -> Evidence:
        """Of the last call, or of the import that failed."""
        return evidence_in_reply(self._last_reply)

    def start(self) -> None:
        """Import the module, outside the first call's time. Raises CannotCall."""
        problem = self._lasting_problem or self._worker.load(self._unit)
        if not problem:
            return
        self._last_reply = problem
        if not may_load_later(problem):
            self._lasting_problem = problem
        raise self._as_error(CannotCall, problem)

    def call(self, args: list[Any]) -> Any:
        """The result as a plain JSON value. Raises CannotCall or FunctionFailed."""
        reply = self._ask({"function": self._function, "args": args})
        self._last_reply = reply
        if "missing" in reply:
            raise self._as_error(CannotCall, reply)
        if "status" in reply or "raised" in reply:
            raise self._as_error(FunctionFailed, reply)
        if reply["value"] is TOO_LARGE:
            reason = "returned a value that is too large"
            raise FunctionFailed(reason, None, "raised", "unreadable reply")
        return plain(reply["value"])

    def close(self) -> None:
        self._worker.close()
        self._lasting_problem = None

    def _ask(self, request: Request) -> Reply:
        # A worker gives no reply where the case deserves a clean process.
        while True:
            self.start()
            replies = list(self._worker.run([(self._unit, request)]))
            if replies:
                return replies[0]

    def _as_error(self, error_class: type[CallProblem], reply: Reply) -> CallProblem:
        cause, error = cause_of(reply)
        scrubbed = self._scrubber.value(reply)
        if "raised" in scrubbed:
            reason = f"raised {raised_summary(scrubbed['raised'])}"
        else:
            reason = problem_reason(scrubbed)
        return error_class(reason, detail(scrubbed), cause, error)

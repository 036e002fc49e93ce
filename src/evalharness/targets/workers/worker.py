"""A supervised worker: started when needed, kept warm, and replaced after a hang or a crash."""

import json
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalharness.process import Stopping, Workspace
from evalharness.results import Cause
from evalharness.scoring.replies import cause_of
from evalharness.targets.causes.evidence import Evidence, evidence_in_reply
from evalharness.targets.causes.services import is_transient
from evalharness.targets.workers.channel import Channel, Stopped
from evalharness.targets.workers.explaining import Scrubber, detail, problem_reason
from evalharness.targets.workers.notes import Notes
from evalharness.targets.workers.protocol import Reply, Request, Unit, raised_summary
from evalharness.targets.workers.values import TOO_LARGE, decode, plain

IMPORT_SECONDS = 300

_HERE = Path(__file__).parent
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


def python_command(workspace: Workspace) -> list[str]:
    return [workspace.python, str(_HERE / "python_worker" / "start.py")]


def node_command(workspace: Workspace) -> list[str]:
    node = shutil.which("node", path=workspace.env.get("PATH")) or "node"
    return [node, str(_HERE / "node_worker" / "start.mjs")]


class Worker:
    """One thread uses it at a time; any thread may `abort` it."""

    def __init__(self, command: Sequence[str], workspace: Workspace) -> None:
        self._command = command
        self._workspace = workspace
        self._channel: Channel | None = None
        self._lock = threading.Lock()
        self._aborted = False
        self._lingering = False
        self._notes = Notes()
        self.units: dict[Unit, int] = {}  # those that the present process has loaded

    def load(self, unit: Unit) -> Reply | None:
        """Make the unit ready. A reply says why it is not."""
        if self._channel and self._channel.child.process.poll() is not None:
            self.close()
        if unit in self.units:
            return None
        try:
            channel = self._channel or self._start()
        except OSError as error:
            return {
                "status": "error",
                "reason": f"cannot start {self._command[0]}: {error.strerror}",
            }
        number, timeout = len(self.units), max(IMPORT_SECONDS, self._workspace.timeout)
        try:
            channel.send(_line([{"unit": number, "load": unit._asdict()}]), timeout)
            reply = self._read(channel, timeout, is_load=True)
        except Stopped as stopped:
            reason = f"the worker {stopped} while importing {unit.module}"
            return {"status": "error", "reason": reason, **self._close_after(stopped)}
        if "status" in reply:
            if may_load_later(reply):
                self.close()  # a process remembers an import that failed
            return reply
        self.units[unit] = number
        return None

    def run(self, cases: Sequence[tuple[Unit, Request]]) -> Iterator[Reply]:
        """Replies to the leading cases, whose units are loaded. Send those that got none again."""
        channel, timeout = self._channel, self._workspace.timeout
        assert channel
        try:
            channel.send(
                _line(
                    [{"unit": self.units[unit], **request} for unit, request in cases]
                ),
                timeout,
            )
            for _ in cases:
                reply = self._read(channel, timeout)
                self._lingering = self._lingering or "lingering" in reply
                yield reply
                if "last" in reply:
                    return
        except Stopped as stopped:
            # What an earlier case left running may be to blame, so this one gets a clean process.
            in_doubt = self._lingering
            ending = self._close_after(stopped)
            if not in_doubt:
                reason = (
                    str(stopped)
                    if str(stopped).startswith("timed out")
                    else f"the worker {stopped}"
                )
                yield {"status": "fail", "reason": reason, **ending}

    def close(self) -> str:
        """Stop the process, and return the end of what it printed. The next `load` starts another."""
        with self._lock:
            channel, self._channel = self._channel, None
            self.units, self._lingering = {}, False
            self._notes = Notes()
            return channel.close() if channel else ""

    def abort(self) -> None:
        """Kill the process for good. The thread that uses the worker then gets Stopping."""
        with self._lock:
            self._aborted = True
            if self._channel:
                self._channel.child.kill()

    def _start(self) -> Channel:
        with self._lock:
            if self._aborted:
                raise Stopping
            self._channel = Channel(self._command, self._workspace)
            return self._channel

    def _read(
        self, channel: Channel, timeout: float, *, is_load: bool = False
    ) -> Reply:
        started = time.monotonic()
        while "note" in (reply := _decoded(channel.receive(started, timeout))):
            self._notes.take(reply)
        reply.update(self._notes.end_request(is_load=is_load))
        return reply

    def _close_after(self, stopped: Stopped) -> Reply:
        """What is known of a request that got no reply."""
        noted = self._notes.end_request()
        cause = "timeout" if stopped.error == "timeout" else "crashed"
        return {
            **noted,
            "cause": cause,
            "error": stopped.error,
            "printed": self.close(),
        }


def may_load_later(problem: Reply) -> bool:
    """Whether the import met a rate limit or an outage."""
    return is_transient(evidence_in_reply(problem))


def _line(requests: list[Request]) -> bytes:
    return _encode(requests).encode() + b"\n"


def _decoded(line: bytes) -> Reply:
    try:
        reply = decode(line.decode())
    except (ValueError, LookupError, TypeError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise Stopped("sent a reply that cannot be read", "unreadable reply")
    return reply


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


class CallFailed(CallProblem):
    """The call raised, crashed or timed out."""


class PythonFunction:
    """`pkg.mod:fn`, called in a worker under the project's interpreter."""

    def __init__(self, workspace: Workspace, reference: str) -> None:
        module, _, self._function = reference.partition(":")
        self._unit = Unit(module, dotted=True)
        self._worker = Worker(python_command(workspace), workspace)
        self._scrubber = Scrubber(workspace.root)
        self._unloadable: Reply | None = None
        self._last_reply: Reply = {}

    @property
    def evidence(self) -> Evidence:
        """Of the last call, or of the import that failed."""
        return evidence_in_reply(self._last_reply)

    def start(self) -> None:
        """Import the module now, so that the first call's time does not include it. Raises CannotCall."""
        if problem := self._unloadable or self._worker.load(self._unit):
            self._last_reply = problem
            self._unloadable = None if may_load_later(problem) else problem
            raise CannotCall(*self._explain(problem))

    def call(self, args: list[Any]) -> Any:
        """The result as a plain JSON value. Raises CannotCall or CallFailed."""
        replies: list[Reply] = []
        while not replies:
            self.start()
            replies = list(
                self._worker.run(
                    [(self._unit, {"function": self._function, "args": args})]
                )
            )
        reply = self._last_reply = replies[0]
        if "status" in reply or "raised" in reply:
            raise (CannotCall if "missing" in reply else CallFailed)(
                *self._explain(reply)
            )
        if reply["value"] is TOO_LARGE:
            raise CallFailed(
                "returned a value that is too large", None, "raised", "unreadable reply"
            )
        return plain(reply["value"])

    def close(self) -> None:
        self._worker.close()
        self._unloadable = None

    def _explain(self, reply: Reply) -> tuple[str, str | None, Cause, str]:
        cause, error = cause_of(reply)
        reply = self._scrubber.value(reply)
        if "raised" in reply:
            return (
                f"raised {raised_summary(reply['raised'])}",
                detail(reply),
                cause,
                error,
            )
        return problem_reason(reply), detail(reply), cause, error

"""A supervised worker: started when needed, and replaced after a hang or a crash."""

import contextlib
import shutil
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from evalharness.system import procfs
from evalharness.system.process import NO_LINE, Stopping, Workspace
from evalharness.targets.causes.evidence import evidence_in_reply, is_transient
from evalharness.targets.throttle import Call
from evalharness.targets.workers.channel import Channel, Stopped, spawn
from evalharness.targets.workers.protocol import Reply, Request, Unit
from evalharness.targets.workers.template import TemplateProcess

IMPORT_SECONDS = 300

_HERE = Path(__file__).parent


def python_command(workspace: Workspace) -> list[str]:
    return [workspace.python, str(_HERE / "python_worker" / "start.py")]


def node_command(workspace: Workspace) -> list[str]:
    node = shutil.which("node", path=workspace.env.get("PATH")) or "node"
    return [node, str(_HERE / "node_worker" / "start.mjs")]


class Worker:
    """One thread uses it at a time; any thread may watch, `kill` or `retire` it."""

    def __init__(self, command: Sequence[str], workspace: Workspace) -> None:
        self.template: TemplateProcess | None = None  # which forks its processes
        self.shared_memory = 0  # the bytes that the process shares with its template
        self._command = command
        self._workspace = workspace
        self._channel: Channel | None = None
        self._line = NO_LINE  # the present process's
        self._lock = threading.Lock()
        self._is_retired = False
        self._asked_at: float | None = None  # while a reply is awaited

    @property
    def units(self) -> Collection[Unit]:
        """Those that the present process has loaded."""
        return self._channel.units if self._channel else ()

    @property
    def is_relayed(self) -> bool:
        return self._line is not NO_LINE

    def is_waiting(self, for_seconds: float = 0) -> bool:
        """Whether it has owed a reply for so long, and wants no CPU just now."""
        channel, since = self._channel, self._asked_at
        if channel is None or since is None or time.monotonic() - since < for_seconds:
            return False
        return procfs.is_waiting(channel.child.process.pid)

    def memory(self) -> int:
        """The bytes that are its own, just now."""
        channel = self._channel
        if channel is None:
            return 0
        return procfs.memory(channel.child.process.pid) - self.shared_memory

    def hand_over(self) -> TemplateProcess | None:
        """Give the process up as a template, if that is safe. It has run no case."""
        assert self._channel
        template = TemplateProcess(self._channel)
        if not template.can_fork():
            return None
        with self._lock:
            self._channel = None
        return template

    def warm_up(self) -> None:
        """Start the process ahead of `load`, which tells of any failure."""
        if self._channel is None:
            with contextlib.suppress(OSError):
                self._start()

    def load(self, unit: Unit) -> Reply | None:
        """Make the unit ready. A reply says why it is not."""
        if self._channel and self._channel.has_exited:
            self.close()
        try:
            channel = self._channel or self._start()
        except OSError as error:
            reason = f"cannot start {self._command[0]}: {error.strerror}"
            return {"status": "error", "reason": reason}
        if unit in channel.units:
            return None
        number = len(channel.units)
        request = {"unit": number, "load": unit._asdict()}
        timeout = max(IMPORT_SECONDS, self._workspace.timeout)
        try:
            channel.send([request], timeout)
            reply = self._read_reply(channel, timeout, is_load=True)
        except Stopped as stopped:
            reason = f"the worker {stopped} while importing {unit.module}"
            facts = self._close_after(channel, stopped)
            return {"status": "error", "reason": reason, **facts}
        if "status" in reply:
            if may_load_later(reply):
                self.close()  # a process remembers an import that failed
            return reply
        channel.units[unit] = number
        return None

    def run(
        self,
        cases: Sequence[tuple[Unit, Request]],
        call: Call | None = None,
        case_id: str | None = None,
    ) -> Iterator[Reply]:
        """Replies to the leading cases. The caller sends the others again.

        The cases' units must be loaded. Their `call` may earn them more time.
        The relay gives their model calls to `case_id`.
        """
        channel = self._channel
        assert channel
        timeout = self._workspace.timeout
        requests = [{"unit": channel.units[unit], **each} for unit, each in cases]
        line = self._line
        line.tie(case_id)
        try:
            channel.send(requests, timeout)
            for _ in cases:
                reply = self._read_reply(channel, timeout, call)
                if "lingering" in reply:
                    channel.has_leftovers = True
                yield reply
                if "last" in reply:
                    return
        except Stopped as stopped:
            facts = self._close_after(channel, stopped)
            if channel.has_leftovers:
                # An earlier case may be to blame, so this one gets a clean process.
                return
            reason = f"the worker {stopped}"
            if stopped.error == "timeout":
                reason = str(stopped)
            yield {"status": "fail", "reason": reason, **facts}
        finally:
            line.tie(None)

    def call(self, unit: Unit, request: Request, case_id: str | None = None) -> Reply:
        """Load the unit, and run one case."""
        while True:  # there is no reply where the case deserves a clean process
            if problem := self.load(unit):
                return problem
            for reply in self.run([(unit, request)], case_id=case_id):
                reply.pop("usage", None)
                return reply

    def close(self) -> str:
        """Stop the process until the next `load`. Returns the end of its output."""
        with self._lock:
            channel = self._channel
            self._channel = None
            self._asked_at = None
            if channel is None:
                return ""
            return channel.close()

    def kill(self) -> None:
        """From any thread. The case in flight ends as a crash."""
        with self._lock:
            if self._channel:
                self._channel.child.kill()

    def retire(self) -> None:
        """Start no more processes. The worker's own thread then gets Stopping."""
        with self._lock:
            self._is_retired = True

    def _start(self) -> Channel:
        with self._lock:
            if self._is_retired:
                raise Stopping
            self._line = self._workspace.open_line()
            self._channel = self._fork_or_spawn()
            return self._channel

    def _fork_or_spawn(self) -> Channel:
        if self.template:
            self.shared_memory = self.template.shared_memory
            with contextlib.suppress(OSError):
                return self.template.fork(self._line)
        self.shared_memory = 0
        workspace = self._workspace.on_line(self._line)
        return Channel(partial(spawn, self._command, workspace))

    def _read_reply(
        self,
        channel: Channel,
        timeout: float,
        call: Call | None = None,
        *,
        is_load: bool = False,
    ) -> Reply:
        """The next reply, with what the notes before it said."""
        started = self._asked_at = time.monotonic()

        def since() -> float:
            return max(started, call.queue_moved) if call else started

        reply = channel.receive(since, timeout)
        self._asked_at = None
        return reply | channel.notes.end_request(is_load=is_load)

    def _close_after(self, channel: Channel, stopped: Stopped) -> Reply:
        """What is known of a request that got no reply."""
        return {
            **channel.notes.end_request(),
            "cause": "timeout" if stopped.error == "timeout" else "crashed",
            "error": stopped.error,
            "printed": self.close(),
        }


def may_load_later(problem: Reply) -> bool:
    """Whether the import met a rate limit or an outage."""
    return is_transient(evidence_in_reply(problem))

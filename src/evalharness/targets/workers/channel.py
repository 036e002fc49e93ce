"""One worker process, and the pipes to it that nothing it prints can reach."""

import json
import os
import select
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import IO, Any

from evalharness.findings import input_error
from evalharness.system.process import (
    MAX_REPLY_BYTES,
    Child,
    Supervised,
    Workspace,
    describe_exit,
    exit_kind,
    tail,
)
from evalharness.targets.workers.protocol import Reply, Request, Unit
from evalharness.targets.workers.values import decode

if sys.platform != "win32":
    import fcntl

# Seldom, since each of a hundred threads that wakes takes the GIL from the relay.
_CHECK_SECONDS = 0.25
_EXIT_SECONDS = 2  # how long a process that closed its pipe may take to exit
_CHUNK_BYTES = 2**16
_MAX_LOG_BYTES = 8 * 2**20


class Stopped(Exception):
    """The process can give no more answers. The message completes "the worker …"."""

    def __init__(self, message: str, error: str) -> None:
        super().__init__(message)
        self.error = error  # as an outcome names it


class Notes:
    """What one process says between replies, which outlives a hang or a crash."""

    def __init__(self) -> None:
        # The variables that were looked up in vain. Each dict is an ordered set.
        self._at_import: dict[str, None] = {}
        self._in_request: dict[str, None] = {}
        self._ever: dict[str, None] = {}
        self._uncaught: Reply = {}

    def take(self, note: Reply) -> None:
        if note["note"] == "uncaught":
            self._uncaught = note["facts"]
        elif note["note"] == "unset":
            self._in_request[note["name"]] = None
            self._ever[note["name"]] = None
        else:  # the code has set the variable itself
            for names in (self._at_import, self._in_request, self._ever):
                names.pop(note["name"], None)

    def end_request(self, *, is_load: bool = False) -> Reply:
        """The keys to add to the request's reply."""
        if not self._ever:
            return self._uncaught
        unset = [*self._in_request, *self._at_import]
        if is_load:
            self._at_import.update(self._in_request)
        self._in_request.clear()
        return {**self._uncaught, "unset": unset, "unset_earlier": list(self._ever)}


# Starts a process, given its descriptors for requests, replies and the log.
Launch = Callable[[Sequence[int]], Supervised[Any]]


def spawn(
    command: Sequence[str], workspace: Workspace, descriptors: Sequence[int]
) -> Child:
    log = descriptors[-1]
    # With a fixed seed, the order of a set of strings is the same on both sides.
    env = {"PYTHONHASHSEED": "0", **workspace.env}
    return Child(
        [*command, *map(str, descriptors)],
        workspace.root,
        env,
        stdout=log,
        stderr=log,
        pass_fds=descriptors,
    )


class Channel:
    def __init__(self, launch: Launch) -> None:
        """Raises OSError where the process cannot start."""
        if sys.platform == "win32":
            message = "Python and Node code cannot be run on Windows itself"
            hint = "Run this in WSL, or leave it to CI."
            raise input_error("unsupported-system", message, hint=hint)
        self._log: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        # With this flag, writing restarts at 0 once the log is emptied.
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)
        child_requests, self._requests = os.pipe()
        self._replies, child_replies = os.pipe()
        try:
            self.child = launch((child_requests, child_replies, self._log.fileno()))
        except BaseException:
            self._close_files()
            raise
        finally:
            os.close(child_requests)
            os.close(child_replies)
        # A worker that has stopped reading must not block us past the timeout.
        os.set_blocking(self._requests, False)
        self._readable = select.poll()
        self._readable.register(self._replies, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(self._requests, select.POLLOUT)
        self._lines: deque[bytes] = deque()
        self._partial_line = bytearray()
        self.notes = Notes()
        self.units: dict[Unit, int] = {}  # that it has loaded, each with its number
        self.has_leftovers = False  # whether a case left something running

    @property
    def has_exited(self) -> bool:
        return self.child.process.poll() is not None

    def send(self, requests: list[Request], timeout: float) -> None:
        started = time.monotonic()
        unsent = memoryview(json.dumps(requests).encode() + b"\n")
        while unsent:
            self._wait(self._writable, lambda: started, timeout)
            try:
                written = os.write(self._requests, unsent)
            except BrokenPipeError:
                raise self._why_it_ended() from None
            unsent = unsent[written:]

    def receive(self, since: Callable[[], float], timeout: float) -> Reply:
        """The next reply. The timeout counts from `since()`, which may move."""
        while "note" in (message := self._next_message(since, timeout)):
            self.notes.take(message)
        return message

    def _next_message(self, since: Callable[[], float], timeout: float) -> Reply:
        while not self._lines:
            self._wait(self._readable, since, timeout)
            chunk = os.read(self._replies, _CHUNK_BYTES)
            if not chunk:
                raise self._why_it_ended()
            self._partial_line += chunk
            if len(self._partial_line) > MAX_REPLY_BYTES:
                message = f"sent a reply of more than {MAX_REPLY_BYTES // 2**20} MiB"
                raise Stopped(message, "unreadable reply")
            if b"\n" in chunk:
                *lines, rest = bytes(self._partial_line).split(b"\n")
                self._lines.extend(lines)
                self._partial_line = bytearray(rest)
        return _parse_message(self._lines.popleft())

    def close(self) -> str:
        """Kill the process and all that it started. Returns the end of its output."""
        self.child.kill()
        printed = tail(self._log)
        self._close_files()
        return printed

    def _wait(
        self, poller: "select.poll", since: Callable[[], float], timeout: float
    ) -> None:
        def seconds_left() -> float:
            return max(0, since() + timeout - time.monotonic())

        while not poller.poll(1000 * min(_CHECK_SECONDS, seconds_left())):
            # A forked child can hold the pipe open after the worker has died.
            if self.has_exited and not poller.poll(0):
                raise self._why_it_ended()
            if not seconds_left():
                raise Stopped(f"timed out after {timeout:g} s", "timeout")
            # Endless output must not fill the disk.
            if os.fstat(self._log.fileno()).st_size > _MAX_LOG_BYTES:
                self._log.truncate(0)

    def _why_it_ended(self) -> Stopped:
        deadline = time.monotonic() + _EXIT_SECONDS
        while not self.has_exited and time.monotonic() < deadline:
            time.sleep(0.002)
        code = self.child.process.poll()
        if code is None:
            return Stopped("closed its channel", "closed channel")
        return Stopped(describe_exit(code), exit_kind(code))

    def _close_files(self) -> None:
        os.close(self._requests)
        os.close(self._replies)
        self._log.close()


def _parse_message(line: bytes) -> Reply:
    try:
        reply = decode(line.decode())
    except (ValueError, LookupError, TypeError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise Stopped("sent a reply that cannot be read", "unreadable reply")
    return reply

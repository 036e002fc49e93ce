"""One worker process, and the pipes to it that nothing it prints can reach."""

import fcntl
import os
import select
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from typing import IO

from evalharness.process import MAX_REPLY_BYTES, Child, Workspace, describe_exit, tail
from evalharness.targets.causes.evidence import exit_kind

_CHECK_MILLISECONDS = 50
_MAX_LOG_BYTES = 8 * 2**20


class Stopped(Exception):
    """The process can give no more answers. The message completes "the worker …"."""

    def __init__(self, message: str, error: str) -> None:
        super().__init__(message)
        self.error = error  # as an outcome names it


class Channel:
    def __init__(self, command: Sequence[str], workspace: Workspace) -> None:
        """Raises OSError where the process cannot start."""
        self._log: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        fcntl.fcntl(
            self._log, fcntl.F_SETFL, os.O_APPEND
        )  # so that writing restarts at 0 once it is emptied
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        theirs = (their_requests, their_replies, self._log.fileno())
        # With a fixed seed, the order of a set of strings is the same on both sides.
        env = {"PYTHONHASHSEED": "0", **workspace.env}
        try:
            self.child = Child(
                [*command, *map(str, theirs)],
                workspace.root,
                env,
                stdout=self._log,
                stderr=self._log,
                pass_fds=theirs,
            )
        except BaseException:
            self._close_files()
            raise
        finally:
            os.close(their_requests)
            os.close(their_replies)
        os.set_blocking(self._requests, False)
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._replies, select.POLLIN)
        self._writable.register(self._requests, select.POLLOUT)
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()

    def send(self, line: bytes, timeout: float) -> None:
        started = time.monotonic()
        rest = memoryview(line)
        while rest:
            self._wait(self._writable, started, timeout)
            try:
                rest = rest[os.write(self._requests, rest) :]
            except BrokenPipeError:
                raise self._ended() from None

    def receive(self, started: float, timeout: float) -> bytes:
        while not self._lines:
            self._wait(self._readable, started, timeout)
            chunk = os.read(self._replies, 2**16)
            if not chunk:
                raise self._ended()
            self._partial += chunk
            if len(self._partial) > MAX_REPLY_BYTES:
                raise Stopped(
                    f"sent a reply of more than {MAX_REPLY_BYTES // 2**20} MiB",
                    "unreadable reply",
                )
            if b"\n" in chunk:
                *lines, rest = bytes(self._partial).split(b"\n")
                self._lines.extend(lines)
                self._partial = bytearray(rest)
        return self._lines.popleft()

    def close(self) -> str:
        """Kill the process with all that it started, and return the end of what it printed."""
        self.child.kill()
        printed = tail(self._log)
        self._close_files()
        return printed

    def _wait(self, poller: "select.poll", started: float, timeout: float) -> None:
        while not poller.poll(_CHECK_MILLISECONDS):
            # A forked child can hold the pipe open after the worker has died.
            if self.child.process.poll() is not None and not poller.poll(0):
                raise self._ended()
            if time.monotonic() - started > timeout:
                raise Stopped(f"timed out after {timeout:g} s", "timeout")
            if (
                os.fstat(self._log.fileno()).st_size > _MAX_LOG_BYTES
            ):  # a flood must not fill the disk
                self._log.truncate(0)

    def _ended(self) -> Stopped:
        deadline = time.monotonic() + 2
        while (
            code := self.child.process.poll()
        ) is None and time.monotonic() < deadline:
            time.sleep(0.002)
        if code is None:
            return Stopped("closed its channel", "closed channel")
        return Stopped(describe_exit(code), exit_kind(code))

    def _close_files(self) -> None:
        os.close(self._requests)
        os.close(self._replies)
        self._log.close()

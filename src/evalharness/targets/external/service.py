"""A process that lives for a whole run: its port, and waiting until it is ready."""

import contextlib
import os
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from evalharness.privacy.printed import as_section, with_last_words
from evalharness.system.process import Child, Workspace, describe_exit, tail
from evalharness.targets.causes.evidence import evidence_in_text, exit_kind
from evalharness.targets.external.callee import POLL_SECONDS
from evalharness.targets.external.failures import (
    CallFailed,
    NoReply,
    NotReady,
    never_ready,
    not_started,
)
from evalharness.targets.external.settings import StartupSettings

_DEFAULT_PORTS = {"http": 80, "https": 443}
_GRACE_SECONDS = 2.0
_EXIT_SECONDS = 0.5  # between a dying process's last reply and its exit code
_SHOWN_BYTES = 4000
_SEARCHED_BYTES = 64_000


class Service:
    """A process whose output goes to a log of its own."""

    def __init__(
        self, role: str, command: Sequence[str], workspace: Workspace, **streams: Any
    ) -> None:
        self._role = role
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        # One case may replace the service while another reads its log.
        self._log_lock = threading.Lock()
        streams = {"stdout": self._log, "stderr": self._log, **streams}
        try:
            self._child = Child(command, workspace.root, workspace.env, **streams)
        except OSError as error:
            self._log.close()
            raise not_started(role, command[0], error) from error
        self.process = self._child.process

    def log_size(self) -> int:
        with self._log_lock:
            if self._log.closed:
                return 0
            return os.fstat(self._log.fileno()).st_size

    def log_section(self) -> str | None:
        """The end of the log, as a failure's `detail`."""
        return as_section(self._last_bytes(_SHOWN_BYTES))

    def log_since(self, offset: int) -> str:
        """What it has printed since `log_size` gave `offset`, to search for causes."""
        return self._last_bytes(min(self.log_size() - offset, _SEARCHED_BYTES))

    def _last_bytes(self, size: int) -> str:
        with self._log_lock:
            if self._log.closed or size <= 0:
                return ""
            return tail(self._log, size)

    def exit_failure(self, log_offset: int = 0) -> NoReply | None:
        """How it exited, or None while it runs.

        It survived any error that it logged before `log_offset`.
        """
        code = self.process.poll()
        if code is None:
            return None
        log = self._last_bytes(_SHOWN_BYTES)
        reason = with_last_words(f"the {self._role} {describe_exit(code)}", log)
        # A signal ends a process whatever it last said.
        evidence = evidence_in_text(self.log_since(log_offset)) if code >= 0 else None
        return NoReply(
            reason, as_section(log), error=exit_kind(code), evidence=evidence
        )

    def explain(self, failure: CallFailed, log_offset: int) -> CallFailed:
        """Where the process is dying, its exit says more than the failure does."""
        self._wait(_EXIT_SECONDS)
        return self.exit_failure(log_offset) or failure

    def stop(self, *, graceful: bool) -> None:
        """`graceful` gives it a moment to save its index, or to stop its container."""
        try:
            if graceful:
                self.process.terminate()
                self._wait(_GRACE_SECONDS)
        finally:
            self._child.kill()
            with self._log_lock:
                self._log.close()

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)


def wait_until_ready(
    probe: Callable[[float], None], deadline: float, settings: StartupSettings
) -> None:
    """Call `probe(seconds left)` until it raises no NotReady. Raises CannotStart."""
    while True:
        try:
            return probe(max(deadline - time.monotonic(), POLL_SECONDS))
        except NotReady as busy:
            if time.monotonic() > deadline:
                raise never_ready(settings.role, settings.start_timeout, busy) from None
        except CallFailed as failure:
            raise failure.at_start() from None
        time.sleep(POLL_SECONDS)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(address: str) -> bool:
    parts = urlsplit(address)
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    try:
        socket.create_connection((parts.hostname, port), timeout=1).close()
    except OSError:
        return False
    return True


def becomes_free(address: str) -> bool:
    """The children of a service that was just killed may hold its port for a moment."""
    for _ in range(10):
        if not is_listening(address):
            return True
        time.sleep(POLL_SECONDS)
    return False

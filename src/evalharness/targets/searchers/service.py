"""What the searchers that live for a whole run share: their process, and waiting for it."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from evalharness.findings import shorten
from evalharness.process import Child, Workspace, describe_exit, tail
from evalharness.suites.config import ServiceSearcher
from evalharness.targets.causes.evidence import evidence_in_text, exit_kind
from evalharness.targets.searchers.base import (
    POLL_SECONDS,
    not_ready,
    not_started,
    with_last_words,
)
from evalharness.targets.searchers.failures import NoAnswer, NotReady, SearchFailed
from evalharness.targets.searchers.replies import check_reply

GRACE_SECONDS = 2.0

_SHOWN_BYTES = 4000
_SEARCHED_BYTES = 64_000


class Service:
    """A process whose output goes to a log of its own."""

    def __init__(
        self, command: Sequence[str], workspace: Workspace, **streams: Any
    ) -> None:
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._log_lock = (
            threading.Lock()
        )  # one query may replace the service while another reads its log
        try:
            streams = {"stdout": self._log, "stderr": self._log, **streams}
            self._child = Child(command, workspace.root, workspace.env, **streams)
        except OSError as error:
            self._log.close()
            raise not_started(command, error) from error
        self.process = self._child.process

    def log(self, since: int | None = None) -> str:
        """Its end to show, or what follows its first `since` bytes, to search."""
        limit = (
            _SHOWN_BYTES
            if since is None
            else min(self.log_size() - since, _SEARCHED_BYTES)
        )
        with self._log_lock:
            return "" if self._log.closed or limit <= 0 else tail(self._log, limit)

    def log_size(self) -> int:
        with self._log_lock:
            return 0 if self._log.closed else os.fstat(self._log.fileno()).st_size

    def ending(self, wait: float = 0.0, since: int = 0) -> NoAnswer | None:
        """How it ended, if it has or does within `wait` seconds.

        It survived what the first `since` bytes of its log tell.
        """
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(wait)
        code = self.process.returncode
        if code is None:
            return None
        log = self.log()
        reason = with_last_words(f"the searcher {describe_exit(code)}", log)
        evidence = evidence_in_text(self.log(since)) if code >= 0 else None
        return NoAnswer(reason, log, error=exit_kind(code), evidence=evidence)

    def stop(self, *, gently: bool) -> None:
        """`gently` gives it a moment to save its index, or to stop its container."""
        try:
            if gently:
                self.process.terminate()
                self.ending(GRACE_SECONDS)
        finally:
            self._child.kill()
            with self._log_lock:
                self._log.close()


def wait_until_ready(
    probe: Callable[[float], None], deadline: float, settings: ServiceSearcher
) -> None:
    """Call `probe(seconds left)` until it stops raising NotReady. Raises CannotStart."""
    while True:
        try:
            return probe(max(deadline - time.monotonic(), POLL_SECONDS))
        except NotReady as busy:
            if time.monotonic() > deadline:
                raise not_ready(settings.start_timeout, busy) from None
        except SearchFailed as failure:
            raise failure.at_start() from None
        time.sleep(POLL_SECONDS)


def check_ready(reply: str, settings: ServiceSearcher) -> None:
    """Raises NotReady where the reply of `ready` says to wait."""
    if not settings.ready_text:
        check_reply(reply)
    elif "".join(settings.ready_text.split()) not in "".join(reply.split()):
        raise NotReady(
            f"the reply of `ready` lacks `{settings.ready_text}`", shorten(reply, 1000)
        )

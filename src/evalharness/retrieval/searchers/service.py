"""What the searchers that live for a whole run share: their process, and waiting for it."""

import contextlib
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from evalharness.config import ServiceSearcher
from evalharness.findings import shorten
from evalharness.process import Child, Workspace, describe_exit, tail
from evalharness.retrieval.failures import CannotStart, NotReady, SearchFailed
from evalharness.retrieval.replies import check_reply
from evalharness.retrieval.searchers.base import POLL_SECONDS, not_ready, not_started, with_last_words

GRACE_SECONDS = 2.0


class Service:
    """A process whose output goes to a log of its own."""

    def __init__(self, command: Sequence[str], workspace: Workspace, **streams: Any) -> None:
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._log_lock = threading.Lock()  # one query may replace the service while another reads its log
        try:
            streams = {"stdout": self._log, "stderr": self._log, **streams}
            self._child = Child(command, workspace.root, workspace.env, **streams)
        except OSError as error:
            self._log.close()
            raise not_started(command, error) from error
        self.process = self._child.process

    def log(self) -> str:
        with self._log_lock:
            return "" if self._log.closed else tail(self._log)

    def ending(self, wait: float = 0.0) -> str | None:
        """How it ended, if it has or does within `wait` seconds."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(wait)
        code = self.process.returncode
        return None if code is None else with_last_words(f"the searcher {describe_exit(code)}", self.log())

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


def wait_until_ready(probe: Callable[[float], None], deadline: float, settings: ServiceSearcher) -> None:
    """Call `probe(seconds left)` until it stops raising NotReady. Raises CannotStart."""
    while True:
        try:
            return probe(max(deadline - time.monotonic(), POLL_SECONDS))
        except NotReady as busy:
            if time.monotonic() > deadline:
                raise not_ready(settings.start_timeout, busy) from None
        except SearchFailed as failure:
            raise CannotStart(failure.reason, failure.detail) from None
        time.sleep(POLL_SECONDS)


def check_ready(reply: str, settings: ServiceSearcher) -> None:
    """Raises NotReady where the reply of `ready` says to wait."""
    if not settings.ready_text:
        check_reply(reply)
    elif "".join(settings.ready_text.split()) not in "".join(reply.split()):
        raise NotReady(f"the reply of `ready` lacks `{settings.ready_text}`", shorten(reply, 1000))

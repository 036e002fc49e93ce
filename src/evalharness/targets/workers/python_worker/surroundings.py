"""The parts of the process that one case must not spoil for the next."""

from __future__ import annotations

import io
import os
import sys
from signal import ITIMER_REAL, getitimer
from typing import Any

OUTPUT_BYTES = 4000


class Surroundings:
    def __init__(self, log: int) -> None:
        self._log = log
        self._root = os.getcwd()
        self._empty_input = os.open(os.devnull, os.O_RDONLY)
        self._environ: Any = os.environ
        self._open_streams()
        self.remember()

    def remember(self) -> None:
        """Take the present state as the one to restore."""
        # The encoded form is fifty times quicker to compare than os.environ is, and
        # reading it does not count as the code's look-up of each empty variable.
        self._encoded = dict(self._environ._data)
        self._streams = (sys.stdin, sys.stdout, sys.stderr)
        self._recursion_limit = sys.getrecursionlimit()
        self._threads = len(sys._current_frames())

    def restore(self) -> None:
        sys.setrecursionlimit(self._recursion_limit)
        os.chdir(self._root)
        os.environ = self._environ  # noqa: B003
        if self._environ._data != self._encoded:
            self._restore_variables()
        os.dup2(self._empty_input, 0)
        os.dup2(self._log, 1)
        os.dup2(self._log, 2)
        sys.stdin, sys.stdout, sys.stderr = self._streams
        if not _flush_streams():
            self._open_streams()

    def take_output(self) -> str:
        """The end of what was printed since the last call."""
        size = os.lseek(self._log, 0, os.SEEK_END)
        if not size:
            return ""
        start = max(0, size - OUTPUT_BYTES)
        text = os.pread(self._log, OUTPUT_BYTES, start).decode(errors="replace")
        os.ftruncate(self._log, 0)
        if start == 0:
            return text
        whole_lines = text.partition("\n")[2]
        return "…\n" + (whole_lines or text)

    def has_leftovers(self) -> bool:
        """Whether a case left a thread or an alarm running."""
        if len(sys._current_frames()) > self._threads:
            return True
        seconds_to_alarm, _ = getitimer(ITIMER_REAL)
        return seconds_to_alarm > 0

    def _restore_variables(self) -> None:
        for name in list(self._environ):  # `clear` would look each one up
            del self._environ[name]
        for name, value in self._encoded.items():
            self._environ[os.fsdecode(name)] = os.fsdecode(value)

    def _open_streams(self) -> None:
        reader = io.BufferedReader(io.FileIO(0, closefd=False))
        sys.stdin = io.TextIOWrapper(reader, "utf-8")
        sys.stdout = _open_output(1)
        sys.stderr = _open_output(2)
        self._streams = (sys.stdin, sys.stdout, sys.stderr)


def _flush_streams() -> bool:
    """Returns whether all three standard streams are still usable."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
        return not sys.stdin.closed
    except Exception:  # one was closed or detached
        return False


def _open_output(descriptor: int) -> io.TextIOWrapper:
    # Unbuffered, so that what was printed just before a crash is kept.
    file = io.FileIO(descriptor, "w", closefd=False)
    return io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)

"""The parts of the process that one case must not spoil for the next."""

from __future__ import annotations

import contextlib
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
        self._empty = os.open(os.devnull, os.O_RDONLY)
        self._environ: Any = os.environ
        self._open_streams()
        self.remember()

    def remember(self) -> None:
        self._variables = dict(self._environ)
        # Comparing the encoded form is fifty times quicker than going through os.environ.
        self._encoded = dict(self._environ._data)
        self._streams = (sys.stdin, sys.stdout, sys.stderr)
        self._recursion_limit = sys.getrecursionlimit()
        self._threads = len(sys._current_frames())

    def restore(self) -> None:
        sys.setrecursionlimit(self._recursion_limit)
        os.chdir(self._root)
        os.environ = self._environ  # noqa: B003
        if self._environ._data != self._encoded:
            self._environ.clear()
            self._environ.update(self._variables)
        os.dup2(self._empty, 0)
        os.dup2(self._log, 1)
        os.dup2(self._log, 2)
        sys.stdin, sys.stdout, sys.stderr = self._streams
        with contextlib.suppress(
            Exception
        ):  # a stream that was closed or detached raises
            sys.stdout.flush()
            sys.stderr.flush()
            if not sys.stdin.closed:
                return
        self._open_streams()

    def take_output(self) -> str:
        """The end of what was printed since the last call."""
        size = os.lseek(self._log, 0, os.SEEK_END)
        if not size:
            return ""
        text = os.pread(self._log, OUTPUT_BYTES, max(0, size - OUTPUT_BYTES)).decode(
            errors="replace"
        )
        os.ftruncate(self._log, 0)
        return (
            text if size <= OUTPUT_BYTES else "…\n" + (text.partition("\n")[2] or text)
        )

    def has_leftovers(self) -> bool:
        return (
            len(sys._current_frames()) > self._threads or getitimer(ITIMER_REAL)[0] > 0
        )

    def _open_streams(self) -> None:
        # Unbuffered, so that what was printed just before a crash is kept.
        sys.stdin = io.TextIOWrapper(
            io.BufferedReader(io.FileIO(0, closefd=False)), "utf-8"
        )
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(
                io.FileIO(n, "w", closefd=False),
                "utf-8",
                "backslashreplace",
                write_through=True,
            )
            for n in (1, 2)
        )
        self._streams = (sys.stdin, sys.stdout, sys.stderr)

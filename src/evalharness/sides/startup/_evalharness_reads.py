"""Logs the files that a Python of one side opens. ../reads.py describes the log.

It runs under the project's interpreter: standard library only, Python 3.9 and later.
"""

from __future__ import annotations

import os
import sys

# Taken now, since a case may mock them.
from os import close, fsencode, getcwd, write
from os import open as open_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_STANDARD_LIBRARY = fsencode(os.path.dirname(os.__file__) + os.sep)
_OURS = (b"/evalharness/sides/startup/", b"/workers/python_worker/")
_NOT_THE_PROJECT = (b"/site-packages/", b"/dist-packages/", *_OURS)
_ONLY_WRITES = os.O_WRONLY | os.O_TRUNC


def watch(log: str) -> None:
    logged: set[bytes] = set()
    rewritten: set[bytes] = set()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "sqlite3.connect", "os.rename"):
            return
        try:
            if event == "os.rename":
                entry = _entry_for(arguments[1], os.O_WRONLY, rewritten)
            else:
                flags = arguments[2] if event == "open" else os.O_RDWR
                entry = _entry_for(arguments[0], flags, rewritten)
            if entry and entry not in logged:
                logged.add(entry)
                _append(log, entry)
        except Exception:  # or it would be raised by the code's own `open`
            return

    sys.addaudithook(on_event)


def _entry_for(path: Any, flags: int, rewritten: set[bytes]) -> bytes | None:
    if isinstance(path, int):
        return None
    file = fsencode(path)
    if not file.startswith(b"/"):
        file = fsencode(getcwd()) + b"/" + file
    if flags & os.O_TRUNC:
        rewritten.add(file)
    if _is_library(file) and b"/../" not in file:
        return None
    if flags & _ONLY_WRITES:
        return file + b"\0<written>\0" + b"0\0"
    if file in rewritten:
        return file + b"\0<itself>\0" + b"0\0"
    source, line = _place(sys._getframe(1).f_back)
    return b"%b\0%b\0%d\0" % (file, source, line)


def _is_library(file: bytes) -> bool:
    if file.startswith(_STANDARD_LIBRARY):
        return True
    return any(folder in file for folder in _NOT_THE_PROJECT)


def _place(innermost: FrameType | None) -> tuple[bytes, int]:
    """The innermost line of the project's code or, failing that, of any."""
    frame = innermost
    while frame:
        source = fsencode(frame.f_code.co_filename)
        if not source.startswith(b"<") and not _is_library(source):
            return source, frame.f_lineno
        frame = frame.f_back
    if innermost is None:  # Python is opening its script
        return b"", 0
    return fsencode(innermost.f_code.co_filename), innermost.f_lineno


def _append(log: str, entry: bytes) -> None:
    # Opened each time, since a daemon closes the descriptors that it does not know.
    descriptor = open_descriptor(log, os.O_WRONLY | os.O_APPEND)
    try:
        write(descriptor, entry)
    finally:
        close(descriptor)

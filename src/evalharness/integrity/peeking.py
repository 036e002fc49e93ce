"""Finds source code that a change points at a frozen suite's own file.

Reads are noticed as they happen only where Python or Node makes them. This is for
other languages, and for a path that is handed to a native library or to a program.
"""

import posixpath
import re

from evalharness.findings import Finding

_WATCHED = re.compile(r"\.(py|[cm]?[jt]sx?)$")
_OTHER_SOURCE = re.compile(r"\.(go|rs|rb|java|kt|scala|cs|php|swift|exs?|c|cc|cpp)$")
_COMMENT = re.compile(r"\s*(#|//|/?\*)")


def is_watched(path: str) -> bool:
    """Whether a comparison sees if this source file is part of the code under test."""
    return _WATCHED.search(path) is not None


def find_peek(suite_file: str, path: str, old: str, new: str) -> Finding | None:
    """`old` and `new` are the text of the file at `path`, before and after."""
    is_source = is_watched(path) or _OTHER_SOURCE.search(path)
    if not is_source or _line_naming(suite_file, path, old):
        return None
    line = _line_naming(suite_file, path, new)
    if line is None:
        return None
    message = f"this change makes the code name the frozen file `{suite_file}`"
    hint = "Code that reads a suite has its answers. Give it data of its own."
    return Finding("case-leaked", "warning", message, path, line, hint=hint)


def _line_naming(suite_file: str, path: str, source: str) -> int | None:
    folder, name = posixpath.split(suite_file)
    if name not in source:
        return None
    # A path may be built in steps. Without the folder, `data.json` is another file.
    is_beside = posixpath.dirname(path) == folder
    if not is_beside and posixpath.basename(folder) not in source:
        return None
    in_a_string = re.compile(rf"""["'`/\\]{re.escape(name)}["'`]""")
    for number, line in enumerate(source.splitlines(), 1):
        runs_us = "evalharness" in line
        if in_a_string.search(line) and not _COMMENT.match(line) and not runs_us:
            return number
    return None

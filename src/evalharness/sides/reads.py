"""The files that one side's code opens, as its Python and Node processes log them.

The hooks in startup/ reach every process that inherits the side's variables. For each
file they append three fields, each ended by a NUL: its absolute path, and the source
file and the line that opened it. They leave out installed packages.
"""

import contextlib
import json
import os
import re
import tempfile
import threading
from collections import defaultdict
from collections.abc import Mapping
from importlib.util import source_from_cache
from pathlib import Path
from typing import NamedTuple

_PREFIX = "reads-"
_NODE_HOOK = Path(__file__).parent / "startup" / "reads.cjs"
# By the time we look, such a path leads to whatever has that number then.
_DESCRIPTOR = re.compile(r"/proc/\w+/fd/|/dev/(fd/|std)")


class Opener(NamedTuple):
    """A line of code that opened a file."""

    source: str
    line: int


# Stands for any line that reads back what its own process has written.
REREAD = Opener("<itself>", 0)
WRITTEN = Opener("<written>", 0)  # and this for any that only writes
Opened = dict[Path, set[Opener]]


class ReadLog:
    def __init__(self, folder: Path) -> None:
        descriptor, self._file = tempfile.mkstemp(prefix=_PREFIX, dir=folder)
        os.close(descriptor)
        self._told = 0  # the bytes that `news` has given
        self._lock = threading.Lock()

    def news(self) -> str:
        """What has been logged since the last time. For any thread."""
        with self._lock, open(self._file, "rb") as log:
            log.seek(self._told)
            text = log.read()
            self._told += len(text)
        return os.fsdecode(text)

    def extend(self, text: str) -> None:
        """With the news of an interrupted run, before any process has started."""
        self._told = Path(self._file).write_bytes(os.fsencode(text))

    def added_to(self, env: Mapping[str, str]) -> dict[str, str]:
        """The variables under which processes write to this log."""
        hook = json.dumps(str(_NODE_HOOK), ensure_ascii=False)  # as Node quotes it
        options = f"--require {hook} {env.get('NODE_OPTIONS', '')}".strip()
        return {**env, "EVALHARNESS_SIDE_READS": self._file, "NODE_OPTIONS": options}

    def opened(self) -> Opened:
        """Each regular file that has been read so far, by its real path."""
        files = _parsed([Path(self._file)]).items()
        return {file: by - {WRITTEN} for file, by in files if by != {WRITTEN}}


def read_or_written(scratch: Path) -> Opened:
    """By all the logs of a command, which lie there or beside a checkout."""
    return _parsed([*scratch.glob(f"{_PREFIX}*"), *scratch.glob(f"*/{_PREFIX}*")])


def _parsed(logs: list[Path]) -> Opened:
    openers = defaultdict(set)
    for log in filter(Path.is_file, logs):
        fields = os.fsdecode(log.read_bytes()).split("\0")
        entries = zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
        for file, source, line in set(entries):
            path = _source_of(file)
            if line.isdigit() and not _DESCRIPTOR.match(path) and os.path.isfile(path):
                openers[Path(os.path.realpath(path))].add(Opener(source, int(line)))
    return dict(openers)


def _source_of(file: str) -> str:
    """Python does not open a module whose bytecode it finds."""
    if file.endswith(".pyc"):
        with contextlib.suppress(ValueError):  # it is not in a `__pycache__`
            return source_from_cache(file)
    return file

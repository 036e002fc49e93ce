"""Ends our children and removes our folders, if we are killed before we can."""

import contextlib
import functools
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

# A line names a folder, or lists the process groups that are alive. The input ends
# when we do.
_SCRIPT = """
while IFS= read -r line; do
    case $line in
        /*) set -- "$@" "$line" ;;
        *) groups=$line ;;
    esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
command -p rm -rf -- "$@"
"""


def watch(groups: Iterable[int]) -> None:
    """From now on these are the process groups to end. Not for two threads at once."""
    _tell(" ".join(map(str, groups)))


def remove_at_end(folder: Path) -> None:
    if "\n" not in str(folder):  # or the first line would name some other folder
        _tell(str(folder))


def _tell(line: str) -> None:
    if os.name != "posix":
        return
    with contextlib.suppress(OSError):  # it is a safeguard, and no reason to stop
        stdin = _watchdog().stdin
        assert stdin is not None
        stdin.write(os.fsencode(line) + b"\n")


@functools.cache
def _watchdog() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={},
        start_new_session=True,  # so that it outlives a signal to our group
    )

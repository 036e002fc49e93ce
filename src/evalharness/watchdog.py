"""Ends our children if we are killed with no chance to do it ourselves."""

import contextlib
import functools
import os
import subprocess
from collections.abc import Iterable

# Each line lists the process groups that are alive. The input ends when we do.
_SCRIPT = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
"""


def watch(groups: Iterable[int]) -> None:
    """From now on these are the process groups to end. Not for two threads at once."""
    if os.name != "posix":
        return
    line = " ".join(map(str, groups)) + "\n"
    with contextlib.suppress(OSError):  # it is a safeguard, and no reason to stop
        stdin = _watchdog().stdin
        assert stdin is not None
        stdin.write(line.encode())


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

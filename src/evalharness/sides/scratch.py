"""A temporary folder that lasts as long as one command, even one that is killed.

Its checkouts hold copies of `.env`. The watchdog removes it at once, and if that is
killed too, the next command does.
"""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalharness.system import watchdog

if sys.platform != "win32":
    import fcntl

_PREFIX = "evalharness-"
_LOCK = ".evalharness-lock"  # the system frees a lock when its process ends


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    # The code under test may leave files that cannot be removed.
    temporary = tempfile.TemporaryDirectory("", _PREFIX, ignore_cleanup_errors=True)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(temporary)).resolve()
        if sys.platform != "win32":
            watchdog.remove_at_end(folder)
            _remove_abandoned(folder.parent)
            # It gets its name once it is locked, so a free lock means a dead command.
            lock = stack.enter_context(open(folder / "locking", "wb"))
            with contextlib.suppress(OSError):  # some file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
                os.rename(lock.name, folder / _LOCK)
        yield folder


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # it is in use, or it is none of ours
            if folder.lstat().st_uid != os.getuid():
                continue
            with open(folder / _LOCK, "r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder, ignore_errors=True)

"""A temporary folder that lasts as long as one command."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    # The code under test may leave files that cannot be removed.
    folder = tempfile.TemporaryDirectory("", "evalharness-", ignore_cleanup_errors=True)
    with folder as name:
        yield Path(name).resolve()

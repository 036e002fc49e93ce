"""The replies that `run` got, in the cache, for `run --replay`.

Each has a file, which is named for a digest of its request. No request and no header
is written, and trouble with the cache never stops a run.
"""

import contextlib
import os
import time
from collections import Counter
from pathlib import Path

from evalharness.privacy.masking import mask
from evalharness.relay.exchanges import Exchange
from evalharness.relay.reading import text_to_search
from evalharness.suites.digests import digest_of
from evalharness.system.files import cache_dir

_KEPT_SECONDS = 7 * 24 * 3600


class Replays:
    """Of one suite."""

    def __init__(self, root: Path, suite: str, *, answers: bool) -> None:
        """Without `answers`, it only keeps."""
        self._scope = [str(root), suite]
        self._answers = answers
        self._times: Counter[str] = Counter()  # how often each request was answered
        self._folder: Path | None = None
        with contextlib.suppress(OSError, RuntimeError):  # there may be no home folder
            self._folder = cache_dir("replies")
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for file in self._folder.iterdir():
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()

    def recall(self, key: str) -> Exchange | None:
        if not self._answers or not self._folder:
            return None
        try:
            saved = (self._folder / self._next_name(key)).read_bytes()
        except OSError:
            return None
        self._times[key] += 1
        media_type, _, reply = saved.partition(b"\n")
        headers = [("Content-Type", media_type.decode(errors="replace"))]
        return Exchange(
            "", "", b"", key, status=200, headers=headers, chunks=[(0, reply)]
        )

    def take_name(self, key: str) -> str:
        """The one under which the next reply to this request is to be kept."""
        name = self._next_name(key)
        self._times[key] += 1
        return name

    def keep(self, exchange: Exchange, name: str) -> None:
        """A reply that quotes a secret is asked again, since masked it would differ."""
        if not self._folder:
            return
        text, file = text_to_search(exchange), self._folder / name
        media_type = exchange.header("content-type").encode(errors="replace")
        with contextlib.suppress(OSError):
            if mask(text) != text:
                file.unlink()
                return
            # Not by `write_atomically`, which waits for the disk at every call.
            unfinished = file.with_suffix(f".{os.getpid()}")
            unfinished.write_bytes(media_type + b"\n" + exchange.reply)
            unfinished.replace(file)

    def _next_name(self, key: str) -> str:
        return digest_of([*self._scope, key, self._times[key]])

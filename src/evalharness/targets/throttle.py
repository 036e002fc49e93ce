"""How many cases run at once: more while they mostly wait, and fewer at a rate limit.

It widens in steps, and measures each. A step that does not raise the throughput is
taken back, since the service is then queueing our calls.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MAX_WIDTH = 16

_MOST_CORES = 8  # to begin with, since each worker holds a copy of the project
_GROWTH = 4
_LEAST_GAIN = 1.2  # in throughput, for a step to be kept
_MOST_CPU_SHARE = 0.5  # of a case's time, for it to count as waiting
_SHARE_OF_MEMORY = 0.25  # for one side's workers
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass
class _Wave:
    """What was measured at one width, from the moment that it was reached."""

    cases: int = 0
    seconds: float = 0.0  # in which something was running
    slowest: float = 0.0
    slow_seconds: float = 0.0  # summed over the slow calls
    cpu_seconds: float = 0.0  # of the same calls


class Usage(NamedTuple):
    """What a slow call took."""

    seconds: float
    cpu_seconds: float = 0.0
    memory: int = 0  # of its process, in bytes


class Throttle:
    """Call `begin` and `end` around each call, from any thread."""

    def __init__(
        self,
        jobs: int | None,
        timeout: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """With `jobs`, the width is fixed."""
        self.width = self.narrowest = jobs or cores()
        self.widest = jobs or MAX_WIDTH  # lowered as limits are found
        self.has_widened = False
        self._timeout = timeout
        self._clock = clock
        self._lock = threading.Lock()
        self._running = 0
        self._last_event = 0.0
        self._wave: _Wave | None = None
        self._previous: tuple[int, float] | None = None  # a width, and its throughput
        self._calls_to_drain = 0  # that were sent before the last `slow_down`

    def begin(self) -> None:
        with self._lock:
            self._count_time()
            self._running += 1
            if self._running >= self.width and self._wave is None:
                self._wave = _Wave()

    def end(self, cases: int, usage: Usage | None) -> None:
        """A call may hold several cases. Quick ones need no `usage`."""
        with self._lock:
            self._count_time()
            self._running -= 1
            self._calls_to_drain = max(0, self._calls_to_drain - 1)
            wave = self._wave
            if wave is None:
                return
            wave.cases += cases
            if usage is None:
                return
            wave.slowest = max(wave.slowest, usage.seconds)
            wave.slow_seconds += usage.seconds
            wave.cpu_seconds += usage.cpu_seconds
            if wave.cases >= self.width and wave.seconds > 0:
                self._wave = None
                self._adjust(wave, usage.memory)

    def slow_down(self) -> None:
        """For a rate limit. Calls that were sent together count as one refusal."""
        with self._lock:
            if self._calls_to_drain:
                return
            self._calls_to_drain = self._running
            self._settle_at(max(self.narrowest, self.width // 2))

    def _count_time(self) -> None:
        now = self._clock()
        if self._wave and self._running:
            self._wave.seconds += now - self._last_event
        self._last_event = now

    def _adjust(self, wave: _Wave, memory: int) -> None:
        throughput = wave.cases / wave.seconds
        previous, self._previous = self._previous, None
        if previous and not _has_paid(*previous, self.width, throughput):
            self._settle_at(previous[0])
            return
        if wave.cpu_seconds > _MOST_CPU_SHARE * wave.slow_seconds:
            return
        # If the service takes one call at a time, the last must still not time out.
        growth = min(_GROWTH, self._timeout / 2 / wave.slowest)
        wider = min(int(self.width * growth), self.widest)
        if memory:
            wider = min(wider, int(_SHARE_OF_MEMORY * _total_memory() / memory))
        if wider > self.width:
            self._previous = self.width, throughput
            self.width = wider
            self.has_widened = True

    def _settle_at(self, width: int) -> None:
        self.width = self.widest = width
        self._wave = self._previous = None


def _has_paid(old_width: int, before: float, width: int, now: float) -> bool:
    # A small step cannot gain more than its size.
    half_of_the_most = 1 + (width / old_width - 1) / 2
    return now >= before * min(_LEAST_GAIN, half_of_the_most)


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        found = len(os.sched_getaffinity(0))
    else:
        found = os.cpu_count() or 1
    return min(found, _MOST_CORES)


def _total_memory() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with contextlib.suppress(OSError, ValueError):  # with no limit it holds `max`
        total = min(total, int(_CONTAINER_LIMIT.read_text()))
    return total

"""How many cases run at once: more while they mostly wait, and fewer at a rate limit.

It widens in steps, and measures each. A step that does not raise the throughput is
taken back, since the service is then queueing our calls. Where the first calls are seen
to wait, it leaps to its widest instead, and goes back to steps if calls get slower.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from evalharness.system import procfs

MAX_WIDTH = 64 if procfs.IS_AVAILABLE else 16  # where a command's memory is unknown

_MOST_CORES = 8  # to begin with, since each worker holds a copy of the project
_GROWTH = 4
_LEAST_GAIN = 1.2  # in throughput, for a step to be kept
_MOST_SLOWDOWN = 3  # of calls, for a leap to be kept
_MOST_CPU_SHARE = 0.5  # of a case's time, for it to count as waiting
_SHARE_OF_MEMORY = 0.25  # for one side's workers, or twice that for one a core
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass
class _Wave:
    """What was measured at one width, from the moment that it was reached."""

    cases: int = 0
    seconds: float = 0.0  # in which something was running
    slowest: float = 0.0
    slow_seconds: float = 0.0  # summed over the slow calls
    cpu_seconds: float = 0.0  # of the same calls

    @property
    def mostly_waits(self) -> bool:
        return self.cpu_seconds <= _MOST_CPU_SHARE * self.slow_seconds

    def add(self, cases: int, usage: "Usage | None") -> None:
        self.cases += cases
        if usage:
            self.slowest = max(self.slowest, usage.seconds)
            self.slow_seconds += usage.seconds
            self.cpu_seconds += usage.cpu_seconds


@dataclass(eq=False)
class Call:
    """One that is in flight."""

    started: float
    turns_to_wait: int  # the most calls that a service could serve before it
    queue_moved: float = 0.0  # when the last of those ended


@dataclass
class _Leap:
    first_calls: set[Call]  # that began before it, and have not ended
    usual_seconds: float = 0.0  # of the slowest of them
    wave: _Wave = field(default_factory=_Wave)


class Usage(NamedTuple):
    """What a slow call took."""

    seconds: float
    cpu_seconds: float = 0.0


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
        self.has_widened = False  # whether more than `narrowest` have run at once
        self.has_overlapped = False  # whether two have
        self._has_leapt = False
        self._is_fixed = bool(jobs)
        self._timeout = timeout
        self._clock = clock
        self._lock = threading.Lock()
        self._running: set[Call] = set()
        self._last_event = 0.0
        self._most_memory = 0
        self._wave: _Wave | None = None
        self._leap: _Leap | None = None  # until it is judged
        self._previous: tuple[int, float] | None = None  # a width, and its throughput
        self._calls_to_drain = 0  # that were sent before the last `slow_down`

    @property
    def may_leap(self) -> bool:
        return not self._has_leapt and self.narrowest == self.width < self.widest

    def leap(self) -> None:
        """For when every call in flight is seen to wait."""
        with self._lock:
            if self.may_leap and self._running:
                self._leap = _Leap(set(self._running))
                self._wave = None
                self.width = self.widest
                self._has_leapt = True

    def begin(self) -> Call:
        with self._lock:
            self._count_time()
            if self.width > len(self._running) >= self.narrowest:
                self.has_widened = True
            call = Call(self._clock(), len(self._running) if self.has_widened else 0)
            self._running.add(call)
            self.has_overlapped |= len(self._running) > 1
            if len(self._running) >= self.width and self._wave is None:
                self._wave = _Wave()
            return call

    def end(self, call: Call, cases: int, usage: Usage | None) -> None:
        """A call may hold several cases. Quick or unanswered ones have no `usage`."""
        with self._lock:
            self._count_time()
            self._running.remove(call)
            self._calls_to_drain = max(0, self._calls_to_drain - 1)
            if usage:
                self._move_queue()
            if self._leap:
                self._judge_leap(self._leap, call, usage)
            elif wave := self._wave:
                wave.add(cases, usage)
                if usage and wave.cases >= self.width and wave.seconds > 0:
                    self._wave = None
                    self._adjust(wave)

    def note_memory(self, used: int) -> None:
        """The bytes that one call holds. No more run at once than would fit."""
        with self._lock:
            if self._is_fixed or used <= self._most_memory:
                return
            self._most_memory = used
            fitting = _SHARE_OF_MEMORY * _total_memory() / used
            self.narrowest = max(1, min(self.narrowest, int(2 * fitting)))
            self.widest = max(self.narrowest, min(self.widest, int(fitting)))
            self.width = min(self.width, self.widest)

    def slow_down(self) -> None:
        """For a rate limit. Calls that were sent together count as one refusal."""
        with self._lock:
            if self._calls_to_drain:
                return
            self._calls_to_drain = len(self._running)
            self._settle_at(max(self.narrowest, self.width // 2))

    def _move_queue(self) -> None:
        for call in self._running:
            if call.turns_to_wait:
                call.turns_to_wait -= 1
                call.queue_moved = self._last_event

    def _judge_leap(self, leap: _Leap, call: Call, usage: Usage | None) -> None:
        if call in leap.first_calls:
            leap.first_calls.remove(call)
            seconds = self._last_event - call.started
            leap.usual_seconds = max(leap.usual_seconds, seconds)
        wave = leap.wave
        wave.add(1 if usage else 0, usage)
        if leap.first_calls or not wave.cases:
            return
        bearable = min(_MOST_SLOWDOWN * leap.usual_seconds, self._timeout)
        if wave.slow_seconds / wave.cases > bearable or not wave.mostly_waits:
            self.width = self.narrowest
            self._leap = self._wave = None
        elif wave.cases >= 2 * self.width:  # the second round shows a queue in full
            self._leap = self._wave = None

    def _count_time(self) -> None:
        now = self._clock()
        if self._wave and self._running:
            self._wave.seconds += now - self._last_event
        self._last_event = now

    def _adjust(self, wave: _Wave) -> None:
        throughput = wave.cases / wave.seconds
        previous, self._previous = self._previous, None
        if previous and not _has_paid(*previous, self.width, throughput):
            self._settle_at(previous[0])
            return
        if not wave.mostly_waits:
            return
        # If the service takes one call at a time, the last must still not time out.
        growth = min(_GROWTH, self._timeout / 2 / wave.slowest)
        wider = min(int(self.width * growth), self.widest)
        if wider > self.width:
            self._previous = self.width, throughput
            self.width = wider

    def _settle_at(self, width: int) -> None:
        self.width = self.widest = min(width, self.widest)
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

"""One pace for all callers, so that they wait out a rate limit together."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

CONCURRENCY = 8
MAX_WAIT = 60  # seconds
DEFAULT_PAUSE = 1  # seconds, where the API names none
# Even from 1 s, this many doubling pauses outlast a limit's window of a minute.
MAX_PAUSES = 6

T = TypeVar("T")


class RateLimited(Exception):
    """The API turned a call away. `wait` is the seconds that it asked for, if any."""

    def __init__(self, reason: str, wait: float | None) -> None:
        super().__init__(reason)
        self.wait = DEFAULT_PAUSE if wait is None else wait


class Pace:
    """A rate limit pauses every caller, and then one call goes alone.

    Each call that the limit lets through makes room for one more at once.
    """

    def __init__(self) -> None:
        self._queue = asyncio.Lock()  # first come, first served
        self._call_ended = asyncio.Event()
        self._running = 0
        self._allowed = CONCURRENCY
        self._paused_until = 0.0
        self._futile_pauses = 0  # in a row

    async def run(self, call: Callable[[], Awaitable[T]]) -> T:
        """Repeats a call that is rate limited. Raises RateLimited if that lasts."""
        while True:
            await self._wait_for_turn()
            follows_a_pause = self._allowed == 1
            self._running += 1
            try:
                result = await call()
            except RateLimited as limit:
                # Calls that were sent together say nothing of whether waiting helps.
                if follows_a_pause:
                    self._futile_pauses += 1
                if self._futile_pauses >= MAX_PAUSES or limit.wait > MAX_WAIT:
                    raise
                self._pause(limit.wait)
            except Exception:
                self._speed_up()  # it failed, but the limit let it through
                raise
            else:
                self._speed_up()
                return result
            finally:
                self._running -= 1
                self._call_ended.set()

    async def _wait_for_turn(self) -> None:
        async with self._queue:
            while True:
                pause_left = self._paused_until - time.monotonic()
                if pause_left > 0:
                    await asyncio.sleep(pause_left)
                elif self._running >= self._allowed:
                    self._call_ended.clear()
                    await self._call_ended.wait()
                else:
                    return

    def _pause(self, asked_for: float) -> None:
        seconds = min(asked_for * 2**self._futile_pauses, MAX_WAIT)
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)
        self._allowed = 1

    def _speed_up(self) -> None:
        self._futile_pauses = 0
        self._allowed = min(self._allowed + 1, CONCURRENCY)

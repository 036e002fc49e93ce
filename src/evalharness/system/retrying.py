"""Trying again after an error that may pass."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar, cast

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


@dataclass(frozen=True)
class Retries(Generic[E]):
    """When to try again. At any of the limits, the last error is raised."""

    on: type[E]
    # Seconds, or a function of the error and of the number of tries so far.
    wait: float | Callable[[E, int], float]
    tries: float = math.inf
    max_wait: float = math.inf  # where the wait would be longer, give up at once
    deadline: float = math.inf  # on the clock of time.monotonic

    def call(self, action: Callable[[], T]) -> T:
        import tenacity  # it loads asyncio

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(self.on),
            wait=self._next_wait,
            stop=self._should_stop,
            reraise=True,
        )
        return retrying(action)

    def _next_wait(self, state: "RetryCallState") -> float:
        if state.attempt_number >= self.tries:  # tenacity asks after the last try too
            return 0
        if not callable(self.wait):
            return self.wait
        assert state.outcome
        error = cast(E, state.outcome.exception())
        return self.wait(error, state.attempt_number)

    def _should_stop(self, state: "RetryCallState") -> bool:
        return (
            state.attempt_number >= self.tries
            or state.upcoming_sleep > self.max_wait
            or time.monotonic() > self.deadline
        )

"""What the runner asks of every way to call the code under test."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from evalharness.findings import Finding
from evalharness.results import Outcome
from evalharness.targets.throttle import Throttle

AnswerT = TypeVar("AnswerT")


class Unanswered(NamedTuple):
    """What a target gives in place of an answer. The outcome has the cause."""

    outcome: Outcome
    retry_after: float | None = None  # the seconds that a service asked us to wait


# Gets each case's id and answer as it arrives, in any thread. Once it returns False,
# no further case is started.
Deliver = Callable[[str, AnswerT | Unanswered], bool]


class Target(ABC, Generic[AnswerT]):
    """One suite's code on one side. It knows each case's input, by id.

    Its processes start when they are needed, and stay warm until it is closed.
    """

    def __init__(self) -> None:
        self.throttles: list[Throttle] = []  # which say how many cases run at once
        self.exclusive = False  # whether it cannot be open beside the other side's
        self.method: dict[str, str] = {}  # label -> value, for the report's Method
        self.findings: list[Finding] = []

    @property
    def has_overlapped(self) -> bool:
        """Whether it has ever run two cases at once."""
        return any(throttle.has_overlapped for throttle in self.throttles)

    def warm_up(self, case_id: str) -> None:
        """May start the process for this case, but neither loads code nor waits."""

    @abstractmethod
    def call(self, ids: Sequence[str], deliver: Deliver[AnswerT]) -> None:
        """Call the code once for each case."""

    def close(self) -> None:
        """Stop all processes. A later `call` starts them again."""

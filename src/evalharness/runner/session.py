"""What the runner asks of each kind of suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalharness.assertions.rubrics import Rubric
from evalharness.findings import Finding
from evalharness.results import Outcome
from evalharness.suites.scenarios import Scenario


@dataclass(frozen=True, slots=True)
class Submission:
    """An output that passed its other assertions, and that the judge has yet to grade."""

    scenario: Scenario
    output: Any
    rubrics: Mapping[str, Rubric]
    # True where the form leaves part of the value out, as an object's `str()` may. An
    # equal `output` then does not show that two values are equal.
    is_partial: bool = False
    hint: str | None = None  # for the outcome, if the judge does not pass it


@dataclass(slots=True)
class Attempt:
    """One call of one case."""

    outcome: Outcome
    submission: Submission | None = None
    retry_after: float | None = None  # the seconds that a service asked us to wait


# Told of each attempt as it ends, from any thread. Once it returns False, no further
# case is started.
GoOn = Callable[[Attempt], bool]


class Session(ABC):
    """One suite on one side. Its processes start when needed, and stay until closed."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.method: dict[str, str] = {}  # label -> value, for the report's Method
        self.latencies: dict[str, float] = {}  # milliseconds by id, at the first answer
        self.width = 1  # how many cases it may run at once
        # True where two sides cannot be open at once, as with a fixed port.
        self.exclusive = False

    @abstractmethod
    def ask(self, ids: Sequence[str], go_on: GoOn) -> dict[str, Attempt]:
        """An attempt for each id, less those that `go_on` kept from starting."""

    @abstractmethod
    def close(self) -> None:
        """Stop all processes. A later `ask` starts them again."""

    def unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        """The outcome, with the scores that this case gets when there is no answer."""
        return outcome

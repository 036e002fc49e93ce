"""What the runner asks of each kind of suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from evalharness.findings import Finding
from evalharness.results import Outcome


class Session(ABC):
    """One suite on one side. It starts its processes when first asked, and keeps them warm until closed."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.method: dict[str, str] = {}  # label -> value, shown in the report's Method section
        self.latencies: dict[str, float] = {}  # milliseconds by case id, from each case's first run
        # True where two sides cannot be open at once, as with a service on a fixed port.
        self.exclusive = False

    @abstractmethod
    def run(self, ids: Sequence[str], repeat: int, advance: Callable[[int], None]) -> list[Outcome]:
        """An outcome for each id, in order. `repeat` counts from 0; `advance(n)` counts n more done."""

    @abstractmethod
    def close(self) -> None:
        """Stop all processes. A later `run` starts them again."""

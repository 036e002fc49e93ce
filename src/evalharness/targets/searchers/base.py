"""What the runner asks of a searcher."""

from abc import ABC, abstractmethod
from typing import Literal

POLL_SECONDS = 0.1  # between tries, while a searcher starts or indexes

# What a query's results are read as: `a.py`, `a.py:10-20` or `doc-17`.
Unit = Literal["files", "lines", "ids"]


class Searcher(ABC):
    description: str  # for the report's Method section
    concurrent = False  # whether it may be asked several queries at once
    exclusive = False  # whether the two sides must take turns, as at a fixed port
    is_ours = False  # then it indexes in `start`, and returns all that it finds
    indexing_timeout = 0.0  # seconds for which it may say that it is still indexing

    def start(self) -> bool:
        """Called before each query, and not timed. Raises CannotStart.

        Returns True where the searcher has just started, and may still be indexing.
        """
        return False

    @abstractmethod
    def search(self, query: str, limit: int, unit: Unit) -> list[str]:
        """The results as the searcher names them, best first. Raises SearchFailed."""

    def unset_variables(self) -> tuple[str, ...] | None:
        """Those that it has looked up in vain. None where that cannot be seen."""
        return None

    def close(self) -> None:  # noqa: B027
        """Stop all processes."""

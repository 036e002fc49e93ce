"""What the runner asks of a searcher."""

from abc import ABC, abstractmethod
from typing import Literal

from evalharness.targets.external.callee import Callee

# What a query's results are read as: `a.py`, `a.py:10-20` or `doc-17`.
ResultUnit = Literal["files", "lines", "ids"]


class Searcher(Callee, ABC):
    role = "searcher"
    is_ours = False  # then it indexes in `start`, and returns all that it finds

    @abstractmethod
    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        """The results as the searcher names them, best first. Raises CallFailed."""

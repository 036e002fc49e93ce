"""Putting queries to a searcher, and making a ranking of what it returns."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from evalharness.metrics.metric import DEPTH
from evalharness.targets.external.dispatching import Dispatcher
from evalharness.targets.external.failures import CallFailed
from evalharness.targets.searchers.base import ResultUnit, Searcher
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.replies import not_a_path
from evalharness.targets.throttle import Throttle

# Many results may be chunks of one file, so we ask for more than we score.
LIMIT = 50
DEEPER_LIMITS = (200, 1000)


class SearchRequest(NamedTuple):
    text: str
    unit: ResultUnit = "files"


@dataclass(frozen=True)
class Answer:
    ranking: list[str]
    milliseconds: float
    reply_size: int  # the results in its first reply, with repeats
    is_warm_up: bool  # whether the searcher may have indexed meanwhile


_NumberedAnswers = Generator[tuple[int, Answer | CallFailed], None, None]


class Asker:
    def __init__(
        self, searcher: Searcher, roots: Roots, limit: int | None = None
    ) -> None:
        """With a `limit`, each query is one request for that many results."""
        self.limit = limit or LIMIT
        self._deeper_limits = () if limit else DEEPER_LIMITS
        self._searcher = searcher
        self._roots = roots
        self._dispatcher = Dispatcher(searcher)
        self._is_warm = searcher.is_ours

    def ask_all(
        self, queries: Sequence[SearchRequest], throttle: Throttle
    ) -> _NumberedAnswers:
        """Each query's index and answer. Closing the generator drops the rest."""
        return self._dispatcher.ask_all(self._ask, queries, throttle)

    def unset_variables(self) -> tuple[str, ...] | None:
        return self._searcher.unset_variables()

    def close(self) -> None:
        self._dispatcher.close()
        self._is_warm = self._searcher.is_ours

    def _ask(self, query: SearchRequest) -> Answer:
        # Many searchers index on their first query, whose time says nothing of others.
        is_warm_up = not self._is_warm
        search = partial(self._searcher.search, query.text, self.limit, query.unit)
        try:
            results, milliseconds = self._dispatcher.call_when_ready(search)
            ranking = self._full_ranking(query, results)
        except CallFailed as failure:
            if failure.cause in ("crashed", "timeout"):  # it starts again
                self._is_warm = False
            raise
        self._is_warm = True
        return Answer(ranking, round(milliseconds, 3), len(results), is_warm_up)

    def _full_ranking(self, query: SearchRequest, results: list[str]) -> list[str]:
        """Where a full page holds fewer files than we score, add a longer page's."""
        ranking = self._ranking(results, query.unit)
        page_is_full = len(results) == self.limit
        for limit in self._deeper_limits:
            if len(ranking) >= DEPTH or not page_is_full:
                break
            try:
                results = self._searcher.search(query.text, limit, query.unit)
                more = self._ranking(results, query.unit)
            except CallFailed:
                break  # it may refuse so high a limit, and its first answer stands
            ranking = list(dict.fromkeys(ranking + more))
            page_is_full = len(results) == limit
        return ranking

    def _ranking(self, results: list[str], unit: ResultUnit) -> list[str]:
        if unit == "ids":
            return list(dict.fromkeys(results))
        if prose := self._roots.prose_in(results):
            raise not_a_path(prose, "a file in the corpus")
        if unit == "lines":
            return self._roots.spans(results)
        return self._roots.ranking(results)

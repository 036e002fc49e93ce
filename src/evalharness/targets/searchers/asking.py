"""Putting queries to a searcher, so that a failure costs only its own query."""

import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from evalharness.metrics.metric import DEPTH
from evalharness.retrying import Retries
from evalharness.targets.causes.services import is_transient
from evalharness.targets.searchers.base import POLL_SECONDS, Searcher, Unit
from evalharness.targets.searchers.failures import (
    CannotStart,
    NoReply,
    NotReady,
    SearchFailed,
    never_ready,
)
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.replies import not_a_path

# Many results may be chunks of one file, so we ask for more than we score.
LIMIT = 50
DEEPER_LIMITS = (200, 1000)


class Question(NamedTuple):
    text: str
    unit: Unit = "files"


@dataclass(frozen=True)
class Answer:
    ranking: list[str]
    milliseconds: float | None  # None where the searcher may have indexed meanwhile
    reply_size: int  # the results in its first reply, with repeats


_NumberedAnswers = Generator[tuple[int, Answer | SearchFailed], None, None]


class _StillIndexing(Exception):
    """NotReady from a searcher that has just started, and is worth waiting for."""

    def __init__(self, failure: NotReady) -> None:
        self.failure = failure


class Asker:
    def __init__(
        self, searcher: Searcher, roots: Roots, limit: int | None = None
    ) -> None:
        """With a `limit`, each query is one request for that many results."""
        self.limit = limit or LIMIT
        self._deeper_limits = () if limit else DEEPER_LIMITS
        self._searcher = searcher
        self._roots = roots
        self._start_lock = threading.Lock()
        # Kept, or every query would wait for the same failure.
        self._start_failure: CannotStart | None = None
        self._has_answered = False  # since it last started
        self._is_warm = searcher.is_ours

    def ask_all(self, queries: Sequence[Question], jobs: int) -> _NumberedAnswers:
        """Each query's index and answer. Closing the generator drops the rest."""
        if self._start_failure and is_transient(self._start_failure.evidence):
            self._start_failure = None
        if jobs == 1 or not self._searcher.concurrent:
            yield from enumerate(map(self._ask, queries))
        else:
            yield from self._ask_in_parallel(queries, jobs)

    def unset_variables(self) -> tuple[str, ...] | None:
        return self._searcher.unset_variables()

    def close(self) -> None:
        self._searcher.close()
        self._start_failure = None
        self._has_answered = False
        self._is_warm = self._searcher.is_ours

    def _ask_in_parallel(
        self, queries: Sequence[Question], jobs: int
    ) -> _NumberedAnswers:
        pool = ThreadPoolExecutor(jobs)
        unanswered = []
        try:
            for index, answer in enumerate(pool.map(self._ask, queries)):
                if isinstance(answer, NoReply):
                    unanswered.append(index)
                else:
                    yield index, answer
        finally:
            # After Ctrl-C, do not wait for the queries in flight.
            pool.shutdown(wait=False, cancel_futures=True)
        # A query that brings a service down fails others too, so ask each again, alone.
        for index in unanswered:
            yield index, self._ask(queries[index])

    def _ask(self, query: Question) -> Answer | SearchFailed:
        # Many searchers index on their first query, whose time says nothing of others.
        is_timed = self._is_warm
        try:
            results, milliseconds = self._search_when_ready(query)
            ranking = self._full_ranking(query, results)
        except CannotStart as failure:
            self._start_failure = failure
            return failure
        except SearchFailed as failure:
            if failure.cause in ("crashed", "timeout"):  # it starts again
                self._is_warm = False
            return failure
        self._is_warm = True
        latency = round(milliseconds, 3) if is_timed else None
        return Answer(ranking, latency, len(results))

    def _search_when_ready(self, query: Question) -> tuple[list[str], float]:
        timeout = self._searcher.indexing_timeout
        if not timeout:
            return self._timed_search(query)

        def search() -> tuple[list[str], float]:
            try:
                return self._timed_search(query)
            except NotReady as failure:
                if self._has_answered:
                    raise
                raise _StillIndexing(failure) from None

        deadline = time.monotonic() + timeout
        try:
            return Retries(_StillIndexing, POLL_SECONDS, deadline=deadline).call(search)
        except _StillIndexing as indexing:
            raise never_ready(timeout, indexing.failure) from None

    def _timed_search(self, query: Question) -> tuple[list[str], float]:
        """The results, and the milliseconds that they took."""
        self._start()
        began = time.perf_counter()
        results = self._searcher.search(query.text, self.limit, query.unit)
        seconds = time.perf_counter() - began
        self._has_answered = True
        return results, seconds * 1000

    def _start(self) -> None:
        with self._start_lock:
            if self._start_failure:
                raise self._start_failure.at_start()  # a copy for each query
            try:
                if self._searcher.start():
                    self._has_answered = False
            except CannotStart as failure:
                self._start_failure = failure  # before the next query gets the lock
                raise

    def _full_ranking(self, query: Question, results: list[str]) -> list[str]:
        """Where a full page holds fewer files than we score, add a longer page's."""
        ranking = self._ranking(results, query.unit)
        page_is_full = len(results) == self.limit
        for limit in self._deeper_limits:
            if len(ranking) >= DEPTH or not page_is_full:
                break
            try:
                results = self._searcher.search(query.text, limit, query.unit)
                more = self._ranking(results, query.unit)
            except SearchFailed:
                break  # it may refuse so high a limit, and its first answer stands
            ranking = list(dict.fromkeys(ranking + more))
            page_is_full = len(results) == limit
        return ranking

    def _ranking(self, results: list[str], unit: Unit) -> list[str]:
        if unit == "ids":
            return list(dict.fromkeys(results))
        if prose := self._roots.prose_in(results):
            raise not_a_path(prose, "a file in the corpus")
        if unit == "lines":
            return self._roots.spans(results)
        return self._roots.ranking(results)

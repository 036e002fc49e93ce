"""Putting queries to a searcher, so that whatever goes wrong with one costs only that one."""

import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from evalharness.metrics.metric import DEPTH
from evalharness.targets.causes.services import is_transient
from evalharness.targets.searchers.base import POLL_SECONDS, Searcher, not_ready
from evalharness.targets.searchers.failures import (
    CannotStart,
    NoAnswer,
    NotReady,
    SearchFailed,
)
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.replies import not_a_path

# Many results may be chunks of one file, so we ask for more than we score.
LIMIT = 50
DEEPER_LIMITS = (200, 1000)


@dataclass(frozen=True)
class Answer:
    ranking: list[str]
    milliseconds: float


class Asker:
    def __init__(self, searcher: Searcher, roots: Roots) -> None:
        self._searcher = searcher
        self._roots = roots
        self._starting = threading.Lock()
        self._broken: CannotStart | None = (
            None  # kept, or every query would wait for the same failure
        )
        self._warm = False  # whether it has answered since it started

    def ask_all(
        self, queries: Sequence[str], jobs: int
    ) -> Generator[tuple[int, Answer | SearchFailed], None, None]:
        """Each query's index and answer. Closing the generator drops those not yet asked."""
        if self._broken and is_transient(self._broken.evidence):
            self._broken = None
        if jobs == 1 or not self._searcher.concurrent:
            yield from enumerate(map(self._ask, queries))
            return
        pool = ThreadPoolExecutor(jobs)
        unanswered = []
        try:
            for index, answer in enumerate(pool.map(self._ask, queries)):
                if isinstance(answer, NoAnswer):
                    unanswered.append(index)
                else:
                    yield index, answer
        finally:
            pool.shutdown(
                wait=False, cancel_futures=True
            )  # after Ctrl-C, do not wait for those in flight
        # One query that brings a service down takes others with it: ask each again, alone.
        for index in unanswered:
            yield index, self._ask(queries[index])

    def unset_variables(self) -> tuple[str, ...] | None:
        return self._searcher.unset_variables()

    def close(self) -> None:
        self._searcher.close()
        self._broken, self._warm = None, False

    def _ask(self, query: str) -> Answer | SearchFailed:
        try:
            results, milliseconds = self._search_when_ready(query)
            return Answer(self._deepen(query, results), round(milliseconds, 3))
        except SearchFailed as failure:
            if isinstance(failure, CannotStart):
                self._broken = failure
            return failure

    def _search_when_ready(self, query: str) -> tuple[list[str], float]:
        deadline = time.monotonic() + self._searcher.patience
        while True:
            self._start()
            began = time.perf_counter()
            try:
                results = self._searcher.search(query, LIMIT)
            except NotReady as busy:
                if self._warm or not self._searcher.patience:
                    raise
                if time.monotonic() > deadline:
                    raise not_ready(self._searcher.patience, busy) from None
                time.sleep(POLL_SECONDS)
            else:
                self._warm = True
                return results, (time.perf_counter() - began) * 1000

    def _start(self) -> None:
        with self._starting:
            if self._broken:
                raise self._broken.at_start()
            try:
                if self._searcher.start():
                    self._warm = False
            except CannotStart as failure:
                self._broken = failure
                raise

    def _deepen(self, query: str, results: list[str]) -> list[str]:
        """Where a full page holds fewer files than we score, add those of a longer one."""
        ranking, asked = self._ranking(results), LIMIT
        for limit in DEEPER_LIMITS:
            if len(ranking) >= DEPTH or len(results) != asked:
                break
            try:
                results, asked = self._searcher.search(query, limit), limit
                ranking = list(dict.fromkeys([*ranking, *self._ranking(results)]))
            except (
                SearchFailed
            ):  # a searcher may refuse so high a limit; its first answer stands
                break
        return ranking

    def _ranking(self, results: list[str]) -> list[str]:
        if prose := self._roots.prose_in(results):
            raise not_a_path(prose, "a file in the corpus")
        return self._roots.ranking(results)

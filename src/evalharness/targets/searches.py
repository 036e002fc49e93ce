"""A searcher as a target: each case is one query, and its answer a list of files."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from evalharness.process import Workspace
from evalharness.targets.causes.diagnosis import Diagnoser
from evalharness.targets.causes.evidence import Evidence
from evalharness.targets.external.explaining import as_unanswered
from evalharness.targets.external.failures import CallFailed
from evalharness.targets.searchers.asking import Asker, SearchRequest
from evalharness.targets.searchers.base import Searcher
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.target import Deliver, Target, Unanswered
from evalharness.targets.throttle import Throttle


class FoundFiles(NamedTuple):
    # Each once, best first: paths in the corpus, those with their lines, or ids.
    paths: list[str]
    milliseconds: float | None = None
    hint: str | None = None  # where the searcher looked up a variable that we withhold
    reply_size: int | None = None  # the results that a searcher gave, with repeats
    is_warm_up: bool = False


class Searches(Target[FoundFiles]):
    def __init__(
        self,
        queries: Mapping[str, SearchRequest],
        searcher: Searcher,
        roots: Roots,
        workspace: Workspace,
        jobs: int | None,
        limit: int | None = None,
    ) -> None:
        """`queries` has what each case asks, by id."""
        super().__init__()
        # Side by side, queries would distort their latencies.
        self._throttle = Throttle(jobs or 1, workspace.timeout)
        self.throttles = [self._throttle]
        self.exclusive = searcher.exclusive
        self.method["Searcher"] = searcher.description
        if limit:
            self.method["Limit"] = str(limit)
        self._queries = queries
        self._roots = roots
        self._asker = Asker(searcher, roots, limit)
        self._workspace = workspace

    def call(self, ids: Sequence[str], deliver: Deliver[FoundFiles]) -> None:
        requests = [self._queries[case_id] for case_id in ids]
        answers = self._asker.ask_all(requests, self._throttle)
        with contextlib.closing(answers):
            for index, answer in answers:
                unset = self._asker.unset_variables()
                result: FoundFiles | Unanswered
                if isinstance(answer, CallFailed):
                    result = as_unanswered(
                        answer, self._diagnoser, self._roots.scrub, unset
                    )
                else:
                    result = FoundFiles(
                        answer.ranking,
                        answer.milliseconds,
                        self._withheld_hint(unset),
                        answer.reply_size,
                        answer.is_warm_up,
                    )
                if not deliver(ids[index], result):
                    break

    def close(self) -> None:
        self._asker.close()

    def _withheld_hint(self, unset: tuple[str, ...] | None) -> str | None:
        if self._workspace.withheld.isdisjoint(unset or ()):
            return None
        return self._diagnoser.withheld_hint(Evidence(unset=unset))

    @cached_property
    def _diagnoser(self) -> Diagnoser:
        return Diagnoser(self._workspace)

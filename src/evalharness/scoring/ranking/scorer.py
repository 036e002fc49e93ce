"""Scores queries by what was found. One passes if its first result is right."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from evalharness.findings import Finding, listed, shorten
from evalharness.formats.paths import is_outside, is_test_file
from evalharness.metrics import DEPTH
from evalharness.results import Outcome
from evalharness.scoring.ranking.matching import (
    as_spans,
    excluded_by,
    hits,
    is_expected,
    ranks_of_hits,
    score,
)
from evalharness.scoring.ranking.watching import LinesWatch, ReplySizes
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.suites.queries import Query
from evalharness.targets.corpus import list_paths
from evalharness.targets.searches import FoundFiles

_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


class RankingScorer(Scorer[FoundFiles]):
    def __init__(
        self,
        queries: Sequence[Query],
        corpus: Path | None,
        contamination_min: int,
        *,
        file: str,
        limit: int | None = None,
        watch_sizes: bool = True,
    ) -> None:
        """`file` is the suite's, for the warnings."""
        self._queries = {query.id: query for query in queries}
        self._corpus = corpus
        self._contamination_min = contamination_min
        self._file = file
        self._watch_sizes = watch_sizes
        self._lines = LinesWatch(corpus)
        self._sizes = ReplySizes(limit)

    def score(self, case_id: str, answer: FoundFiles) -> Attempt:
        query = self._queries[case_id]
        self._lines.note(query, answer.paths)
        if self._watch_sizes:
            self._sizes.note(query, answer)
        outcome = self._outcome(query, answer.paths)
        outcome.withheld = answer.withheld
        return Attempt(
            outcome, milliseconds=answer.milliseconds, is_warm_up=answer.is_warm_up
        )

    def score_unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        return replace(outcome, scores=score(self._queries[case_id], []))

    def beside_base(self, case_id: str, base: Outcome, head: Outcome) -> Outcome:
        """Or a change could hit every range by leaving its lines out."""
        if not base.ranking or not head.ranking:
            return head
        query = self._queries[case_id]
        barred = self._lines.lost(query, base.ranking, head.ranking)
        if not barred:
            return head
        outcome = self._outcome(query, head.ranking, barred)
        return replace(outcome, withheld=head.withheld)

    def depends_on_base(self, case_id: str) -> bool:
        return self._lines.gave_no_lines(case_id)

    def findings(self) -> list[Finding]:
        found = [
            *self._lines.findings(),
            *self._sizes.findings(lambda: len(self._corpus_files or ())),
        ]
        return [replace(finding, path=self._file) for finding in found]

    def _outcome(
        self, query: Query, results: list[str], barred: Collection[str] = ()
    ) -> Outcome:
        results = [each for each in results if each not in query.ignored_ids]
        top = results[:DEPTH]
        invented = self._invented(query, top)
        barred = {*barred, *invented}
        ranks = ranks_of_hits(query, top, barred)
        scores = score(query, top, self._contamination_min, barred)
        outcome = Outcome("pass", ranking=top, hits=ranks, scores=scores)
        if 1 not in ranks:
            files = None if query.expected_ids else self._corpus_files
            outcome.status = "fail"
            outcome.cause = "wrong"
            reason = why_failed(query, results, files, barred)
            if invented:
                reason = f"`{shorten(invented[0], 200)}` is not in the corpus"
            outcome.reason = " ".join(reason.split())
        return outcome

    def _invented(self, query: Query, results: list[str]) -> list[str]:
        """Those that would hit, but name no file of the corpus."""
        if self._corpus is None or query.expected_ids:
            return []
        absent = [
            result
            for result, span in zip(results, as_spans(query, results), strict=True)
            if hits(query, span.path) and not os.path.lexists(self._corpus / span.path)
        ]
        return absent if absent and self._has_the_corpus else []

    @cached_property
    def _has_the_corpus(self) -> bool:
        """A service may search files that are not here. Then no label fits ours."""
        files = self._corpus_files or ()
        queries = self._queries.values()
        return any(hits(query, file) for query in queries for file in files)

    @cached_property
    def _corpus_files(self) -> list[str] | None:
        """Listed only once a query fails, to tell whether any file could match."""
        if self._corpus is None:
            return None
        return list_paths(self._corpus)


def why_failed(
    query: Query,
    ranking: Sequence[str],
    files: Sequence[str] | None,
    barred: Collection[str] = (),
) -> str:
    """For a ranking whose first file does not hit. `files` is the corpus, if any."""
    rank = min(ranks_of_hits(query, ranking, barred), default=None)
    if not rank and files is not None and not any(hits(query, each) for each in files):
        reason = f"no file in the corpus can match {listed(query.expected, 200)}"
        if query.expected_not_patterns:
            reason += f" without {listed(query.expected_not_patterns, 200)}"
        return reason if ranking else f"{reason}; no results"
    if not ranking:
        return "no results"

    where = f"is {_ordinal(rank)}" if rank else "was not retrieved"
    if query.expected_ids:
        return f"the right id {where}"
    paths = [span.path for span in as_spans(query, ranking)]
    clauses = [_wrong_with_first(query, paths[0]), f"the right file {where}"]
    # Those before the first hit can only have missed by their lines.
    misses = paths[: rank - 1] if rank else paths
    near = [index for index, path in enumerate(misses) if hits(query, path)]
    if near:
        clauses[1] = _wrong_lines(ranking[near[0]], near[0] + 1, rank, barred)
    return "; ".join(filter(None, clauses))


def _wrong_lines(
    result: str, its_rank: int, first_hit: int | None, barred: Collection[str]
) -> str:
    if result in barred:
        reason = "right file, but whole where the base gave lines"
    else:
        reason = "right file, wrong lines"
    reason += f": `{shorten(result, 200)}` is {_ordinal(its_rank)}"
    if first_hit:
        reason += f", and the first right result is {_ordinal(first_hit)}"
    return reason


def _wrong_with_first(query: Query, path: str) -> str | None:
    if is_outside(path):
        return "the first result is outside the corpus"
    if hits(query, path):  # but for its lines
        return None
    if is_expected(query, path):
        excluded = f"excluded by the not-pattern `{excluded_by(query, path)}`"
        if is_test_file(path):
            return f"a test file ranks first, {excluded}"
        return f"the first result is {excluded}"
    if is_test_file(path):
        return "a test file ranks first"
    return None


def _ordinal(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    return f"{number}{_ORDINAL_SUFFIXES.get(number % 10, 'th')}"

"""Scores queries by the files that were found. One passes if its first is right."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from evalharness.metrics.metric import DEPTH
from evalharness.results import Outcome
from evalharness.scoring.ranking.reasons import why_failed
from evalharness.scoring.ranking.scores import first_hit, score
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.suites.queries import Query
from evalharness.targets.corpus import list_paths
from evalharness.targets.searches import FoundFiles


class RankingScorer(Scorer[FoundFiles]):
    def __init__(
        self, queries: Sequence[Query], corpus: Path | None, contamination_min: int
    ) -> None:
        self._queries = {query.id: query for query in queries}
        self._corpus = corpus
        self._contamination_min = contamination_min

    def score(self, case_id: str, answer: FoundFiles) -> Attempt:
        query = self._queries[case_id]
        outcome = Outcome(
            "pass",
            ranking=answer.paths[:DEPTH],
            scores=score(query, answer.paths, self._contamination_min),
            hint=answer.hint,
        )
        if not first_hit(query, answer.paths[:1]):
            reason = why_failed(query, answer.paths, self._corpus_files)
            outcome.status = "fail"
            outcome.cause = "wrong"
            outcome.reason = " ".join(reason.split())
        return Attempt(outcome, milliseconds=answer.milliseconds)

    def score_unanswered(self, case_id: str, outcome: Outcome) -> Outcome:
        return replace(outcome, scores=score(self._queries[case_id], []))

    @cached_property
    def _corpus_files(self) -> list[str] | None:
        """Listed only once a query fails, to tell whether any file could match."""
        if self._corpus is None:
            return None
        return list_paths(self._corpus)

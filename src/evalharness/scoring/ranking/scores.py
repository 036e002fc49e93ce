"""One query's part in each metric."""

from collections.abc import Collection, Sequence

from evalharness.metrics import METRICS
from evalharness.metrics.metric import DEPTH, Ranking
from evalharness.scoring.ranking.matching import mark
from evalharness.suites.queries import Query


def ranks_of_hits(
    query: Query, results: Sequence[str], barred: Collection[str] = ()
) -> list[int]:
    """The rank of each right result, from 1."""
    right = mark(query, results, barred).hits
    return [rank for rank, is_right in enumerate(right, 1) if is_right]


def score(
    query: Query,
    results: Sequence[str],
    contamination_min: int = 1,
    barred: Collection[str] = (),
) -> dict[str, float]:
    """`results` holds each once."""
    marked = mark(query, results[:DEPTH], barred)
    ranking = Ranking(**marked._asdict(), contamination_min=contamination_min)
    return {
        metric.name: metric.score_ranking(ranking)
        for metric in METRICS.values()
        if metric.score_ranking and (query.grades or not metric.needs_grades)
    }

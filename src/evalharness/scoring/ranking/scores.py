"""One query's part in each metric."""

from collections.abc import Sequence

from evalharness.metrics import METRICS
from evalharness.metrics.metric import DEPTH, Ranking
from evalharness.scoring.ranking.matching import hits
from evalharness.suites.queries import Query


def first_hit(query: Query, paths: Sequence[str]) -> int | None:
    """The rank of the first right file, from 1."""
    for rank, path in enumerate(paths, 1):
        if hits(query, path):
            return rank
    return None


def score(
    query: Query, paths: Sequence[str], contamination_min: int = 1
) -> dict[str, float]:
    """`paths` holds each file once."""
    top = paths[:DEPTH]
    graded = query.expected_files.items()
    ranking = Ranking(
        paths=top,
        hits=[hits(query, path) for path in top],
        grades={path: grade for path, grade in graded if hits(query, path)},
        contamination_min=contamination_min,
    )
    return {
        metric.name: metric.score_ranking(ranking)
        for metric in METRICS.values()
        if metric.score_ranking and (query.expected_files or not metric.needs_grades)
    }

"""One query's part in each metric."""

import math
from collections.abc import Iterable, Sequence

from evalharness.retrieval.matching import hits, is_test_file
from evalharness.suites.queries import Query

DEPTH = 10


def first_hit(query: Query, ranking: Sequence[str]) -> int | None:
    """The rank of the first right file, from 1."""
    return next((rank for rank, path in enumerate(ranking, 1) if hits(query, path)), None)


def score(query: Query, ranking: Sequence[str], contamination_min: int = 1) -> dict[str, float]:
    """`ranking` holds each file once."""
    top = ranking[:DEPTH]
    rank = first_hit(query, top) or math.inf
    scores = {
        "top1": float(rank == 1),
        "top3": float(rank <= 3),
        "contamination": float(sum(map(is_test_file, top[:3])) >= contamination_min),
        "mrr": 1 / rank,
    }
    if query.expected_files:
        grades = {path: grade for path, grade in query.expected_files.items() if hits(query, path)}
        ideal = _dcg(sorted(grades.values(), reverse=True)[:DEPTH])
        scores["ndcg10"] = _dcg(grades.get(path, 0) for path in top) / ideal if grades else 0.0
        scores["recall10"] = sum(path in grades for path in top) / len(grades) if grades else 0.0
    return scores


def _dcg(grades: Iterable[int]) -> float:
    """A grade is its own gain, as in trec_eval."""
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))

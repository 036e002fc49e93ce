"""How near the order of the files is to the ideal one."""

import math
from collections.abc import Sequence

from evalharness.metrics.metric import DEPTH, Metric, Ranking


def _score(ranking: Ranking) -> float:
    if not ranking.grades:
        return 0.0
    ideal = sorted(ranking.grades, reverse=True)[:DEPTH]
    return _discounted_gain(ranking.gains) / _discounted_gain(ideal)


def _discounted_gain(grades: Sequence[int]) -> float:
    """A grade is its own gain, as in trec_eval."""
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


METRIC = Metric("ndcg10", "nDCG@10", score_ranking=_score, needs_grades=True)

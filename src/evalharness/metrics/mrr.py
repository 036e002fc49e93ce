"""The reciprocal of the first right file's rank."""

from evalharness.metrics.metric import Metric, Ranking


def _score(ranking: Ranking) -> float:
    return 1 / ranking.first_hit


METRIC = Metric("mrr", "MRR@10", score_ranking=_score)

"""Whether the first file is a right one."""

from evalharness.metrics.metric import Metric, Ranking


def _score(ranking: Ranking) -> float:
    return float(ranking.first_hit == 1)


METRIC = Metric("top1", "Top-1 Accuracy", is_rate=True, score_ranking=_score)

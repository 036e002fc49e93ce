"""Whether a right file is among the first three."""

from evalharness.metrics.metric import Metric, Ranking


def _score(ranking: Ranking) -> float:
    return float(ranking.first_hit <= 3)


METRIC = Metric("top3", "Top-3 Recall", is_rate=True, score_ranking=_score)

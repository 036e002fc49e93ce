"""The share of the right files, ranges or ids that were returned."""

from evalharness.metrics.metric import Metric, Ranking


def _score(ranking: Ranking) -> float:
    if not ranking.grades:
        return 0.0
    return ranking.found / len(ranking.grades)


METRIC = Metric("recall10", "Recall@10", score_ranking=_score, needs_grades=True)

"""Whether test files crowd the first three."""

from evalharness.corpus_paths import is_test_file
from evalharness.metrics.metric import Metric, Ranking


def _score(ranking: Ranking) -> float:
    test_files = sum(is_test_file(path) for path in ranking.paths[:3])
    return float(test_files >= ranking.contamination_min)


METRIC = Metric(
    "contamination",
    "Spec Contamination",
    is_rate=True,
    lower_is_better=True,
    score_ranking=_score,
)

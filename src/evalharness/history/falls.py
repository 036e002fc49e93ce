"""Turns a fall in a score into a test that each run meets or misses. Pure functions.

The search for a failure then serves for it too, with all its care about noise.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evalharness.history.evidence import PassCount, odds_of_a_fall
from evalharness.metrics.metric import Metric
from evalharness.results import Outcome


class ScoreBar(NamedTuple):
    """How well a run must score to count as good."""

    metric: Metric
    least: float  # signed so that more is better

    def is_met_by(self, outcome: Outcome) -> bool:
        merit = _merit(outcome, self.metric)
        return merit >= self.least or math.isclose(merit, self.least)


def bar_between(
    good: Sequence[Outcome], bad: Sequence[Outcome], metric: Metric
) -> ScoreBar | None:
    """The one that best tells these runs apart. None if the bad ones look no worse.

    It is fitted to them, so only new runs can show that the fall is real.
    """
    good_merits = {_merit(outcome, metric) for outcome in good} - {-math.inf}
    if not good_merits:
        return None

    def odds(least: float) -> float:
        bar = ScoreBar(metric, least)
        return odds_of_a_fall(_count(good, bar), _count(bad, bar))

    least = max(sorted(good_merits), key=odds)
    if odds(least) <= 1:
        return None
    merits = [_merit(outcome, metric) for outcome in (*good, *bad)]
    below = [merit for merit in merits if -math.inf < merit < least]
    if len(good_merits) > 1 and below:  # a score that varies needs room to do so
        least = (least + max(below)) / 2
    return ScoreBar(metric, least)


def _merit(outcome: Outcome, metric: Metric) -> float:
    """To give no answer is worst, even where it costs nothing."""
    score = outcome.score(metric.name)
    if score is None or not outcome.is_answer:
        return -math.inf
    return metric.direction * score


def _count(outcomes: Sequence[Outcome], bar: ScoreBar) -> PassCount:
    return PassCount(sum(map(bar.is_met_by, outcomes)), len(outcomes))

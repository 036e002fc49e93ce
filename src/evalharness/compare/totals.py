"""A suite's figures, from its cases. No case ever leaves a denominator."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from evalharness.compare.changes import first_run_change
from evalharness.compare.statistics import (
    bonett_price,
    mcnemar_mid_p,
    percentile,
    sign_flip_p,
    wilson,
)
from evalharness.results import (
    PRIORITIES,
    RATES,
    Case,
    Difference,
    Metrics,
    Outcome,
    Scores,
    SuiteResult,
)

_RETRIEVAL_METRICS = ("top1", "top3", "contamination", "mrr", "ndcg10", "recall10")


def add_totals(suite: SuiteResult) -> None:
    names = _RETRIEVAL_METRICS if suite.kind == "retrieval" else ("pass_rate",)
    _fill(suite.head, [(case, case.head) for case in suite.cases], names)
    if suite.keyword:
        suite.keyword_baseline = Scores()
        _fill(
            suite.keyword_baseline,
            [(c, suite.keyword[c.id]) for c in suite.cases if c.id in suite.keyword],
            names,
        )
    if suite.base:
        _fill(
            suite.base, [(case, case.base) for case in suite.cases if case.base], names
        )
        compared = [case for case in suite.cases if was_compared(case)]
        suite.differences = None
        if compared and not base_did_not_run(suite):
            suite.differences = {
                name: _difference(compared, name) for name in suite.head.metrics
            }


def was_compared(case: Case) -> bool:
    """Whether both sides have a score for it that says something about their code."""
    return case.base is not None and first_run_change(case.base, case.head) != "unknown"


def base_did_not_run(suite: SuiteResult) -> bool:
    """Whether it lacks the code or the means for every case. Its zeros are then no score."""
    bases = [case.base for case in suite.cases if case.base]
    return bool(bases) and all(
        base.status == "error" or base.cause == "missing" for base in bases
    )


def scores_on(outcomes: Iterable[Outcome], metric: str) -> list[float]:
    return [
        score for outcome in outcomes if (score := outcome.score(metric)) is not None
    ]


def _means(outcomes: Sequence[Outcome], names: Sequence[str]) -> Metrics:
    return {
        name: math.fsum(scores) / len(scores)
        for name in names
        if (scores := scores_on(outcomes, name))
    }


def _fill(
    scores: Scores, pairs: list[tuple[Case, Outcome]], names: Sequence[str]
) -> None:
    def by(groups_of: Callable[[Case], Iterable[str]]) -> dict[str, Metrics]:
        groups = defaultdict(list)
        for case, outcome in pairs:
            for group in groups_of(case):
                groups[group].append(outcome)
        return {
            group: {"n": len(outcomes), **_means(outcomes, names)}
            for group, outcomes in groups.items()
        }

    scores.metrics = _means([outcome for _, outcome in pairs], names)
    scores.categories = by(lambda case: (case.category,))
    priorities = by(lambda case: (case.priority,))
    scores.priorities = {
        name: priorities[name] for name in PRIORITIES if name in priorities
    }
    scores.tags = by(lambda case: dict.fromkeys(case.tags or ()))
    n = len(pairs)
    scores.intervals = {
        name: wilson(round(rate * n), n)
        for name, rate in scores.metrics.items()
        if name in RATES
    }
    if scores.latency and (times := scores.latency.by_case.values()):
        scores.latency.p50, scores.latency.p95 = (
            percentile(times, 0.5),
            percentile(times, 0.95),
        )


def _difference(cases: list[Case], metric: str) -> Difference:
    pairs = (scores_on((case.base, case.head), metric) for case in cases if case.base)
    moves = [pair[1] - pair[0] for pair in pairs if len(pair) == 2]
    change = math.fsum(moves) / max(1, len(moves))
    if metric not in RATES:
        return Difference(change, sign_flip_p(moves))
    gains, losses = moves.count(1), moves.count(-1)
    return Difference(
        change, mcnemar_mid_p(gains, losses), bonett_price(gains, losses, len(moves))
    )

"""A suite's figures, from its cases. A mean that leaves any out has its count."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from evalharness.gate.changes import was_compared
from evalharness.gate.labels import confusions, macro_f1
from evalharness.gate.statistics import (
    bonett_price,
    mcnemar_mid_p,
    percentile,
    sign_flip_p,
    wilson,
)
from evalharness.metrics import METRICS, PASS_RATE, custom_metrics, metric_named
from evalharness.results import (
    Case,
    Difference,
    Latency,
    Metrics,
    Outcome,
    Scores,
    SuiteResult,
)
from evalharness.terms import PRIORITIES

_CaseOutcomes = list[tuple[Case, Outcome]]  # each case, with one side's outcome


def with_totals(suite: SuiteResult) -> SuiteResult:
    names = _reported_metrics(suite)
    heads = [(case, case.head) for case in suite.cases]
    totals = replace(suite, head=_scores(heads, names, suite.head.latency))
    if keyword := suite.keyword:
        found = [(case, keyword[case.id]) for case in suite.cases if case.id in keyword]
        totals.keyword_baseline = _scores(found, names, None)
    if suite.base:
        bases = [(case, case.base) for case in suite.cases if case.base]
        totals.base = _scores(bases, names, suite.base.latency)
        totals.differences = _differences(suite, list(totals.head.metrics))
    return totals


def scores_on(outcomes: Iterable[Outcome], metric: str) -> list[float]:
    scores = [outcome.score(metric) for outcome in outcomes]
    return [score for score in scores if score is not None]


def base_did_not_run(suite: SuiteResult) -> bool:
    """Whether the base's zeros are no score, since it answered no case."""
    bases = [case.base for case in suite.cases if case.base]
    if not bases or any(base.is_answer for base in bases):
        return False
    if all(base.status == "error" or base.cause == "missing" for base in bases):
        return True
    # It raised or crashed, and where the head passes every case that is a plain fix.
    return any(case.head.status != "pass" for case in suite.cases)


def neither_side_ran(suite: SuiteResult) -> bool:
    """Whether the head's zeros are no more of a score than the base's."""
    if any(case.head.is_answer for case in suite.cases):
        return False
    return base_did_not_run(suite)


def _reported_metrics(suite: SuiteResult) -> list[str]:
    """Those that its cases have scores for, or else the pass rate. Then its own."""
    scored: set[str] = set()
    for case in suite.cases:
        scored.update(case.head.scores or ())
    built_in = [name for name in METRICS if name in scored] or [PASS_RATE.name]
    return built_in + [metric.name for metric in custom_metrics(suite.gate)]


def _scores(
    scored: _CaseOutcomes, names: Sequence[str], latency: Latency | None
) -> Scores:
    outcomes = [outcome for _, outcome in scored]
    means = _means(outcomes, names)
    size = len(scored)
    intervals = {
        name: wilson(round(rate * size), size)
        for name, rate in means.items()
        if metric_named(name).is_rate
    }
    priorities = _by_group(scored, names, lambda case: [case.priority])
    labelled = [(case.label, got.label) for case, got in scored if case.label]
    return Scores(
        metrics=means,
        categories=_by_group(scored, names, lambda case: [case.category]),
        priorities={
            name: priorities[name] for name in PRIORITIES if name in priorities
        },
        tags=_by_group(scored, names, lambda case: dict.fromkeys(case.tags or ())),
        intervals=intervals,
        latency=_with_percentiles(latency),
        counts=_short_counts(outcomes, means) or None,
        macro_f1=macro_f1(labelled) if labelled else None,
        confusions=confusions(labelled) if labelled else None,
    )


def _short_counts(outcomes: Sequence[Outcome], names: Iterable[str]) -> dict[str, int]:
    """For each of a suite's own metrics that some cases lack, how many have it."""
    custom = [name for name in names if name not in METRICS]
    counts = {name: len(scores_on(outcomes, name)) for name in custom}
    return {name: size for name, size in counts.items() if size < len(outcomes)}


def _means(outcomes: Sequence[Outcome], names: Sequence[str]) -> Metrics:
    means: Metrics = {}
    for name in names:
        if scores := scores_on(outcomes, name):
            means[name] = math.fsum(scores) / len(scores)
    return means


def _by_group(
    scored: _CaseOutcomes,
    names: Sequence[str],
    groups_of: Callable[[Case], Iterable[str]],
) -> dict[str, Metrics]:
    groups = defaultdict(list)
    for case, outcome in scored:
        for group in groups_of(case):
            groups[group].append(outcome)
    return {
        group: {"n": len(outcomes), **_means(outcomes, names)}
        for group, outcomes in groups.items()
    }


def _with_percentiles(latency: Latency | None) -> Latency | None:
    if latency is None or not latency.by_case:
        return latency
    times = latency.by_case.values()
    return replace(latency, p50=percentile(times, 0.5), p95=percentile(times, 0.95))


def _differences(suite: SuiteResult, names: list[str]) -> dict[str, Difference] | None:
    compared = [case for case in suite.cases if was_compared(case)]
    if not compared or base_did_not_run(suite):
        return None
    moves = {name: _moves(compared, name) for name in names}
    return {
        name: _difference(moves[name], name)
        for name in names
        if moves[name] or name in METRICS
    }


def _moves(cases: list[Case], metric: str) -> list[float]:
    """Head less base, for each case that both sides scored."""
    moves = []
    for case in cases:
        assert case.base is not None
        before, after = case.base.score(metric), case.head.score(metric)
        if before is not None and after is not None:
            moves.append(after - before)
    return moves


def _difference(moves: list[float], metric: str) -> Difference:
    change = math.fsum(moves) / max(1, len(moves))
    if not metric_named(metric).is_rate:
        return Difference(change, sign_flip_p(moves))
    rises, falls = moves.count(1), moves.count(-1)
    interval = bonett_price(rises, falls, len(moves))
    return Difference(change, mcnemar_mid_p(rises, falls), interval)

"""What a gate allows a suite to lose, and how much of that the change has lost."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalharness.gate.changes import (
    cannot_be_traded,
    first_run_gain,
    gain_between,
    is_evidence,
    is_unsettled,
    main_metrics,
    steady_gain,
    was_compared,
)
from evalharness.gate.totals import scores_on
from evalharness.gate.trends import Round, Trend
from evalharness.metrics import metric_in
from evalharness.metrics.metric import Metric
from evalharness.results import Case, SuiteResult
from evalharness.terms import Gate

_SAFE_Z = 4  # standard errors


class Limit(NamedTuple):
    """One thing that a gate forbids: a drop in its metric, or crossing a bound."""

    metric: Metric
    direction: int  # 1 where a fall is the loss, -1 where a rise is
    bound: float | None = None  # a floor or a ceiling


class Loss(NamedTuple):
    """How a change fares against one limit. Amounts are sums over cases."""

    limit: Limit
    size: int  # the cases that have a score
    base_total: float
    confirmed: float  # net of confirmed gains
    trend: Trend
    noisy_by_case: Counter[str]  # over all rounds


def accepted_ids(suite: SuiteResult) -> set[str]:
    return {case_id for acceptance in suite.accepted for case_id in acceptance.cases}


def is_waived(suite: SuiteResult) -> bool:
    """Whether the change accepts whatever becomes of the suite."""
    return any(not acceptance.cases for acceptance in suite.accepted)


def watched_cases(suite: SuiteResult) -> list[Case]:
    priorities = suite.gate.priorities
    if not priorities:
        return suite.cases
    return [case for case in suite.cases if case.priority in priorities]


def drop_limit(gate: Gate) -> Limit:
    metric = metric_in(gate, gate.metric)
    return Limit(metric, metric.direction)


def bounds_of(gate: Gate) -> Iterator[Limit]:
    for name, floor in gate.min.items():
        yield Limit(metric_in(gate, name), 1, floor)
    for name, ceiling in gate.max.items():
        yield Limit(metric_in(gate, name), -1, ceiling)


def safely_bounded(suite: SuiteResult) -> set[Metric]:
    """The metrics that only have bounds, which noise cannot have made the head meet.

    A count of tokens differs on every call. Far below its ceiling, it needs no reruns.
    """
    bounds = list(bounds_of(suite.gate))
    at_risk = {limit.metric for limit in bounds if not _is_well_met(limit, suite)}
    return {limit.metric for limit in bounds} - at_risk - {*main_metrics(suite.gate)}


def _is_well_met(limit: Limit, suite: SuiteResult) -> bool:
    assert limit.bound is not None
    scores = scores_on((case.head for case in suite.cases), limit.metric.name)
    margin = limit.direction * math.fsum(score - limit.bound for score in scores)
    moves = [first_run_gain(case, limit.metric) for case in suite.cases]
    return margin > _SAFE_Z * math.hypot(*moves)


def losses_of(suite: SuiteResult) -> list[Loss]:
    """On the gate's own metric first, then on each floor and ceiling."""
    gate = suite.gate
    losses = [loss_on(bound, suite, suite.cases) for bound in bounds_of(gate)]
    if gate.defers_to_group:
        return losses
    return [loss_on(drop_limit(gate), suite, watched_cases(suite)), *losses]


def loss_on(limit: Limit, suite: SuiteResult, cases: list[Case]) -> Loss:
    accepted = accepted_ids(suite)
    steady_losses = []
    without_steady_move = []
    for case in cases:
        loss = _as_loss(steady_gain(case, limit.metric), limit)
        if loss and cannot_be_traded(case, limit.metric):
            continue  # as a loss it fails by itself, and as a gain it saves nothing
        is_accepted = case.id in accepted
        # A loss whose reruns were stopped does not count, but such a gain does: it
        # may be real, so the gate cannot fail. The suite is then incomplete.
        is_excused = is_accepted or is_unsettled(case)
        if loss < 0 or (loss > 0 and not is_excused):
            steady_losses.append(loss)
        elif loss == 0 and not is_accepted:
            without_steady_move.append(case)

    confirmed = math.fsum(steady_losses)
    if limit.bound is None and suite.gate.by == "case":
        confirmed = 0.0  # each loss fails by itself, and no gain pays for anything

    bases = (case.base for case in cases if case.base)
    base_scores = scores_on(bases, limit.metric.name)
    excess = confirmed - _allowance(limit, suite.gate, base_scores)
    repeats = suite.repeats.rounds if suite.repeats else 0
    by_round = _noisy_losses(limit, without_steady_move, repeats)
    by_case: Counter[str] = Counter()
    for losses in by_round:
        by_case.update(losses)
    rounds = [Round.of(list(losses.values())) for losses in by_round]
    return Loss(
        limit=limit,
        size=max(1, len(base_scores)),
        base_total=math.fsum(base_scores),
        confirmed=confirmed,
        trend=Trend(excess, rounds),
        noisy_by_case=by_case,
    )


def _as_loss(gain: float, limit: Limit) -> float:
    """A limit's direction need not be its metric's: a bad thing may have a floor."""
    return -gain * limit.direction * limit.metric.direction


def _allowance(limit: Limit, gate: Gate, base_scores: list[float]) -> float:
    if limit.bound is None:
        return gate.max_drop * len(base_scores)
    margin = limit.direction * math.fsum(score - limit.bound for score in base_scores)
    # Where the base misses the bound, the head may not miss it by more.
    return max(0.0, margin)


def _noisy_losses(
    limit: Limit, cases: list[Case], repeats: int
) -> list[dict[str, float]]:
    """For the first run and for each repeat, the losses by id."""
    first: dict[str, float] = {}
    later: list[dict[str, float]] = [{} for _ in range(repeats)]
    for case in cases:
        if gain := first_run_gain(case, limit.metric):
            first[case.id] = _as_loss(gain, limit)
        if case.repeats is None or not was_compared(case):
            continue
        runs = zip(later, case.repeats.base, case.repeats.head, strict=False)
        for losses, base, head in runs:
            if is_evidence(base, head):
                gain = gain_between(base, head, limit.metric)
                losses[case.id] = _as_loss(gain, limit)
    return [first, *later]

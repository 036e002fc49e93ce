"""A group's score and verdict. A pure function of its members, as a suite's gate is.

Each member counts alike, whatever its size. The members ran one after another, and
cannot be asked for more repeats, so their noise is judged as that of shards is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from evalharness.gate import reasons
from evalharness.gate.limits import (
    Limit,
    Loss,
    bounds_of,
    drop_limit,
    is_waived,
    loss_on,
)
from evalharness.gate.totals import base_did_not_run
from evalharness.gate.trends import (
    FIXED_REPEATS,
    SLACK,
    Round,
    Trend,
    is_doubtful,
    rule_on_merged,
)
from evalharness.results import GroupResult, Metrics, SuiteResult
from evalharness.terms import Gate

_UNDECIDED = (
    "the flaky cases may have got worse, but a member could not be repeated. "
    f"It needs a `gate.rounds` of {FIXED_REPEATS} or more, and its service up"
)


def gate_group(
    group: GroupResult, suites: Sequence[SuiteResult], *, is_whole: bool
) -> GroupResult:
    """`suites` have their figures and verdicts. A part of a run cannot fail a group."""
    members = [suite for suite in suites if suite.name in group.suites]
    group = replace(group, verdict="pass", reasons=[], base=None)
    # The zeros of a member that could not run are no score.
    could_run = all(_could_run(suite) for suite in members)
    group.head = (
        means_of([suite.head.metrics for suite in members]) if could_run else {}
    )
    bases = [s.base.metrics for s in members if s.base and not base_did_not_run(s)]
    if len(bases) == len(members):
        group.base = means_of(bases)

    unmeasured = set(group.suites) - {
        suite.name for suite in members if suite.verdict != "incomplete"
    }
    if unmeasured:  # its gain might have paid for the others' losses
        reason = f"its member `{min(unmeasured)}` was not measured in full"
        return replace(group, verdict="incomplete", reasons=[reason])
    if not is_whole or any(len(suite.cases) != suite.size for suite in members):
        return group
    if members[0].base is None:
        return _gate_one_side(group)
    return _gate_comparison(group, members)


def _could_run(suite: SuiteResult) -> bool:
    return not suite.cases or any(case.head.status != "error" for case in suite.cases)


def means_of(members: list[Metrics]) -> Metrics:
    """Of the metrics that all members have."""
    means: Metrics = {}
    for name in members[0] if members else ():
        if all(name in metrics for metrics in members):
            means[name] = math.fsum(each[name] for each in members) / len(members)
    return means


def missed_bounds(gate: Gate, means: Metrics) -> list[str]:
    misses = []
    for limit in bounds_of(gate):
        value = means.get(limit.metric.name)
        assert limit.bound is not None
        if value is not None and limit.direction * (value - limit.bound) < -SLACK:
            misses.append(reasons.describe_miss(limit, value))
    return misses


def _gate_one_side(group: GroupResult) -> GroupResult:
    misses = missed_bounds(group.gate, group.head)
    return replace(group, verdict="fail" if misses else "pass", reasons=misses)


def _gate_comparison(group: GroupResult, members: list[SuiteResult]) -> GroupResult:
    gate = group.gate
    cut_short = any(suite.repeats and suite.repeats.stopped_by for suite in members)
    failures = []
    is_undecided = False
    for limit in (drop_limit(gate), *bounds_of(gate)):
        loss = _pooled_loss(limit, gate, members)
        ruling = rule_on_merged(loss.trend, cut_short=cut_short)
        if ruling == "fail":
            failures.append(reasons.describe_loss(loss, gate))
        elif ruling == "repeat" and is_doubtful(loss.trend):
            is_undecided = True
    if failures:
        return replace(group, verdict="fail", reasons=failures)
    if is_undecided:
        return replace(group, verdict="incomplete", reasons=[_UNDECIDED])
    return group


def _pooled_loss(limit: Limit, gate: Gate, members: list[SuiteResult]) -> Loss:
    """As for a suite of one case, whose score is the group's."""
    base_mean = confirmed = 0.0
    rounds: list[Round] = []
    for suite in members:
        loss = loss_on(limit, suite, suite.cases)
        weight = 1 / (loss.size * len(members))
        base_mean += weight * loss.base_total
        if not is_waived(suite):
            confirmed += weight * loss.confirmed
            rounds = _with_member(rounds, loss.trend.rounds, weight)

    allowance = gate.max_drop
    if limit.bound is not None:
        # Where the base misses the bound, the head may not miss it by more.
        allowance = max(0.0, limit.direction * (base_mean - limit.bound))
    trend = Trend(confirmed - allowance, rounds or [Round(0, 0)])
    return Loss(limit, 1, base_mean, confirmed, trend, Counter())


def _with_member(
    rounds: list[Round], added: Sequence[Round], weight: float
) -> list[Round]:
    """A member that made fewer repeats saw no noise, and adds nothing to the rest."""
    pairs = zip_longest(rounds, added[: FIXED_REPEATS + 1], fillvalue=Round(0, 0))
    return [
        Round(old.loss + weight * new.loss, old.squares + weight**2 * new.squares)
        for old, new in pairs
    ]

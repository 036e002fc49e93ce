"""A gate as a list of rules, and how a change fares against each.

A rule is decided on the mean of its members' means. A suite is its own only member, so
suites, groups and merged shards are all decided here.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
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
from evalharness.gate.trends import (
    FIXED_REPEATS,
    SLACK,
    Round,
    Ruling,
    Trend,
    rule_on,
    rule_on_merged,
)
from evalharness.metrics import metric_in
from evalharness.metrics.metric import Metric
from evalharness.results import Case, SuiteResult
from evalharness.terms import Gate

_SAFE_Z = 4  # standard errors


class Rule(NamedTuple):
    """One thing that a gate forbids: a drop in a metric, or crossing a bound."""

    metric: Metric
    direction: int  # 1 where a fall is the loss, -1 where a rise is
    bound: float | None = None  # a floor or a ceiling
    max_drop: float = 0.0
    by_case: bool = False  # then each loss fails by itself, and no gain pays for it
    priorities: Sequence[str] | None = None  # of its cases, unless it covers all

    def is_missed_by(self, mean: float) -> bool:
        return self.bound is not None and self.direction * (mean - self.bound) < -SLACK

    def allowance(self, base: float) -> float:
        """How much a base with this mean may lose."""
        if self.bound is None:
            return self.max_drop
        # Where the base misses the bound, the head may not miss it by more.
        return max(0.0, self.direction * (base - self.bound))


class Decision(NamedTuple):
    """A rule's ruling on a change, with its evidence. Amounts are sums over cases."""

    rule: Rule
    ruling: Ruling
    size: int  # the cases that have a score
    base_total: float
    confirmed: float  # the loss, net of confirmed gains
    trend: Trend
    noisy_by_case: Counter[str]  # over all rounds


class _Losses(NamedTuple):
    """One member's, on one rule."""

    base_scores: list[float]
    confirmed: float
    noisy: list[dict[str, float]]  # by id, for the first run and for each repeat


def rules_of(gate: Gate) -> list[Rule]:
    """On the gate's own metric first, then on each floor and ceiling."""
    if gate.defers_to_group:
        return bounds_of(gate)
    metric = metric_in(gate, gate.metric)
    by_case = gate.by == "case"
    drop = Rule(metric, metric.direction, None, gate.max_drop, by_case, gate.priorities)
    return [drop, *bounds_of(gate)]


def bounds_of(gate: Gate) -> list[Rule]:
    floors = [Rule(metric_in(gate, name), 1, low) for name, low in gate.min.items()]
    tops = [Rule(metric_in(gate, name), -1, top) for name, top in gate.max.items()]
    return floors + tops


def accepted_ids(suite: SuiteResult) -> set[str]:
    return {case_id for acceptance in suite.accepted for case_id in acceptance.cases}


def is_waived(suite: SuiteResult) -> bool:
    """Whether the change accepts whatever becomes of the suite."""
    return any(not acceptance.cases for acceptance in suite.accepted)


def watched_cases(suite: SuiteResult) -> list[Case]:
    return _with_priority(suite.gate.priorities, suite.cases)


def _with_priority(priorities: Sequence[str] | None, cases: list[Case]) -> list[Case]:
    return [case for case in cases if not priorities or case.priority in priorities]


def safely_bounded(suite: SuiteResult) -> set[Metric]:
    """The metrics that only have bounds, which noise cannot have made the head meet.

    A count of tokens differs on every call. Far below its ceiling, it needs no reruns.
    """
    bounds = bounds_of(suite.gate)
    at_risk = {rule.metric for rule in bounds if not _is_well_met(rule, suite)}
    return {rule.metric for rule in bounds} - at_risk - {*main_metrics(suite.gate)}


def _is_well_met(rule: Rule, suite: SuiteResult) -> bool:
    assert rule.bound is not None
    scores = scores_on((case.head for case in suite.cases), rule.metric.name)
    margin = rule.direction * math.fsum(score - rule.bound for score in scores)
    moves = [first_run_gain(case, rule.metric) for case in suite.cases]
    return margin > _SAFE_Z * math.hypot(*moves)


def decide(
    gate: Gate, members: Sequence[SuiteResult], *, merged: bool = False
) -> list[Decision]:
    """`merged` says that the repeats were made before anyone could see the whole."""
    return [_decide(rule, members, merged) for rule in rules_of(gate)]


def _decide(rule: Rule, members: Sequence[SuiteResult], merged: bool) -> Decision:
    by_member = [_losses_on(rule, suite) for suite in members]
    size = sum(max(1, len(losses.base_scores)) for losses in by_member)
    base_total = confirmed = 0.0
    rounds = [Round(0, 0)]
    noisy_by_case: Counter[str] = Counter()
    for suite, losses in zip(members, by_member, strict=True):
        # Each member counts alike, whatever its size.
        weight = size / len(members) / max(1, len(losses.base_scores))
        base_total += weight * math.fsum(losses.base_scores)
        if is_waived(suite):
            continue
        confirmed += weight * losses.confirmed
        # Any further repeats were chosen by the member's own rules, and would bias it.
        noisy = losses.noisy[: FIXED_REPEATS + 1] if merged else losses.noisy
        rounds = _with_member(rounds, noisy, weight)
        for by_id in noisy:
            noisy_by_case.update(by_id)

    trend = Trend(confirmed - size * rule.allowance(base_total / size), rounds)
    cut_short = any(suite.repeats and suite.repeats.stopped_by for suite in members)
    ruling = rule_on_merged(trend, cut_short=cut_short) if merged else rule_on(trend)
    return Decision(rule, ruling, size, base_total, confirmed, trend, noisy_by_case)


def _with_member(
    rounds: list[Round], noisy: list[dict[str, float]], weight: float
) -> list[Round]:
    """A member that made fewer repeats saw no noise, and adds nothing to the rest."""
    added = [Round.of([weight * loss for loss in each.values()]) for each in noisy]
    return [
        Round(old.loss + new.loss, old.squares + new.squares)
        for old, new in zip_longest(rounds, added, fillvalue=Round(0, 0))
    ]


def _losses_on(rule: Rule, suite: SuiteResult) -> _Losses:
    cases = _with_priority(rule.priorities, suite.cases)
    accepted = accepted_ids(suite)
    steady_losses = []
    without_steady_move = []
    for case in cases:
        loss = _as_loss(steady_gain(case, rule.metric), rule)
        if loss and cannot_be_traded(case, rule.metric):
            continue  # as a loss it fails by itself, and as a gain it saves nothing
        is_accepted = case.id in accepted
        # A loss whose reruns were stopped does not count, but such a gain does: it
        # may be real, so the gate cannot fail. The suite is then incomplete.
        is_excused = is_accepted or is_unsettled(case)
        if loss < 0 or (loss > 0 and not is_excused):
            steady_losses.append(loss)
        elif loss == 0 and not is_accepted:
            without_steady_move.append(case)

    repeats = suite.repeats.rounds if suite.repeats else 0
    return _Losses(
        scores_on((case.base for case in cases if case.base), rule.metric.name),
        0.0 if rule.by_case else math.fsum(steady_losses),
        _noisy_losses(rule, without_steady_move, repeats),
    )


def _as_loss(gain: float, rule: Rule) -> float:
    """A rule's direction need not be its metric's: a bad thing may have a floor."""
    return -gain * rule.direction * rule.metric.direction


def _noisy_losses(
    rule: Rule, cases: list[Case], repeats: int
) -> list[dict[str, float]]:
    first: dict[str, float] = {}
    later: list[dict[str, float]] = [{} for _ in range(repeats)]
    for case in cases:
        if gain := first_run_gain(case, rule.metric):
            first[case.id] = _as_loss(gain, rule)
        if case.repeats is None or not was_compared(case):
            continue
        runs = zip(later, case.repeats.base, case.repeats.head, strict=False)
        for losses, base, head in runs:
            if is_evidence(base, head):
                gain = gain_between(base, head, rule.metric)
                losses[case.id] = _as_loss(gain, rule)
    return [first, *later]

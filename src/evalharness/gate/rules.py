"""A gate as a list of rules, and how a change fares against each.

A rule is decided on the mean of its members' means. A suite is its own only member, so
suites, groups and merged shards are all decided here.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean, median
from typing import NamedTuple

from evalharness.gate.changes import (
    cannot_be_traded,
    first_run_gain,
    gain_between,
    is_evidence,
    is_unsettled,
    state_from_wins,
    steady_gain,
    was_compared,
)
from evalharness.gate.statistics import percentile
from evalharness.gate.totals import scores_on
from evalharness.gate.trends import (
    FAILING_Z,
    FIXED_REPEATS,
    SLACK,
    Round,
    Ruling,
    Trend,
    caution_among,
    rule_on,
    rule_on_merged,
)
from evalharness.metrics import PASS_RATE, metric_in
from evalharness.metrics.metric import Metric
from evalharness.results import Case, Outcome, SuiteResult
from evalharness.terms import LATENCIES, Drop, Gate

_CLEAR_MARGIN = 3  # standard errors between a first run and a limit
_BUILT_IN_METRICS = 2  # they move together, so all of them count as so many
_LEAST_DELAY = 1.0  # milliseconds. Less may be the difference between two folders
_RULINGS: dict[str, Ruling] = {"confirmed": "fail", "open": "repeat", "noisy": "pass"}


class Rule(NamedTuple):
    """One thing that a gate forbids: a drop in a metric, or crossing a bound."""

    metric: Metric
    direction: int  # 1 where a fall is the loss, -1 where a rise is
    bound: float | None = None  # a floor or a ceiling
    drop: Drop = Drop()
    by_case: bool = False  # then each loss fails by itself, and no gain pays for it
    priorities: Sequence[str] | None = None  # of its cases, unless it covers all
    caution: float = 1.0

    @property
    def name(self) -> str:
        return self.metric.name

    def is_missed_by(self, mean: float) -> bool:
        return self.bound is not None and self.direction * (mean - self.bound) < -SLACK

    def allowance(self, base: float) -> float:
        """How much a base with this mean may lose."""
        if self.bound is None:
            return self.drop.amount * (abs(base) if self.drop.is_share else 1)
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
    """On each metric that may not drop, and then on each floor and ceiling."""
    rules = []
    for name, drop in {} if gate.defers_to_group else gate.allowed_drops.items():
        by_case = gate.by == "case" and not drop.amount and not gate.is_latency(name)
        rule = _rule_on_metric(name, gate)
        rules.append(
            rule._replace(drop=drop, by_case=by_case, priorities=gate.priorities)
        )
    return rules + bounds_of(gate)


def bounds_of(gate: Gate) -> list[Rule]:
    return [
        _rule_on_metric(name, gate)._replace(direction=direction, bound=bound)
        for direction, bounds in [(1, gate.min), (-1, gate.max)]
        for name, bound in bounds.items()
    ]


def _rule_on_metric(name: str, gate: Gate) -> Rule:
    metric = metric_in(gate, name)
    if name == gate.quality:
        return Rule(metric, metric.direction)
    return Rule(metric, metric.direction, caution=caution_among(other_metrics(gate)))


def other_metrics(gate: Gate) -> int:
    """How many may share a small part of the false alarms, beside the main one."""
    return _BUILT_IN_METRICS + len(gate.better or ())


def accepted_ids(suite: SuiteResult) -> set[str]:
    return {case_id for acceptance in suite.accepted for case_id in acceptance.cases}


def is_waived(suite: SuiteResult) -> bool:
    """Whether the change accepts whatever becomes of the suite."""
    return any(not acceptance.cases for acceptance in suite.accepted)


def watched_cases(suite: SuiteResult) -> list[Case]:
    return _with_priority(suite.gate.priorities, suite.cases)


def _with_priority(priorities: Sequence[str] | None, cases: list[Case]) -> list[Case]:
    return [case for case in cases if not priorities or case.priority in priorities]


def clearly_decided(suite: SuiteResult) -> set[Metric]:
    """The metrics whose rules the first run settles, so that no case is rerun for them.

    A count of tokens differs on every call. Far from its limit, that does not matter.
    """
    gate = suite.gate
    names = [PASS_RATE.name, gate.quality, *(gate.group_metrics or ())]
    rules = [rule for rule in rules_of(gate) if rule.name not in names]
    unclear = {rule.metric for rule in rules if not _is_clear(rule, suite)}
    return {rule.metric for rule in rules} - unclear


def _is_clear(rule: Rule, suite: SuiteResult) -> bool:
    cases = _with_priority(rule.priorities, suite.cases)
    bases = scores_on((case.base for case in cases if case.base), rule.name)
    if rule.by_case or not bases:
        return False
    accepted = accepted_ids(suite)
    losses = []
    for case in cases:
        if case.base and case.base.score(rule.name) is not None:
            is_out = case.id in accepted or cannot_be_traded(case, rule.metric)
            gain = 0.0 if is_out else first_run_gain(case, rule.metric)
            losses.append(_as_loss(gain, rule))
    allowance = rule.allowance(fmean(bases))
    excesses = [loss - allowance for loss in losses]
    excess = math.fsum(excesses)
    if excess > 0:
        is_real = math.fsum(losses) > FAILING_Z * rule.caution * math.hypot(*losses)
        return is_real and excess > _CLEAR_MARGIN * math.hypot(*excesses)
    return -excess > _CLEAR_MARGIN * math.hypot(*losses)


def decide(
    gate: Gate, members: Sequence[SuiteResult], *, merged: bool = False
) -> list[Decision]:
    """`merged` says that the repeats were made before anyone could see the whole."""
    return [
        _decide_on_times(rule, members[0])
        if gate.is_latency(rule.name)
        else _decide(rule, members, merged)
        for rule in rules_of(gate)
    ]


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

    excess = confirmed - size * rule.allowance(base_total / size)
    trend = Trend(excess, rounds, rule.caution)
    cut_short = any(suite.repeats and suite.repeats.stopped_by for suite in members)
    ruling = rule_on_merged(trend, cut_short=cut_short) if merged else rule_on(trend)
    return Decision(rule, ruling, size, base_total, confirmed, trend, noisy_by_case)


def _decide_on_times(rule: Rule, suite: SuiteResult) -> Decision:
    """A percentile is one figure a run, so it is confirmed as one case's move is."""
    cases = _with_priority(rule.priorities, suite.cases)
    accepted = accepted_ids(suite)
    runs = 1 + (suite.repeats.rounds if suite.repeats else 0)
    bases, heads = [], []
    for run in range(runs):
        pairs = [_pair_in(run, case) for case in cases if case.id not in accepted]
        timed = [pair for pair in pairs if all(map(_is_timed, pair))]
        bases.append(latency_of([base for base, _ in timed], rule))
        heads.append(latency_of([head for _, head in timed], rule))

    limits = [base + max(rule.allowance(base), _LEAST_DELAY) for base in bases]
    wins = sum(limit < min(heads) for limit in limits)
    state = state_from_wins(wins, runs, 0) if wins else "noisy"
    base, loss = median(bases), median(heads) - median(bases)
    excess = 0.0 if state == "noisy" else median(heads) - median(limits)
    trend = Trend(excess, [Round(0, 0)] * runs)
    return Decision(rule, _RULINGS[state], 1, base, loss, trend, Counter())


def latency_of(outcomes: Sequence[Outcome], rule: Rule) -> float:
    times = [each.milliseconds for each in outcomes if each.milliseconds is not None]
    return percentile(times, LATENCIES[rule.name]) if times else 0.0


def _is_timed(outcome: Outcome) -> bool:
    return outcome.milliseconds is not None


def _pair_in(run: int, case: Case) -> tuple[Outcome, Outcome]:
    """The first stands in where the case's shard made fewer runs."""
    assert case.base is not None
    if case.repeats and 0 < run <= len(case.repeats.base):
        return case.repeats.base[run - 1], case.repeats.head[run - 1]
    return case.base, case.head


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
        scores_on((case.base for case in cases if case.base), rule.name),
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

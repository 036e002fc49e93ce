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

from evalharness.gate import changes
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
from evalharness.metrics import PASS_RATE, Metric, metric_in
from evalharness.results import Case, Outcome, RunPair, SuiteResult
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
        if self.bound is None:
            return False
        return self.direction * (self.bound - mean) > SLACK

    def loss_from(self, gain: float) -> float:
        """Its direction need not be its metric's: a bad thing may have a floor."""
        return -gain * self.direction * self.metric.direction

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
    drops = {} if gate.defers_to_group else gate.allowed_drops
    for name, drop in drops.items():
        by_case = gate.by == "case" and not drop.amount and not gate.is_latency(name)
        rule = _rule_on_metric(name, gate)
        rule = rule._replace(drop=drop, by_case=by_case, priorities=gate.priorities)
        rules.append(rule)
    return rules + bounds_of(gate)


def bounds_of(gate: Gate) -> list[Rule]:
    rules = []
    for direction, bounds in [(1, gate.min), (-1, gate.max)]:
        for name, bound in bounds.items():
            rule = _rule_on_metric(name, gate)
            rules.append(rule._replace(direction=direction, bound=bound))
    return rules


def _rule_on_metric(name: str, gate: Gate) -> Rule:
    metric = metric_in(gate, name)
    if name == gate.quality:
        return Rule(metric, metric.direction)
    return Rule(metric, metric.direction, caution=caution_among(other_metrics(gate)))


def is_main(name: str, gate: Gate) -> bool:
    """A move in any other metric takes more pairs to confirm."""
    return name in (PASS_RATE.name, gate.quality)


def other_metrics(gate: Gate) -> int:
    """How many may share a small part of the false alarms, beside the main one."""
    return _BUILT_IN_METRICS + len(gate.better or ())


def cases_at_stake(suite: SuiteResult, priorities: Sequence[str] | None) -> list[Case]:
    """Those of these priorities, or of any, less those whose loss is accepted."""
    accepted = suite.accepted_ids
    cases = _with_priority(priorities, suite)
    return [case for case in cases if case.id not in accepted]


def _with_priority(priorities: Sequence[str] | None, suite: SuiteResult) -> list[Case]:
    if not priorities:
        return suite.cases
    return [case for case in suite.cases if case.priority in priorities]


def clearly_decided(suite: SuiteResult) -> set[Metric]:
    """The metrics whose rules the first run settles, so that no case is rerun for them.

    A count of tokens differs on every call. Far from its limit, that does not matter.
    """
    gate = suite.gate
    rules = [rule for rule in rules_of(gate) if not is_main(rule.name, gate)]
    rules = [rule for rule in rules if rule.name not in (gate.group_metrics or ())]
    unclear = {rule.metric for rule in rules if not _is_clear(rule, suite)}
    return {rule.metric for rule in rules} - unclear


def _is_clear(rule: Rule, suite: SuiteResult) -> bool:
    accepted = suite.accepted_ids
    bases = []
    losses = []
    for case in _with_priority(rule.priorities, suite):
        base, _ = case.pair
        score = base.score(rule.name)
        if score is None:
            continue
        is_out = case.id in accepted or changes.cannot_be_traded(case, rule.metric)
        gain = 0.0 if is_out else changes.first_run_gain(case, rule.metric)
        bases.append(score)
        losses.append(rule.loss_from(gain))
    if rule.by_case or not bases:
        return False

    allowance = rule.allowance(fmean(bases))
    excesses = [loss - allowance for loss in losses]
    excess = math.fsum(excesses)
    spread = math.hypot(*losses)
    if excess <= 0:
        return -excess > _CLEAR_MARGIN * spread
    is_real = math.fsum(losses) > FAILING_Z * rule.caution * spread
    return is_real and excess > _CLEAR_MARGIN * math.hypot(*excesses)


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
    rounds = [Round()]
    noisy_by_case: Counter[str] = Counter()
    for suite, losses in zip(members, by_member, strict=True):
        # Each member counts alike, whatever its size.
        weight = size / len(members) / max(1, len(losses.base_scores))
        base_total += weight * math.fsum(losses.base_scores)
        if suite.is_waived:
            continue
        confirmed += weight * losses.confirmed
        # Any further repeats were chosen by the member's own rules, and would bias it.
        noisy = losses.noisy[: FIXED_REPEATS + 1] if merged else losses.noisy
        rounds = _with_member(rounds, noisy, weight)
        for by_id in noisy:
            noisy_by_case.update(by_id)

    excess = confirmed - size * rule.allowance(base_total / size)
    trend = Trend(excess, rounds, rule.caution)
    if merged:
        cut_short = any(suite.repeats_stopped_by for suite in members)
        ruling = rule_on_merged(trend, cut_short=cut_short)
    else:
        ruling = rule_on(trend)
    return Decision(rule, ruling, size, base_total, confirmed, trend, noisy_by_case)


def _decide_on_times(rule: Rule, suite: SuiteResult) -> Decision:
    """A percentile is one figure a run, so it is confirmed as one case's move is."""
    cases = cases_at_stake(suite, rule.priorities)
    bases = []
    heads = []
    for run in range(suite.runs):
        pairs = [_pair_in(run, case) for case in cases]
        timed = list(filter(_is_timed, pairs))
        bases.append(latency_of([base for base, _ in timed], rule))
        heads.append(latency_of([head for _, head in timed], rule))

    limits = [base + max(rule.allowance(base), _LEAST_DELAY) for base in bases]
    wins = sum(limit < min(heads) for limit in limits)
    state = changes.state_from_wins(wins, suite.runs, 0) if wins else "noisy"
    before = median(bases)
    now = median(heads)
    excess = 0.0 if state == "noisy" else now - median(limits)
    trend = Trend(excess, [Round()] * suite.runs)
    return Decision(rule, _RULINGS[state], 1, before, now - before, trend, Counter())


def latency_of(outcomes: Sequence[Outcome], rule: Rule) -> float:
    times = [each.milliseconds for each in outcomes if each.milliseconds is not None]
    return percentile(times, LATENCIES[rule.name]) if times else 0.0


def _is_timed(pair: RunPair) -> bool:
    return all(side.milliseconds is not None for side in pair)


def _pair_in(run: int, case: Case) -> RunPair:
    """The first stands in where the case's shard made fewer runs."""
    if case.repeats and 0 < run <= len(case.repeats.base):
        return case.repeats.pairs[run - 1]
    return case.pair


def _with_member(
    rounds: list[Round], noisy: list[dict[str, float]], weight: float
) -> list[Round]:
    """A member that made fewer repeats saw no noise, and adds nothing to the rest."""
    added = [Round.of(losses.values(), weight) for losses in noisy]
    return [
        Round(old.loss + new.loss, old.squares + new.squares)
        for old, new in zip_longest(rounds, added, fillvalue=Round())
    ]


def _losses_on(rule: Rule, suite: SuiteResult) -> _Losses:
    cases = _with_priority(rule.priorities, suite)
    accepted = suite.accepted_ids
    steady_losses = []
    noisy: list[dict[str, float]] = [{} for _ in range(suite.runs)]
    for case in cases:
        loss = rule.loss_from(changes.steady_gain(case, rule.metric))
        if loss and changes.cannot_be_traded(case, rule.metric):
            continue  # as a loss it fails by itself, and as a gain it saves nothing
        is_accepted = case.id in accepted
        # A loss whose reruns were stopped does not count, but such a gain does: it
        # may be real, so the gate cannot fail. The suite is then incomplete.
        is_excused = is_accepted or changes.is_unsettled(case)
        if loss < 0 or (loss > 0 and not is_excused):
            steady_losses.append(loss)
        elif loss == 0 and not is_accepted:
            gains = changes.gains_by_run(case, rule.metric)
            for losses, gain in zip(noisy, gains, strict=False):
                if gain:
                    losses[case.id] = rule.loss_from(gain)

    bases = [case.base for case in cases if case.base]
    confirmed = 0.0 if rule.by_case else math.fsum(steady_losses)
    return _Losses(scores_on(bases, rule.name), confirmed, noisy)

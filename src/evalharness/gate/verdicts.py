"""The verdict of a suite or a group: a pure function of its cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from statistics import fmean
from typing import Literal

from evalharness.findings import Finding, count
from evalharness.gate import gaps, reasons, sealed
from evalharness.gate.changes import (
    cannot_be_traded,
    classify,
    is_unsettled,
    steady_gain,
)
from evalharness.gate.model_use import unseen_model_use
from evalharness.gate.rules import (
    Rule,
    accepted_ids,
    bounds_of,
    decide,
    is_waived,
    latency_of,
    rules_of,
    watched_cases,
)
from evalharness.gate.totals import scores_on
from evalharness.gate.trends import FIXED_REPEATS, is_doubtful
from evalharness.metrics import gated_metrics
from evalharness.metrics.metric import Metric
from evalharness.results import Case, GroupResult, Outcome, SuiteResult, Verdict
from evalharness.terms import Gate

# A part, such as one shard, cannot tell what its drop or its rate adds up to.
Extent = Literal["whole", "part", "merged"]

_RENAMED = (
    "The head lacks a target that the base has. If its module was renamed, say so in "
    'evalharness.toml: `moved = { "old.py" = "new.py" }`.'
)
_UNDECIDED = (
    "the flaky cases may have got worse, but a member could not be repeated. "
    f"It needs a `gate.rounds` of {FIXED_REPEATS} or more, and its service up"
)


@dataclass(frozen=True)
class SuiteVerdict:
    failures: list[str] = field(default_factory=list)
    # An error among them is something that was not measured.
    findings: list[Finding] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def gaps(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return "fail"
        return "incomplete" if self.gaps else "pass"


def gate_suite(suite: SuiteResult, extent: Extent = "whole") -> SuiteVerdict:
    is_whole = extent != "part"
    unseen = unseen_model_use(suite) if is_whole else []
    if suite.base is None:
        failures = list(_failed_cases(suite))
        failures += _missed_bounds(suite.gate, [suite]) if is_whole else []
        return SuiteVerdict(failures, gaps.of_one_side(suite, is_whole) + unseen)
    if is_waived(suite):
        return SuiteVerdict()

    failures = list(regressions(suite))
    findings = gaps.of_comparison(suite, is_whole) + unseen
    remarks = [_RENAMED] if any(map(_lost_its_target, suite.cases)) else []
    decisions = []
    if is_whole:
        decisions = decide(suite.gate, [suite], merged=extent == "merged")

    for decision in decisions:
        if decision.ruling == "fail":
            failures.append(reasons.describe_loss(decision))
            if not decision.trend.has_excess:
                remarks.append(reasons.more_than_chance(decision))
    if failures:  # then the other rules get no repeats, and need none
        decisions = []
    for decision in decisions:
        trend = decision.trend
        if decision.ruling == "repeat" and is_doubtful(trend):
            findings.append(gaps.too_few_repeats(suite))
        elif decision.ruling == "repeat":
            remarks.append(gaps.repeats_cut_short(trend, suite))
        elif trend.has_excess:
            remarks.append(reasons.paid_for(decision))
        elif trend.repeats:
            remarks.append(reasons.within_chance(decision))
    failures += sealed.failures(suite)
    findings += sealed.findings(suite)
    # Several rules may have the same to say.
    return SuiteVerdict(
        failures, list(dict.fromkeys(findings)), list(dict.fromkeys(remarks))
    )


def gate_group(group: GroupResult, members: Sequence[SuiteResult]) -> GroupResult:
    """`members` have their verdicts. A part of a run cannot fail a group."""
    measured = {suite.name for suite in members if suite.verdict != "incomplete"}
    # Its gain might have paid for the others' losses.
    if unmeasured := set(group.suites) - measured:
        reason = f"its member `{min(unmeasured)}` was not measured in full"
        return replace(group, verdict="incomplete", reasons=[reason])

    failures, decisions = [], []
    is_whole = all(len(suite.cases) == suite.size for suite in members)
    if is_whole and members[0].base is None:
        failures = list(_missed_bounds(group.gate, members))
    elif is_whole:
        # The members ran one after another, and cannot be asked for more repeats.
        decisions = decide(group.gate, members, merged=True)
        failed = [each for each in decisions if each.ruling == "fail"]
        failures = list(map(reasons.describe_loss, failed))
    if failures:
        return replace(group, verdict="fail", reasons=failures)
    if any(each.ruling == "repeat" and is_doubtful(each.trend) for each in decisions):
        return replace(group, verdict="incomplete", reasons=[_UNDECIDED])
    return replace(group, verdict="pass", reasons=[])


def regressions(suite: SuiteResult) -> Iterator[str]:
    """The failures that no other case can pay for."""
    gate = suite.gate
    if gate.by == "metric":
        noun = "critical case"
        cases = [case for case in suite.cases if case.priority == "critical"]
    else:
        noun = "case"
        cases = watched_cases(suite)
    accepted = accepted_ids(suite)
    cases = [case for case in cases if case.id not in accepted]
    others = [case for case in cases if classify(case, gate) != "regressed"]
    if regressed := len(cases) - len(others):
        yield f"{count(regressed, noun)} regressed"
    for metric in (rule.metric for rule in rules_of(gate) if rule.by_case):
        if scored_worse := sum(_scored_worse(case, metric) for case in others):
            yield f"{count(scored_worse, noun)} got worse on {metric.label}"
    yield from _lost_scores(suite)


def _lost_scores(suite: SuiteResult) -> Iterator[str]:
    """A case that gives no answer uses no tokens, and that must not be a saving."""
    accepted = accepted_ids(suite)
    cases = [case for case in watched_cases(suite) if case.id not in accepted]
    for metric in gated_metrics(suite.gate):
        one_sided = [case for case in cases if cannot_be_traded(case, metric)]
        if lost := sum(_scored_worse(case, metric) for case in one_sided):
            yield f"{count(lost, 'case')} no longer gave a score for {metric.label}"


def _scored_worse(case: Case, metric: Metric) -> bool:
    return steady_gain(case, metric) < 0 and not is_unsettled(case)


def _lost_its_target(case: Case) -> bool:
    passed_before = case.base is not None and case.base.status == "pass"
    return passed_before and case.head.cause == "missing"


def _failed_cases(suite: SuiteResult) -> Iterator[str]:
    """`run` expects each test to pass, unless its suite has a floor."""
    gate, traits = suite.gate, suite.traits
    if gate.min or gate.defers_to_group or not traits.cases_must_pass:
        return
    if failed := sum(case.head.status == "fail" for case in suite.cases):
        yield f"{count(failed, traits.noun, traits.plural)} failed"


def _missed_bounds(gate: Gate, members: Sequence[SuiteResult]) -> Iterator[str]:
    """For `run`."""
    by_member = [[case.head for case in suite.cases] for suite in members]
    # Where all pass, only a filter can have left no case with a score.
    any_failed = any(each.status == "fail" for heads in by_member for each in heads)
    for rule in bounds_of(gate):
        scores = [scores_on(outcomes, rule.name) for outcomes in by_member]
        if gate.is_latency(rule.name):
            if rule.is_missed_by(latency := latency_of(by_member[0], rule)):
                yield reasons.describe_miss(rule, latency)
        elif all(scores):
            if rule.is_missed_by(fmean(_at_best(rule, each) for each in by_member)):
                yield reasons.describe_miss(rule, fmean(map(fmean, scores)))
        elif rule.metric.is_custom and any_failed:
            yield f"no case gave a score for {rule.metric.label}"


def _at_best(rule: Rule, outcomes: list[Outcome]) -> float:
    """The mean, if every case that could not be measured had full marks."""
    name = rule.name
    best = float(rule.direction > 0)
    if rule.metric.is_custom:  # it has no known limit, so the best one seen stands in
        seen = scores_on(filterfalse(_is_unmeasured, outcomes), name)
        best = max(seen, key=lambda x: x * rule.direction, default=rule.bound or 0.0)
    return fmean(
        best if _is_unmeasured(outcome) else score
        for outcome in outcomes
        if (score := outcome.score(name)) is not None
    )


def _is_unmeasured(outcome: Outcome) -> bool:
    return outcome.status == "ungraded" or outcome.cause == "unavailable"

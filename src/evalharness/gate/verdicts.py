"""A suite's verdict. A pure function of its cases, so merged shards can be gated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Literal

from evalharness.findings import Finding, count
from evalharness.gate import gaps, reasons
from evalharness.gate.changes import (
    cannot_be_traded,
    classify,
    is_unsettled,
    steady_gain,
)
from evalharness.gate.limits import (
    Limit,
    Loss,
    accepted_ids,
    bounds_of,
    is_waived,
    losses_of,
    watched_cases,
)
from evalharness.gate.totals import scores_on
from evalharness.gate.trends import (
    SLACK,
    Ruling,
    is_doubtful,
    rule_on,
    rule_on_merged,
)
from evalharness.metrics import gated_metrics, metric_in
from evalharness.metrics.metric import Metric
from evalharness.results import Case, Outcome, SuiteResult, Verdict

# A part, such as one shard, cannot tell what its drop or its rate adds up to.
Extent = Literal["whole", "part", "merged"]

_RENAMED = (
    "The head lacks a target that the base has. If its module was renamed, say so in "
    'evalharness.toml: `moved = { "old.py" = "new.py" }`.'
)


@dataclass(frozen=True)
class Decision:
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


def gate_suite(suite: SuiteResult, extent: Extent = "whole") -> Decision:
    is_whole = extent != "part"
    if suite.base is None:
        failures = list(_failures_of_one_side(suite, is_whole))
        return Decision(failures, gaps.of_one_side(suite, is_whole))
    if is_waived(suite):
        return Decision()

    failures = list(regressions(suite))
    findings = gaps.of_comparison(suite, is_whole)
    remarks = [_RENAMED] if any(map(_lost_its_target, suite.cases)) else []
    losses = losses_of(suite) if is_whole else []
    rulings = [(loss, _rule_on(loss, suite, extent)) for loss in losses]

    for loss, ruling in rulings:
        if ruling == "fail":
            failures.append(reasons.describe_loss(loss, suite.gate))
            if not loss.trend.has_excess:
                remarks.append(reasons.more_than_chance(loss))
    if failures:  # then the other limits get no repeats, and need none
        rulings = []
    for loss, ruling in rulings:
        if ruling == "repeat" and is_doubtful(loss.trend):
            findings.append(gaps.too_few_repeats(loss.trend, suite))
        elif ruling == "repeat":
            remarks.append(gaps.repeats_cut_short(loss.trend, suite))
        elif loss.trend.has_excess:
            remarks.append(reasons.paid_for(loss))
        elif loss.trend.repeats:
            remarks.append(reasons.within_chance(loss))
    # Several limits may have the same to say.
    return Decision(
        failures, list(dict.fromkeys(findings)), list(dict.fromkeys(remarks))
    )


def regressions(suite: SuiteResult) -> Iterator[str]:
    """The failures that no other case can pay for."""
    gate = suite.gate
    metric = metric_in(gate, gate.metric)
    if gate.by == "metric":
        noun = "critical case"
        cases = [case for case in suite.cases if case.priority == "critical"]
    else:
        noun = "case"
        cases = watched_cases(suite)
    accepted = accepted_ids(suite)
    regressed = scored_worse = 0
    for case in cases:
        if case.id in accepted:
            continue
        if classify(case, gate) == "regressed":
            regressed += 1
        elif gate.by == "case" and _scored_worse(case, metric):
            scored_worse += 1
    if regressed:
        yield f"{count(regressed, noun)} regressed"
    if scored_worse:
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


def _rule_on(loss: Loss, suite: SuiteResult, extent: Extent) -> Ruling:
    if extent != "merged":
        return rule_on(loss.trend)
    cut_short = suite.repeats is not None and suite.repeats.stopped_by is not None
    return rule_on_merged(loss.trend, cut_short=cut_short)


def _failures_of_one_side(suite: SuiteResult, is_whole: bool) -> Iterator[str]:
    """For `run`: its floors and ceilings, or where it has none, its cases."""
    outcomes = [case.head for case in suite.cases]
    bounds = list(bounds_of(suite.gate))
    has_bounds = bounds or suite.gate.defers_to_group
    if not has_bounds and suite.traits.cases_must_pass:
        failed = sum(outcome.status == "fail" for outcome in outcomes)
        if failed:
            yield f"{count(failed, suite.traits.noun, suite.traits.plural)} failed"
    for bound in bounds if is_whole else []:
        scores = scores_on(outcomes, bound.metric.name)
        if scores and _is_surely_missed(bound, outcomes):
            yield reasons.describe_miss(bound, math.fsum(scores) / len(scores))
        elif not scores and _none_could_be_scored(bound.metric, outcomes):
            yield f"no case gave a score for {bound.metric.label}"


def _none_could_be_scored(metric: Metric, outcomes: list[Outcome]) -> bool:
    """Where all pass, a filter has left only cases without that score."""
    return metric.is_custom and any(outcome.status == "fail" for outcome in outcomes)


def _is_surely_missed(limit: Limit, outcomes: list[Outcome]) -> bool:
    """Even if every case that could not be measured had full marks."""
    assert limit.bound is not None
    name = limit.metric.name
    best = float(limit.direction > 0)
    if limit.metric.is_custom:  # it has no known limit, so the best one seen stands in
        seen = scores_on(filterfalse(_is_unmeasured, outcomes), name)
        if not seen:
            return False
        best = max(seen) if limit.direction > 0 else min(seen)
    scores = []
    for outcome in outcomes:
        score = outcome.score(name)
        if score is not None:
            scores.append(best if _is_unmeasured(outcome) else score)
    margin = math.fsum(scores) / len(scores) - limit.bound
    return limit.direction * margin < -SLACK


def _is_unmeasured(outcome: Outcome) -> bool:
    return outcome.status == "ungraded" or outcome.cause == "unavailable"

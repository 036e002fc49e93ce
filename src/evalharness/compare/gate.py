"""The verdict. A pure function of a suite's cases, so that merged shards can be gated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evalharness.compare import gaps
from evalharness.compare.changes import classify, is_unsettled, steady_gain
from evalharness.compare.limits import (
    SLACK,
    Limit,
    Ruling,
    accepted_ids,
    bounds_of,
    is_doubtful,
    is_waived,
    limits_of,
    rule_on,
    rule_on_merged,
    watched_cases,
)
from evalharness.compare.totals import add_totals, scores_on
from evalharness.findings import Finding, count, shorten
from evalharness.results import (
    LABELS,
    RATES,
    Case,
    Outcome,
    Result,
    SuiteResult,
    Verdict,
    worst,
)

# One shard cannot tell what its drop or its rate adds up to.
Extent = Literal["whole", "part", "merged"]

_NAMED_LOSERS = 5


@dataclass(frozen=True)
class Decision:
    failures: list[str]
    findings: list[Finding]  # an error among them is something that was not measured
    remarks: list[str]

    @property
    def gaps(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return "fail"
        return "incomplete" if self.gaps else "pass"


def conclude(result: Result, *, merged: bool = False) -> Result:
    """Fill in each suite's figures and verdict, and worsen the result's to match."""
    for suite in result.suites:
        extent: Extent = "merged" if merged else "whole"
        if result.method.shard or len(suite.cases) != suite.size:
            extent = "part"
        decision = gate_suite(suite, extent)
        _record(suite, decision)
        result.findings += [_as_finding_of(suite, each) for each in decision.findings]
    result.verdict = worst(
        result.verdict, *(suite.verdict for suite in result.suites if suite.gates)
    )
    return result


def _record(suite: SuiteResult, decision: Decision) -> None:
    if suite.base:
        for case in suite.cases:
            case.change = classify(case, suite.gate)
    add_totals(suite)
    suite.verdict = decision.verdict
    suite.reasons = [*decision.failures, *(gap.message for gap in decision.gaps)]
    suite.remarks = decision.remarks or None


def _as_finding_of(suite: SuiteResult, finding: Finding) -> Finding:
    severity = finding.severity if suite.gates else "warning"
    message = f"`{suite.name}`: {finding.message}"
    return replace(finding, severity=severity, message=message, path=suite.file)


def gate_suite(suite: SuiteResult, extent: Extent = "whole") -> Decision:
    is_whole = extent != "part"
    if suite.base is None:
        return Decision(
            list(_failures_alone(suite, is_whole)),
            gaps.of_one_side(suite, is_whole),
            [],
        )
    if is_waived(suite):
        return Decision([], [], [])
    failures = list(regressed_cases(suite))
    findings = gaps.of_comparison(suite, is_whole)
    remarks = []
    for limit in limits_of(suite) if is_whole else ():
        ruling = _ruling(limit, suite, extent)
        if ruling == "fail" and limit.excess > SLACK:
            failures.append(_describe_loss(limit, limit.confirmed_loss, suite))
        elif ruling == "fail":
            failures.append(
                _describe_loss(limit, limit.confirmed_loss + limit.noisy_loss, suite)
            )
            remarks.append(_why_not_chance(limit))
        elif ruling == "repeat" and not failures and is_doubtful(limit):
            findings.append(gaps.too_few_repeats(limit, suite))
        elif ruling == "repeat" and not failures:
            remarks.append(gaps.repeats_cut_short(limit, suite))
        elif ruling == "pass" and limit.excess > SLACK:
            remarks.append(_paid_for(limit))
        elif ruling == "pass" and limit.repeats and not failures:
            runs = count(len(limit.rounds), "run")
            remarks.append(
                f"Over {runs}, the flaky cases lost no more than chance and the gate allow."
            )
    if failures:  # then the repeats were not cut short, but needless
        findings = [finding for finding in findings if finding.rule != gaps.UNDECIDED]
    return Decision(
        failures, list(dict.fromkeys(findings)), list(dict.fromkeys(remarks))
    )


def _ruling(limit: Limit, suite: SuiteResult, extent: Extent) -> Ruling:
    if extent == "merged":
        return rule_on_merged(
            limit, cut_short=bool(suite.repeats and suite.repeats.stopped_by)
        )
    return rule_on(limit)


def regressed_cases(suite: SuiteResult) -> Iterator[str]:
    """The failures that no other case can pay for."""
    gate, accepted = suite.gate, accepted_ids(suite)
    counted = watched_cases(suite)
    if gate.by == "metric":
        counted = [case for case in suite.cases if case.priority == "critical"]
    counted = [case for case in counted if case.id not in accepted]
    regressed = {case.id for case in counted if classify(case, gate) == "regressed"}
    if regressed:
        yield f"{count(len(regressed), 'critical case' if gate.by == 'metric' else 'case')} regressed"
    if gate.by != "metric" and gate.metric != "pass_rate":
        others = (case for case in counted if case.id not in regressed)
        if lower := sum(_scored_worse(case, gate.metric) for case in others):
            yield f"{count(lower, 'case')} got worse on {_label(gate.metric)}"


def _scored_worse(case: Case, metric: str) -> bool:
    return steady_gain(case, metric) < 0 and not is_unsettled(case)


def _why_not_chance(limit: Limit) -> str:
    losers = [
        case_id
        for case_id, loss in limit.noisy_losses.most_common(_NAMED_LOSERS)
        if loss > 0
    ]
    names = ", ".join(f"`{shorten(case_id, 60)}`" for case_id in losers)
    runs = count(len(limit.rounds), "run")
    return (
        f"Over {runs}, the flaky cases lost more than chance explains (z = {limit.z:.1f}). "
        f"These lost most: {names}."
    )


def _describe_loss(limit: Limit, loss: float, suite: SuiteResult) -> str:
    metric, drop = limit.metric, loss / limit.size
    if limit.bound is not None:
        before = scores_on((case.base for case in suite.cases if case.base), metric)
        value = math.fsum(before) / limit.size - limit.direction * drop
        return _missed(metric, value, limit.bound, limit.direction)
    verb = "fell" if limit.direction > 0 else "rose"
    allowed = "and the gate allows none"
    if suite.gate.max_drop:
        allowed = (
            f"more than the {_amount(metric, suite.gate.max_drop, ' pts')} allowed"
        )
    return f"{_label(metric)} {verb} by {_amount(metric, drop, ' pts')}, {allowed}"


def _paid_for(limit: Limit) -> str:
    gain = _amount(limit.metric, -limit.noisy_loss / limit.size, " pts")
    loss = _amount(limit.metric, limit.confirmed_loss / limit.size, " pts")
    runs = count(len(limit.rounds), "run")
    return (
        f"Over {runs} the flaky cases gained {gain} of {_label(limit.metric)}, "
        f"which pays for the {loss} that the others lost."
    )


def _failures_alone(suite: SuiteResult, is_whole: bool) -> Iterator[str]:
    if not suite.gate.min and not suite.gate.max:
        failed = sum(case.head.status == "fail" for case in suite.cases)
        if failed and suite.kind == "scenarios":
            yield f"{count(failed, 'scenario')} failed"
        return
    if not is_whole:
        return
    outcomes = [case.head for case in suite.cases]
    for metric, bound, direction in bounds_of(suite):
        if not (scores := scores_on(outcomes, metric)):
            continue
        best_case = [_best_possible(outcome, metric, direction) for outcome in outcomes]
        hoped = [score for score in best_case if score is not None]
        if direction * (math.fsum(hoped) / len(hoped) - bound) < -SLACK:
            yield _missed(metric, math.fsum(scores) / len(scores), bound, direction)


def _best_possible(outcome: Outcome, metric: str, direction: int) -> float | None:
    """A bound is surely missed only if it would be with full marks for the unmeasured."""
    score = outcome.score(metric)
    is_unmeasured = outcome.status == "ungraded" or outcome.cause == "unavailable"
    return float(direction > 0) if is_unmeasured and score is not None else score


def _label(metric: str) -> str:
    return LABELS.get(metric, metric)


def _amount(metric: str, value: float, unit: str) -> str:
    return f"{value * 100:.4g}{unit}" if metric in RATES else f"{value:.4g}"


def _missed(metric: str, value: float, bound: float, direction: int) -> str:
    side = "below its floor" if direction > 0 else "above its ceiling"
    return f"{_label(metric)} is {_amount(metric, value, '%')}, {side} of {_amount(metric, bound, '%')}"

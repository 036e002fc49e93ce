"""The verdict. A pure function of a result's cases, so that merged shards get the same as one run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalharness.compare.changes import classify, holds, move
from evalharness.compare.statistics import stratified_z
from evalharness.compare.totals import add_totals, scores_on
from evalharness.findings import count
from evalharness.results import LABELS, RATES, Case, Result, SuiteResult, worst

FLAKY_Z = 2.75
_SLACK = 1e-9  # so that a drop of exactly `max_drop` is never failed by rounding


def conclude(result: Result) -> Result:
    """Fill in each suite's figures, changes and verdict, and worsen the result's verdict to match."""
    for suite in result.suites:
        # One shard cannot tell what its drop or its rate adds up to.
        judge_suite(suite, whole=result.method.shard is None and len(suite.cases) == suite.size)
    result.verdict = worst(result.verdict, *(suite.verdict for suite in result.suites if suite.gates))
    return result


def judge_suite(suite: SuiteResult, *, whole: bool = True) -> None:
    add_totals(suite)
    if suite.base is None:
        failures, gaps = list(_failures_alone(suite, whole)), _gaps_alone(suite, whole)
    else:
        for case in suite.cases:
            case.change = classify(case, suite.gate)
        waived = any(not acceptance.cases for acceptance in suite.accepted)
        failures, gaps = ([], []) if waived else (list(_regressions(suite, whole)), _unknowns(suite))
    suite.reasons = failures + gaps
    suite.verdict = "fail" if failures else "incomplete" if gaps else "pass"


def _bounds(suite: SuiteResult) -> Iterator[tuple[str, float, int]]:
    """Each floor and ceiling that can be measured, with the sign of its good direction."""
    for bounds, sign in ((suite.gate.min, 1), (suite.gate.max, -1)):
        yield from ((metric, bound, sign) for metric, bound in bounds.items() if metric in suite.head.metrics)


def _amount(metric: str, value: float, unit: str) -> str:
    return f"{value * 100:.4g}{unit}" if metric in RATES else f"{value:.4g}"


def _missed(metric: str, value: float, bound: float, sign: int) -> str:
    limit = f"{'below its floor' if sign > 0 else 'above its ceiling'} of {_amount(metric, bound, '%')}"
    return f"{LABELS.get(metric, metric)} is {_amount(metric, value, '%')}, {limit}"


def _failures_alone(suite: SuiteResult, whole: bool) -> Iterator[str]:
    if not suite.gate.min and not suite.gate.max:
        if suite.kind == "scenarios" and (failed := sum(c.head.status == "fail" for c in suite.cases)):
            yield f"{count(failed, 'scenario')} failed"
        return
    # A floor is surely missed only if it would be with every ungraded case passing.
    hopeful = [replace(c.head, status="pass") if c.head.status == "ungraded" else c.head for c in suite.cases]
    for metric, bound, sign in _bounds(suite) if whole else ():
        scores = scores_on(hopeful, metric)
        if sign * (math.fsum(scores) / len(scores) - bound) < -_SLACK:
            yield _missed(metric, suite.head.metrics[metric], bound, sign)


def _no_answer(suite: SuiteResult) -> bool:
    """Missing every query is a score. Answering none is not."""
    return suite.kind == "retrieval" and all(case.head.ranking is None for case in suite.cases)


def _gaps_alone(suite: SuiteResult, whole: bool) -> list[str]:
    statuses = [case.head.status for case in suite.cases]
    gaps = [f"{count(statuses.count('error'), 'case')} could not be run"] if "error" in statuses else []
    if whole and not gaps and _no_answer(suite):
        gaps.append("the searcher failed on every query")
    if "ungraded" in statuses and suite.gate.ungraded == "fail":
        gaps.append(f"{count(statuses.count('ungraded'), 'case')} could not be graded")
    return gaps


def _accepted(suite: SuiteResult) -> set[str]:
    return {case_id for acceptance in suite.accepted for case_id in acceptance.cases}


def _is_watched(case: Case, suite: SuiteResult) -> bool:
    return not suite.gate.priorities or case.priority in suite.gate.priorities


def _regressions(suite: SuiteResult, whole: bool) -> Iterator[str]:
    accepted, gate = _accepted(suite), suite.gate
    watched = [case for case in suite.cases if case.id not in accepted and _is_watched(case, suite)]
    regressed = [case for case in watched if case.change == "regressed"]
    if suite.kind == "scenarios" and regressed:
        yield f"{count(len(regressed), 'scenario')} regressed"
    if suite.kind == "retrieval" and (critical := sum(case.priority == "critical" for case in regressed)):
        yield f"{count(critical, 'critical query', 'critical queries')} regressed"
    if not whole or suite.base is None:
        return
    sign = -1 if gate.metric == "contamination" else 1
    drop = -_confirmed_gain(suite, gate.metric, sign, accepted)
    if suite.kind == "retrieval" and drop > gate.max_drop + _SLACK:
        amount, allowed = (_amount(gate.metric, each, " pts") for each in (drop, gate.max_drop))
        limit = f"more than the {allowed} allowed" if gate.max_drop else "and the gate allows none"
        yield f"{LABELS.get(gate.metric, gate.metric)} {'fell' if sign > 0 else 'rose'} by {amount}, {limit}"
    for metric, bound, direction in _bounds(suite):
        gain = _confirmed_gain(suite, metric, direction, accepted)
        if gain < -_SLACK and direction * (suite.base.metrics.get(metric, 0) - bound) + gain < -_SLACK:
            yield _missed(metric, suite.base.metrics.get(metric, 0) + direction * gain, bound, direction)
    flaky = [case for case in watched if case.change == "flaky"]
    if (z := sign * _flaky_z(flaky, gate.metric)) > FLAKY_Z:
        yield f"the reruns of {count(len(flaky), 'flaky case')} are worse than chance explains (z = {z:.2f})"


def _confirmed_gain(suite: SuiteResult, metric: str, sign: int, accepted: set[str]) -> float:
    """The change in the metric, counting only moves that held and losses that were not accepted."""
    gains = (
        gain
        for case in suite.cases
        if (gain := sign * move(case, metric)) and case.change != "unknown" and holds(case, metric)
        if gain > 0 or case.id not in accepted
    )
    return math.fsum(gains) / max(1, len(scores_on((case.head for case in suite.cases), metric)))


def _flaky_z(cases: Sequence[Case], metric: str) -> float:
    # The first run picked these cases, so it would bias the test.
    reruns = (case.reruns for case in cases if case.reruns)
    return stratified_z((scores_on(runs.base, metric), scores_on(runs.head, metric)) for runs in reruns)


def _unknowns(suite: SuiteResult) -> list[str]:
    def excused(case: Case) -> bool:
        return case.head.status == "pass" or (
            case.head.status == "ungraded" and suite.gate.ungraded == "warn"
        )

    accepted = _accepted(suite)
    unknown = sum(case.change == "unknown" and not excused(case) for case in suite.cases)
    gaps = [f"{count(unknown, 'case')} may have regressed, but could not be run or graded"] if unknown else []
    # No allowance in a gate covers code that does not start.
    broken = [case for case in suite.cases if case.change == "regressed" and case.head.status == "error"]
    if suite.kind == "retrieval" and broken:
        gaps.append("the head's searcher could not be run")
    elif unwatched := [c for c in broken if c.id not in accepted and not _is_watched(c, suite)]:
        gaps.append(f"{count(len(unwatched), 'scenario')} could not be run")
    return gaps

"""Numbers as a reader wants them, and the tables of them that every report shows."""

from dataclasses import dataclass

from evalharness.compare.changes import was_compared
from evalharness.compare.totals import base_did_not_run
from evalharness.results import (
    LABELS,
    RATES,
    Difference,
    Metrics,
    Result,
    Scores,
    SuiteResult,
)


@dataclass(frozen=True)
class Figures:
    """A table whose first column is a name, and whose others are numbers."""

    header: list[str]
    rows: list[list[str]]


def percent(rate: float) -> str:
    """Never rounds to all or nothing."""
    # An exact half, as in 5 of 8, would round one way here and the other way in the next column.
    for digits in range(1 if rate * 200 % 2 == 1 else 0, 4):
        text = f"{rate * 100:.{digits}f}"
        if abs(rate) in (0, 1) or 0 < abs(float(text)) < 100:
            break
    return text


def value(metric: str, metrics: Metrics) -> str:
    if metric not in metrics:
        return ""
    return (
        f"{percent(metrics[metric])}%" if metric in RATES else f"{metrics[metric]:.3f}"
    )


def change(metric: str, amount: float) -> str:
    if abs(amount) < 1e-12:
        return "0"
    return (
        f"{'+' if amount > 0 else ''}{percent(amount)} pts"
        if metric in RATES
        else f"{amount:+.3f}"
    )


def main_metric(suite: SuiteResult) -> str:
    return (
        suite.gate.metric
        if suite.gate.metric in suite.head.metrics
        else next(iter(suite.head.metrics), "")
    )


def _counted(metric: str, scores: Scores, n: int) -> str:
    text = value(metric, scores.metrics)
    return (
        f"{text} ({round(scores.metrics[metric] * n):,}/{n:,})"
        if text and metric in RATES
        else text
    )


def _interval(metric: str, scores: Scores) -> str:
    bounds = scores.intervals.get(metric)
    return f"{bounds[0] * 100:.0f} to {bounds[1] * 100:.0f}%" if bounds else ""


def _difference(metric: str, difference: Difference | None) -> str:
    if difference is None:
        return ""
    text = change(metric, difference.change)
    if difference.interval:
        low, high = (bound * 100 for bound in difference.interval)
        digits = 0 if high - low > 5 else 1
        return f"{text} ({low:+.{digits}f} to {high:+.{digits}f})"
    return f"{text} ({p_value(difference.p)})" if text != "0" else text


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def metric_table(suite: SuiteResult, head: str) -> Figures:
    n = len(suite.cases)
    base_is_absent = base_did_not_run(suite)
    header = (
        ["Metric", "Base", head, "Change (95% interval)"]
        if suite.base
        else ["Metric", "Score", "95% interval"]
    )
    rows = []
    for metric in suite.head.metrics:
        now = _counted(metric, suite.head, n)
        if suite.base:
            cells = [
                "did not run" if base_is_absent else _counted(metric, suite.base, n),
                now,
                _difference(metric, (suite.differences or {}).get(metric)),
            ]
        else:
            cells = [now, _interval(metric, suite.head)]
        keywords = (
            [_counted(metric, suite.keyword_baseline, n)]
            if suite.keyword_baseline
            else []
        )
        rows.append([LABELS.get(metric, metric), *cells, *keywords])
    return Figures(header + (["Keywords"] if suite.keyword_baseline else []), rows)


def suite_table(result: Result, head: str) -> Figures:
    """One row a suite, with those that stop the change first."""
    sides = ["Base", head, "Change", "Regressed", "Fixed"] if result.base else ["Score"]
    rows = []
    for suite in by_urgency(result.suites):
        metric = main_metric(suite)
        verdict = suite.verdict if suite.gates else "does not gate"
        cells = (
            _comparison_cells(suite, metric)
            if suite.base
            else [value(metric, suite.head.metrics)]
        )
        rows.append([suite.name, verdict, LABELS.get(metric, ""), *cells])
    return Figures(["Suite", "Verdict", "Metric", *sides], rows)


def by_urgency(suites: list[SuiteResult]) -> list[SuiteResult]:
    return sorted(
        suites,
        key=lambda suite: (
            not suite.gates,
            suite.verdict == "pass",
            suite.verdict != "fail",
        ),
    )


def _comparison_cells(suite: SuiteResult, metric: str) -> list[str]:
    assert suite.base is not None
    now = value(metric, suite.head.metrics)
    if base_did_not_run(suite):
        return ["did not run", now, "", "", ""]
    difference = (suite.differences or {}).get(metric)
    changes = [case.change for case in suite.cases]
    return [
        value(metric, suite.base.metrics),
        now,
        change(metric, difference.change) if difference else "",
        f"{changes.count('regressed'):,}",
        f"{changes.count('fixed'):,}",
    ]


def has_suite_table(result: Result) -> bool:
    return len(result.suites) > 2


def interval_table(suite: SuiteResult, head: str) -> Figures:
    """What a comparison's first table has no room for."""
    rows = [
        [
            LABELS.get(name, name),
            _interval(name, suite.base),
            _interval(name, suite.head),
            p_value(difference.p),
        ]
        for name, difference in (suite.differences or {}).items()
        if suite.base
    ]
    return Figures(["Metric", "Base (95%)", f"{head} (95%)", "Paired test"], rows)


def group_table(suite: SuiteResult, grouping: str, head: str) -> Figures:
    """`grouping` is `categories`, `priorities` or `tags`."""
    title = {"categories": "Category", "priorities": "Priority", "tags": "Tag"}[
        grouping
    ]
    metric = main_metric(suite)
    shown = [name for name in suite.head.metrics if name in RATES or name == metric]
    base = None if base_did_not_run(suite) else suite.base
    is_fair = all(map(was_compared, suite.cases))
    header = (
        ["Base", head, "Change"] if base else [LABELS.get(name, name) for name in shown]
    )
    rows = []
    for group, now in getattr(suite.head, grouping).items():
        if base:
            before = getattr(base, grouping).get(group, {})
            is_known = is_fair and metric in now
            moved = (
                change(metric, now[metric] - before.get(metric, 0)) if is_known else ""
            )
            cells = [value(metric, before), value(metric, now), moved]
        else:
            cells = [value(name, now) for name in shown]
        if suite.keyword_baseline:
            cells.append(
                value(metric, getattr(suite.keyword_baseline, grouping).get(group, {}))
            )
        rows.append([group, f"{now.get('n', 0):,}", *cells])
    return Figures(
        [title, "n", *header, *(["Keywords"] if suite.keyword_baseline else [])], rows
    )


def groupings(suite: SuiteResult) -> list[str]:
    """Those whose tables would tell the reader something."""
    if not suite.gates and all(case.change == "unchanged" for case in suite.cases):
        return []
    fails = any(
        side and side.status != "pass"
        for case in suite.cases
        for side in (case.base, case.head)
    )
    telling = {
        "categories": set(suite.head.categories) - {"uncategorized"},
        "priorities": fails and len(suite.head.priorities) > 1,
        "tags": fails and suite.head.tags,
    }
    return [name for name, tells in telling.items() if tells]

"""The tables of scores that every report shows.

`head_title` is what a report calls the head's column, such as `PR`.
"""

from collections import Counter
from typing import Literal

from evalharness.compare.changes import was_compared
from evalharness.compare.totals import base_did_not_run
from evalharness.metrics import METRICS, metric_named
from evalharness.report import figures
from evalharness.report.groups import is_member
from evalharness.report.sections import suites_by_urgency
from evalharness.report.tables import Table
from evalharness.results import Metrics, Result, Scores, SuiteResult

# Each is a field of Scores.
Grouping = Literal["categories", "priorities", "tags"]

_GROUP_TITLES = {"categories": "Category", "priorities": "Priority", "tags": "Tag"}
_NOT_RUN = "did not run"


def scored_base(suite: SuiteResult) -> Scores | None:
    """The base's scores, unless they are only the zeros of a base that did not run."""
    if base_did_not_run(suite):
        return None
    return suite.base


def has_suite_table(result: Result) -> bool:
    """A group has a table of its own members."""
    is_crowded = len(result.suites) > 2 or bool(result.groups)
    return is_crowded and bool(_outside_groups(result))


def _outside_groups(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if not is_member(suite, result)]


def suite_table(result: Result, head_title: str) -> Table:
    """One row a suite, with those that stop the change first."""
    header = ["Suite", "Verdict", "Metric"]
    if result.base:
        header += ["Base", head_title, "Change", "Regressed", "Fixed"]
    else:
        header.append("Score")
    rows = [_suite_row(suite) for suite in suites_by_urgency(_outside_groups(result))]
    return Table(header, rows)


def _suite_row(suite: SuiteResult) -> list[str]:
    metric = figures.main_metric(suite)
    verdict = suite.verdict if suite.gates else "does not gate"
    # This cell is not escaped, so it cannot hold an unknown name from a saved result.
    label = METRICS[metric].label if metric in METRICS else ""
    start = [suite.name, verdict, label]

    now = figures.value(metric, suite.head.metrics)
    if suite.base is None:
        return [*start, now]
    if base_did_not_run(suite):
        return [*start, _NOT_RUN, now, "", "", ""]

    before = figures.value(metric, suite.base.metrics)
    change = ""
    if suite.differences and metric in suite.differences:
        change = figures.change(metric, suite.differences[metric].change)
    cases = Counter(case.change for case in suite.cases)
    regressed, fixed = cases["regressed"], cases["fixed"]
    return [*start, before, now, change, f"{regressed:,}", f"{fixed:,}"]


def metric_table(suite: SuiteResult, head_title: str) -> Table:
    if suite.base:
        header = ["Metric", "Base", head_title, "Change (95% interval)"]
    else:
        header = ["Metric", "Score", "95% interval"]
    if suite.keyword_baseline:
        header.append("Keywords")
    rows = [_metric_row(suite, metric) for metric in suite.head.metrics]
    return Table(header, rows)


def _metric_row(suite: SuiteResult, metric: str) -> list[str]:
    size = len(suite.cases)
    label = metric_named(metric).label
    now = figures.value_with_count(metric, suite.head, size)
    if suite.base:
        before = _NOT_RUN
        if base := scored_base(suite):
            before = figures.value_with_count(metric, base, size)
        change = ""
        if suite.differences and metric in suite.differences:
            change = figures.change_with_uncertainty(metric, suite.differences[metric])
        row = [label, before, now, change]
    else:
        row = [label, now, figures.interval(metric, suite.head)]
    if suite.keyword_baseline:
        row.append(figures.value_with_count(metric, suite.keyword_baseline, size))
    return row


def interval_table(suite: SuiteResult, head_title: str) -> Table:
    """What a comparison's first table has no room for."""
    header = ["Metric", "Base (95%)", f"{head_title} (95%)", "Paired test"]
    rows = []
    if suite.base and suite.differences:
        for metric, difference in suite.differences.items():
            label = metric_named(metric).label
            before = figures.interval(metric, suite.base)
            now = figures.interval(metric, suite.head)
            rows.append([label, before, now, figures.p_value(difference.p)])
    return Table(header, rows)


def useful_groupings(suite: SuiteResult) -> list[Grouping]:
    """Those whose tables would tell the reader something."""
    if not suite.gates and all(case.change == "unchanged" for case in suite.cases):
        return []
    groupings: list[Grouping] = []
    if set(suite.head.categories) - {"uncategorized"}:
        groupings.append("categories")
    if _passes_on_every_side(suite):
        return groupings
    if len(suite.head.priorities) > 1:
        groupings.append("priorities")
    if suite.head.tags:
        groupings.append("tags")
    return groupings


def _passes_on_every_side(suite: SuiteResult) -> bool:
    for case in suite.cases:
        if case.head.status != "pass":
            return False
        if case.base and case.base.status != "pass":
            return False
    return True


def group_table(suite: SuiteResult, grouping: Grouping, head_title: str) -> Table:
    if base := scored_base(suite):
        table = _compared_groups(suite, base, grouping, head_title)
    else:
        table = _scored_groups(suite, grouping)
    if not suite.keyword_baseline:
        return table

    metric = figures.main_metric(suite)
    keyword_groups = _groups(suite.keyword_baseline, grouping)
    rows = []
    for group, *cells in table.rows:
        keywords = figures.value(metric, keyword_groups.get(group, {}))
        rows.append([group, *cells, keywords])
    return Table([*table.header, "Keywords"], rows)


def _compared_groups(
    suite: SuiteResult, base: Scores, grouping: Grouping, head_title: str
) -> Table:
    """The main metric, on both sides."""
    metric = figures.main_metric(suite)
    # Otherwise a group's change would count cases that one side has no score for.
    all_were_compared = all(was_compared(case) for case in suite.cases)
    rows = []
    for group, now in _groups(suite.head, grouping).items():
        before = _groups(base, grouping).get(group, {})
        values = [figures.value(metric, before), figures.value(metric, now)]
        change = ""
        if all_were_compared and metric in now:
            change = figures.change(metric, now[metric] - before.get(metric, 0))
        rows.append([group, _size(now), *values, change])
    return Table([_GROUP_TITLES[grouping], "n", "Base", head_title, "Change"], rows)


def _scored_groups(suite: SuiteResult, grouping: Grouping) -> Table:
    """The main metric and every rate, for the head alone."""
    main_metric = figures.main_metric(suite)
    metrics = [metric_named(name) for name in suite.head.metrics]
    shown = [each for each in metrics if each.is_rate or each.name == main_metric]
    rows = []
    for group, now in _groups(suite.head, grouping).items():
        values = [figures.value(metric.name, now) for metric in shown]
        rows.append([group, _size(now), *values])
    labels = [metric.label for metric in shown]
    return Table([_GROUP_TITLES[grouping], "n", *labels], rows)


def _groups(scores: Scores, grouping: Grouping) -> dict[str, Metrics]:
    groups: dict[str, Metrics] = getattr(scores, grouping)
    return groups


def _size(group: Metrics) -> str:
    return f"{group.get('n', 0):,}"

"""The tables of scores that every report shows.

`head_title` is what a report calls the head's column, such as `PR`.
"""

import re
from collections import Counter
from typing import Literal

from evalharness.findings import shorten
from evalharness.gate.changes import cannot_be_traded, was_compared
from evalharness.gate.labels import count_confusions
from evalharness.gate.totals import base_did_not_run, neither_side_ran
from evalharness.metrics import METRICS, metric_in, metric_named
from evalharness.report import figures
from evalharness.report.cases import suites_by_urgency
from evalharness.report.custom_scores import relative_change, shown_metrics
from evalharness.report.groups import is_blamed, is_member, members_of
from evalharness.report.tables import Table
from evalharness.results import GroupResult, Metrics, Result, Scores, SuiteResult

# Each is a field of Scores.
Grouping = Literal["categories", "priorities", "tags"]

_GROUP_TITLES = {"categories": "Category", "priorities": "Priority", "tags": "Tag"}
_NOT_RUN = "did not run"
_MOST_SCORE_COLUMNS = 5
# A name that means nothing to Markdown or to a terminal, such as `total_tokens`.
_INERT_NAME = re.compile(r"[A-Za-z]+(?:[ _][A-Za-z]+){0,5}[0-9]{0,3}")

_MOST_CONFUSIONS = 5
_LABEL_LENGTH = 35


def _scored_base(suite: SuiteResult) -> Scores | None:
    """The base's scores, unless they are only the zeros of a base that did not run."""
    if base_did_not_run(suite):
        return None
    return suite.base


def has_suite_table(result: Result) -> bool:
    """A group has a table of its own members."""
    is_crowded = len(result.suites) > 2 or bool(result.groups)
    return is_crowded and bool(_outside_groups(result))


def row_says_enough(suite: SuiteResult, result: Result) -> bool:
    """Whether a reader can do with its row in the table of suites, or of its group."""
    stops_the_change = suite.gates and suite.verdict != "pass"
    if stops_the_change or is_blamed(suite, result):
        return False
    return has_suite_table(result) or is_member(suite, result)


def _outside_groups(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if not is_member(suite, result)]


def suite_table(result: Result, head_title: str) -> Table:
    """One row a suite, with those that stop the change first."""
    rows = []
    for suite in suites_by_urgency(_outside_groups(result)):
        metric = figures.main_metric(suite)
        # This cell is not escaped, so it cannot hold just any name from a saved result.
        label = ""
        if metric in METRICS or _INERT_NAME.fullmatch(metric):
            label = metric_named(metric).label
        rows.append([suite.name, _verdict(suite), label, *_score_cells(suite, metric)])
    return Table(["Suite", "Verdict", "Metric", *_titles(result, head_title)], rows)


def member_table(group: GroupResult, result: Result, head_title: str) -> Table:
    """One row a member, on the group's metric."""
    rows = []
    for suite in members_of(group, result):
        verdict = _verdict(suite)
        if verdict == "pass" and _has_no_gate(suite):
            verdict = "none"  # or a member that lost much would read as a pass
        rows.append([suite.name, verdict, *_score_cells(suite, group.gate.metric)])
    return Table(["Suite", "Own gate", *_titles(result, head_title)], rows)


def _verdict(suite: SuiteResult) -> str:
    return suite.verdict if suite.gates else "does not gate"


def _has_no_gate(suite: SuiteResult) -> bool:
    gate = suite.gate
    is_only_scored = suite.base is None and not suite.traits.cases_must_pass
    return bool(gate.defers_to_group) or (is_only_scored and not gate.min | gate.max)


def _titles(result: Result, head_title: str) -> list[str]:
    if result.base:
        return ["Base", head_title, "Change", "Regressed", "Fixed"]
    return ["Score"]


def _score_cells(suite: SuiteResult, metric: str) -> list[str]:
    now = figures.value(metric, suite.head.metrics)
    if suite.base is None:
        return [now]
    if neither_side_ran(suite):
        now = _NOT_RUN
    if base_did_not_run(suite):
        return [_NOT_RUN, now, "", "", ""]

    before = figures.value(metric, suite.base.metrics)
    change = ""
    if suite.differences and metric in suite.differences:
        change = figures.change(metric, suite.differences[metric].change)
    cases = Counter(case.change for case in suite.cases)
    return [before, now, change, f"{cases['regressed']:,}", f"{cases['fixed']:,}"]


def metric_table(suite: SuiteResult, head_title: str) -> Table:
    if suite.base:
        header = ["Metric", "Base", head_title, "Change (95% interval)"]
    else:
        header = ["Metric", "Score", "95% interval"]
    if suite.keyword_baseline:
        header.append("Keywords")
    custom = [metric.name for metric in shown_metrics(suite)]
    rows = [
        _metric_row(suite, name) for name in suite.head.metrics if name not in custom
    ]
    f1_row = _macro_f1_row(suite)
    if f1_row and not neither_side_ran(suite):
        rows.append(f1_row)
    rows += [_metric_row(suite, name) for name in custom]
    return Table(header, rows)


def _metric_row(suite: SuiteResult, metric: str) -> list[str]:
    size = len(suite.cases)
    known = metric_in(suite.gate, metric)
    label = known.label
    if known.is_custom and known.lower_is_better:
        label += " (lower is better)"
    now = figures.value_with_count(metric, suite.head, size) or "no score"
    if neither_side_ran(suite):
        now = _NOT_RUN
    if suite.base:
        before = _NOT_RUN
        if base := _scored_base(suite):
            before = figures.value_with_count(metric, base, size)
        change = ""
        if suite.differences and metric in suite.differences:
            difference = suite.differences[metric]
            relative = relative_change(known, suite)
            change = figures.change_with_uncertainty(metric, difference, relative)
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
    if base := _scored_base(suite):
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
    """The main metric on both sides, and then the suite's other scores."""
    metric = figures.main_metric(suite)
    others = [each.name for each in shown_metrics(suite) if each.name != metric]
    others = others[:_MOST_SCORE_COLUMNS]
    # Otherwise a group's change would count cases that one side has no score for.
    all_were_compared = all(
        was_compared(case) and not cannot_be_traded(case, metric_in(suite.gate, metric))
        for case in suite.cases
    )
    rows = []
    for group, now in _groups(suite.head, grouping).items():
        before = _groups(base, grouping).get(group, {})
        values = [figures.value(metric, before), figures.value(metric, now)]
        change = ""
        if all_were_compared and metric in now and metric in before:
            change = figures.change(metric, now[metric] - before[metric])
        moves = [_both_sides(name, before, now) for name in others]
        rows.append([group, _size(now), *values, change, *moves])
    # Beside other metrics, the main one needs its name.
    base_title = f"{metric_named(metric).label}: base" if others else "Base"
    header = [_GROUP_TITLES[grouping], "n", base_title, head_title, "Change", *others]
    return Table(header, rows)


def _both_sides(metric: str, before: Metrics, now: Metrics) -> str:
    """Such as `0.810 → 0.620`."""
    if metric not in before and metric not in now:
        return ""
    return " → ".join(figures.value(metric, side) or "none" for side in (before, now))


def _scored_groups(suite: SuiteResult, grouping: Grouping) -> Table:
    """The main metric, every rate and the suite's own scores, for the head alone."""
    main_metric = figures.main_metric(suite)
    metrics = [metric_named(name) for name in suite.head.metrics]
    shown = [each for each in metrics if each.is_rate or each.name == main_metric]
    others = [each for each in shown_metrics(suite) if each.name != main_metric]
    shown += others[:_MOST_SCORE_COLUMNS]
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


def _macro_f1_row(suite: SuiteResult) -> list[str] | None:
    base, now = _scored_base(suite), suite.head.macro_f1
    if now is None:
        return None
    if suite.base is None:
        return ["Macro-F1", f"{now:.3f}", ""]
    if base is None or base.macro_f1 is None:
        return ["Macro-F1", "", f"{now:.3f}", ""]
    change = ""
    if all(map(was_compared, suite.cases)):  # or an outage would read as a change
        change = f"{now - base.macro_f1:+.3f}" if now != base.macro_f1 else "0"
    return ["Macro-F1", f"{base.macro_f1:.3f}", f"{now:.3f}", change]


def confusion_table(suite: SuiteResult, head_title: str) -> Table | None:
    """The head's commonest, each with how often the base made it."""
    if not suite.head.confusions:
        return None
    base = _scored_base(suite)
    at_base = count_confusions(
        [
            (case.label, case.base.label)
            for case in suite.cases
            if case.label and case.base
        ]
    )
    rows = []
    for each in suite.head.confusions[:_MOST_CONFUSIONS]:
        labels = (shorten(label, _LABEL_LENGTH) for label in (each.expected, each.got))
        before = [f"{at_base[each.expected, each.got]:,}"] if base else []
        rows.append([" → ".join(labels), *before, f"{each.cases:,}"])
    sides = ["Base", head_title] if base else ["Cases"]
    return Table(["Confusions (expected → got)", *sides], rows)

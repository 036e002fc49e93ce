"""The tables of scores that every report shows.

`head` is what a report calls the head's column, such as `PR`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from evalharness.findings import shorten
from evalharness.gate.changes import cannot_be_traded, was_compared
from evalharness.gate.labels import count_confusions
from evalharness.gate.totals import base_did_not_run, neither_side_ran
from evalharness.metrics import PASS_RATE, metric_in, metric_named
from evalharness.report import figures
from evalharness.report.cases import suites_by_urgency
from evalharness.report.custom_scores import relative_change, shown_metrics
from evalharness.report.tables import Table
from evalharness.report.wording import failing_groups
from evalharness.results import (
    GroupResult,
    Metrics,
    NextVersion,
    Result,
    Scores,
    SuiteResult,
)

_NOT_RUN = "did not run"
_MOST_BLAMED = 3
_MOST_SCORE_COLUMNS = 5
_MOST_CONFUSIONS = 5
_LABEL_LENGTH = 35

# Gives one side's figures by category, priority or tag.
_Grouping = Callable[[Scores], dict[str, Metrics]]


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
    if stops_the_change or _is_blamed(suite, result):
        return False
    return _is_member(suite, result) or has_suite_table(result)


def _is_member(suite: SuiteResult, result: Result) -> bool:
    return any(suite.name in group.suites for group in result.groups or ())


def _outside_groups(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if not _is_member(suite, result)]


def _is_blamed(suite: SuiteResult, result: Result) -> bool:
    """Whether it is one of the few that lost most, in a group that fails."""
    for group in failing_groups(result):
        for member in _members(group, result)[:_MOST_BLAMED]:
            if member is suite and _gain(suite, group) < 0:
                return True
    return False


def _members(group: GroupResult, result: Result) -> list[SuiteResult]:
    """Those that stop the change lead, then the losses."""
    members = [suite for suite in result.suites if suite.name in group.suites]
    members.sort(key=lambda suite: (suite.verdict == "pass", _gain(suite, group)))
    return members


def _gain(suite: SuiteResult, group: GroupResult) -> float:
    metric = metric_in(group.gate, group.gate.metric)
    difference = figures.difference_in(suite, metric.name)
    return difference.change * metric.direction if difference else 0.0


def suite_table(result: Result, head: str) -> Table:
    """One row a suite, with those that stop the change first."""
    rows = []
    for suite in suites_by_urgency(_outside_groups(result)):
        metric = figures.main_metric(suite)
        label = metric_named(metric).label
        rows.append([suite.name, _verdict(suite), label, *_score_cells(suite, metric)])
    return Table(["Suite", "Verdict", "Metric", *_titles(result, head)], rows, names=3)


def member_table(group: GroupResult, result: Result, head: str) -> Table:
    """One row a member, on the group's metric."""
    rows = []
    for suite in _members(group, result):
        verdict = _verdict(suite)
        if verdict == "pass" and _has_no_gate(suite):
            verdict = "none"  # or a member that lost much would read as a pass
        rows.append([suite.name, verdict, *_score_cells(suite, group.gate.metric)])
    return Table(["Suite", "Own gate", *_titles(result, head)], rows)


def _verdict(suite: SuiteResult) -> str:
    return suite.verdict if suite.gates else "does not gate"


def _has_no_gate(suite: SuiteResult) -> bool:
    gate = suite.gate
    is_only_scored = suite.base is None and not suite.traits.cases_must_pass
    return bool(gate.defers_to_group) or (is_only_scored and not gate.min | gate.max)


def _titles(result: Result, head: str) -> list[str]:
    if result.base:
        return ["Base", head, "Change", "Regressed", "Fixed"]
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
    difference = figures.difference_in(suite, metric)
    change = figures.change(metric, difference.change) if difference else ""
    cases = Counter(case.change for case in suite.cases)
    return [before, now, change, f"{cases['regressed']:,}", f"{cases['fixed']:,}"]


def metric_table(suite: SuiteResult, head: str) -> Table:
    if suite.base:
        header = ["Metric", "Base", head, "Change (95% interval)"]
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
        if difference := figures.difference_in(suite, metric):
            relative = relative_change(known, suite)
            change = figures.change_with_uncertainty(metric, difference, relative)
        row = [label, before, now, change]
    else:
        row = [label, now, figures.interval(metric, suite.head)]
    if suite.keyword_baseline:
        row.append(figures.value_with_count(metric, suite.keyword_baseline, size))
    return row


def interval_table(suite: SuiteResult, head: str) -> Table | None:
    """What a comparison's first table has no room for."""
    if not suite.base or not suite.differences:
        return None
    rows = []
    for metric, difference in suite.differences.items():
        label = metric_named(metric).label
        before = figures.interval(metric, suite.base)
        now = figures.interval(metric, suite.head)
        rows.append([label, before, now, figures.p_value(difference.p)])
    return Table(["Metric", "Base (95%)", f"{head} (95%)", "Paired test"], rows)


def category_table(suite: SuiteResult, head: str) -> Table | None:
    has_categories = set(suite.head.categories) - {"uncategorized"}
    if not has_categories or _is_idle(suite):
        return None
    return _grouped(suite, "Category", lambda side: side.categories, head)


def priority_and_tag_tables(suite: SuiteResult, head: str) -> Iterator[Table]:
    """Those that would tell the reader something."""
    outcomes = [side for case in suite.cases for side in (case.base, case.head) if side]
    if _is_idle(suite) or all(outcome.passed for outcome in outcomes):
        return
    if len(suite.head.priorities) > 1:
        yield _grouped(suite, "Priority", lambda side: side.priorities, head)
    if suite.head.tags:
        yield _grouped(suite, "Tag", lambda side: side.tags, head)


def _is_idle(suite: SuiteResult) -> bool:
    return not suite.gates and all(case.change == "unchanged" for case in suite.cases)


def _grouped(suite: SuiteResult, title: str, groups_of: _Grouping, head: str) -> Table:
    """It is built a column at a time, each as its title and its cells."""
    main = figures.main_metric(suite)
    others = [each.name for each in shown_metrics(suite) if each.name != main]
    del others[_MOST_SCORE_COLUMNS:]
    names = list(groups_of(suite.head))

    def figures_of(side: Scores) -> list[Metrics]:
        return [groups_of(side).get(name, {}) for name in names]

    now = figures_of(suite.head)
    columns = [[title, *names], ["n", *(f"{each.get('n', 0):,}" for each in now)]]
    if base := _scored_base(suite):
        before = figures_of(base)
        # Beside other metrics, the main one needs its name.
        base_title = f"{metric_named(main).label}: base" if others else "Base"
        columns.append([base_title, *_values(main, before)])
        columns.append([head, *_values(main, now)])
        columns.append(["Change", *_changes(suite, main, before, now)])
        for name in others:
            columns.append([name, *map(partial(_both_sides, name), before, now)])
    else:
        shown = [n for n in suite.head.metrics if n == main or metric_named(n).is_rate]
        for name in shown + others:
            columns.append([metric_named(name).label, *_values(name, now)])
    if suite.keyword_baseline:
        columns.append(["Keywords", *_values(main, figures_of(suite.keyword_baseline))])
    header, *rows = map(list, zip(*columns, strict=True))
    return Table(header, rows)


def _values(metric: str, groups: list[Metrics]) -> list[str]:
    return [figures.value(metric, group) for group in groups]


def _changes(
    suite: SuiteResult, metric: str, before: list[Metrics], now: list[Metrics]
) -> Iterator[str]:
    # Otherwise a group's change would count cases that one side has no score for.
    all_were_compared = all(
        was_compared(case) and not cannot_be_traded(case, metric_in(suite.gate, metric))
        for case in suite.cases
    )
    for old, new in zip(before, now, strict=True):
        if all_were_compared and metric in old and metric in new:
            yield figures.change(metric, new[metric] - old[metric])
        else:
            yield ""


def _both_sides(metric: str, before: Metrics, now: Metrics) -> str:
    """Such as `0.810 → 0.620`."""
    if metric not in before and metric not in now:
        return ""
    return " → ".join(figures.value(metric, side) or "none" for side in (before, now))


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
        change = f"{now - base.macro_f1:+z.3f}" if now != base.macro_f1 else "0"
    return ["Macro-F1", f"{base.macro_f1:.3f}", f"{now:.3f}", change]


def confusion_table(suite: SuiteResult, head: str) -> Table | None:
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
    sides = ["Base", head] if base else ["Cases"]
    return Table(["Confusions (expected → got)", *sides], rows)


def revision_table(revision: NextVersion) -> Table | None:
    """None in a shard, and where a version was not measured."""
    before, after = revision.before, revision.after
    if not before or not after:
        return None
    rows = [["Passed", figures.passed(before), figures.passed(after)]]
    for name in before:
        if name in after and name not in ("n", "passed", PASS_RATE.name):
            values = [figures.value(name, each) for each in (before, after)]
            rows.append([metric_named(name).label, *values])
    return Table(["The same code", "Old version", "New version"], rows)

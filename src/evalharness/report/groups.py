"""What every report says about a group of suites."""

from evalharness.findings import count, shorten
from evalharness.metrics import metric_in
from evalharness.metrics.metric import Metric
from evalharness.report import figures
from evalharness.report.figures import trend_sentence
from evalharness.results import GroupResult, NextGroup, Result, SuiteResult

_MOST_BLAMED = 3


def not_passing(result: Result) -> list[GroupResult]:
    groups = result.groups or ()
    return [group for group in groups if group.gates and group.verdict != "pass"]


def is_member(suite: SuiteResult, result: Result) -> bool:
    return any(suite.name in group.suites for group in result.groups or ())


def is_blamed(suite: SuiteResult, result: Result) -> bool:
    """Whether it is one of the few that lost most, in a group that fails."""
    for group in not_passing(result):
        for member in members_of(group, result)[:_MOST_BLAMED]:
            if member is suite and _gain(suite, metric_of(group)) < 0:
                return True
    return False


def name_of(group: GroupResult) -> str:
    return f"`{shorten(group.name, 60)}`"


def score(group: GroupResult) -> str:
    """Such as `nDCG@10 0.812 → 0.820 (+0.008)`."""
    metric = metric_of(group)
    if metric.name not in group.head:
        return f"no {metric.label}"
    now = figures.value(metric.name, group.head)
    if not group.base or metric.name not in group.base:
        return f"{metric.label} {now}"
    before = figures.value(metric.name, group.base)
    amount = group.head[metric.name] - group.base[metric.name]
    return f"{metric.label} {before} → {now} ({figures.change(metric.name, amount)})"


def summary(group: GroupResult) -> str:
    text = f"{score(group)}, the mean of {count(len(group.suites), 'suite')}."
    if group.reasons:
        standing = "Fails the gate" if group.verdict == "fail" else "Incomplete"
        if not group.gates:
            standing = "Would not pass the gate"
        text += f" {standing}: {'; '.join(group.reasons)}."
    if group.revision:
        text += _once_merged(group.revision, metric_of(group))
    if group.trend:
        text += f" {trend_sentence(group.trend, group.gate.metric)}"
    return text


def _once_merged(revision: NextGroup, metric: Metric) -> str:
    if not revision.suites:
        return " Once this is merged, it has no member."
    if not revision.after or metric.name not in revision.after:
        return ""
    mean = f"{metric.label} {figures.value(metric.name, revision.after)}"
    members = count(len(revision.suites), "suite")
    return f" Once this is merged, the same code scores {mean} over {members}."


def metric_of(group: GroupResult) -> Metric:
    return metric_in(group.gate, group.gate.metric)


def members_of(group: GroupResult, result: Result) -> list[SuiteResult]:
    """Those that stop the change lead, then the losses."""
    metric = metric_of(group)
    members = [suite for suite in result.suites if suite.name in group.suites]
    members.sort(key=lambda suite: (suite.verdict == "pass", _gain(suite, metric)))
    return members


def _gain(suite: SuiteResult, metric: Metric) -> float:
    difference = (suite.differences or {}).get(metric.name)
    return difference.change * metric.direction if difference else 0.0

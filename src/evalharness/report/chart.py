"""The HTML page's bar chart: a suite's main metric, by category."""

from dataclasses import dataclass

from evalharness.metrics import metric_named
from evalharness.report import figures
from evalharness.report.score_tables import scored_base
from evalharness.results import Metrics, Scores, SuiteResult

_FULL_WIDTH = 84  # per cent of the row, which leaves room for the bar's label


@dataclass(frozen=True)
class Bar:
    css_class: str
    width: str
    label: str


@dataclass(frozen=True)
class Chart:
    label: str
    legend: dict[str, str]  # the name of each series, by its CSS class
    bars: dict[str, list[Bar]]  # by category


def chart_of(suite: SuiteResult) -> Chart:
    metric = figures.main_metric(suite)
    series = _series(suite)
    # A suite's own metric may go beyond 1.
    groups = [group for _, _, scores in series for group in scores.categories.values()]
    longest = max([1, *(group.get(metric, 0) for group in groups)])
    bars: dict[str, list[Bar]] = {category: [] for category in suite.head.categories}
    for category in bars:
        for css_class, _, scores in series:
            group = scores.categories.get(category, {})
            bars[category].append(_bar(css_class, metric, group, longest))
    legend = {css_class: name for css_class, name, _ in series}
    return Chart(metric_named(metric).label, legend, bars)


def _series(suite: SuiteResult) -> list[tuple[str, str, Scores]]:
    """The CSS class, the name and the scores of each."""
    series = []
    if base := scored_base(suite):
        series.append(("base", "Base", base))
    head_name = "PR" if suite.base else "Score"
    series.append(("head", head_name, suite.head))
    if suite.keyword_baseline:
        series.append(("keywords", "Keywords", suite.keyword_baseline))
    return series


def _bar(css_class: str, metric: str, group: Metrics, longest: float) -> Bar:
    width = max(0, group.get(metric, 0)) / longest * _FULL_WIDTH
    return Bar(css_class, f"{width:.1f}%", figures.value(metric, group))

"""One metric over a suite's runs, as a line chart in SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalharness.findings import count
from evalharness.history.timelines import Point
from evalharness.metrics import metric_named
from evalharness.report.history import svg, words

_WIDTH, _HEIGHT = 720, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 68, 696, 76, 214  # the edges of the plot
_MARGIN = 20
_INSET = 14  # between the plot's edge and the outermost runs
_MOST_DOTS = 60
_MOST_DATES = 6
_REVISION_LABEL_WIDTH = 90

# The chart brings its own background. A page may be dark while the system is light, and
# the text must be readable then too.
_STYLE = """
.trend{--page:#fff;--ink:#1c2128;--faint:#59636e;--rule:#d5dbe1;--line:#2563c9;\
--doubt:#8f6100;font-size:12px;fill:var(--faint)}
@media (prefers-color-scheme:dark){.trend{--page:#0d1117;--ink:#e5eaf0;--faint:#9aa4b0;\
--rule:#333b46;--line:#5b9dff;--doubt:#e0b04a}}
.trend .card{fill:var(--page);stroke:var(--rule)}
.trend .name{fill:var(--ink);font-size:15px;font-weight:600}
.trend .score{fill:var(--line);font-size:22px;font-weight:600}
.trend .rule{stroke:var(--rule)}
.trend .revision{stroke:var(--faint);stroke-dasharray:4 3}
.trend .line{fill:none;stroke:var(--line);stroke-width:2;stroke-linejoin:round}
.trend .dot{fill:var(--line)}
.trend .doubt{fill:var(--page);stroke:var(--doubt);stroke-width:2}
"""


@dataclass(frozen=True)
class _Plot:
    points: Sequence[Point]
    metric: str
    ticks: list[float]

    def x(self, index: float) -> float:
        """Runs are evenly spaced, or a busy day would hide its commits."""
        if len(self.points) == 1:
            return (_LEFT + _RIGHT) / 2
        width = _RIGHT - _LEFT - 2 * _INSET
        return _LEFT + _INSET + width * index / (len(self.points) - 1)

    def y(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        return _BOTTOM - (_BOTTOM - _TOP) * (value - low) / (high - low)

    def place(self, index: int) -> tuple[float, float]:
        return self.x(index), self.y(self.points[index].run.metrics[self.metric])


def chart(points: Sequence[Point], metric: str) -> str:
    """Every point has a value for the metric."""
    values = [point.run.metrics[metric] for point in points]
    plot = _Plot(points, metric, _ticks(values, metric_named(metric).is_rate))
    latest = points[-1].run
    name = f"{svg.label(latest.name, 36)} · {svg.label(words.metric_label(metric), 24)}"
    score = words.score(latest, metric)
    card = {"x": 0.5, "y": 0.5, "width": _WIDTH - 1, "height": _HEIGHT - 1, "rx": 6}
    parts = [
        svg.element("rect", "", class_="card", **card),
        svg.text(name, class_="name", x=_MARGIN, y=30),
        svg.text(_caption(points, metric), x=_MARGIN, y=48),
        svg.text(score, class_="score", x=_RIGHT, y=36, text_anchor="end"),
        *_value_axis(plot),
        *_commit_axis(plot),
        *_revisions(plot),
        *_lines(plot),
        *_dots(plot),
    ]
    group = svg.element("g", "\n".join(parts), class_="trend")
    description = f"{name}: {score}, after {count(len(points), 'recorded commit')}"
    return svg.image(
        _WIDTH, _HEIGHT, description, [svg.element("style", _STYLE), group]
    )


def _caption(points: Sequence[Point], metric: str) -> str:
    facts = [count(len(points), "recorded commit")]
    if metric in points[-1].run.lower_is_better:
        facts.append("lower is better")
    if any(point.unmeasured for point in points):
        facts.append("a ring marks a run with unmeasured cases")
    return " · ".join(facts)


def _ticks(values: list[float], is_rate: bool) -> list[float]:
    """A few round numbers that span the values."""
    low, high = min(values), max(values)
    # A line that barely moves must look flat, and not fill the chart.
    least_span = max(abs(high) / 10, 0.1 if is_rate else 1e-6)
    if not any(values):
        least_span = 1
    slack = max(0, least_span - (high - low)) / 2
    if low >= 0:
        low = max(0, low - slack)
    else:
        low -= slack
    high = min(1, high + slack) if 0 <= low <= high <= 1 else high + slack

    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) <= 5)
    first = math.floor(round(low / step, 6))
    last = math.ceil(round(high / step, 6))
    return [float(index * step) for index in range(first, last + 1)]


def _value_axis(plot: _Plot) -> Iterator[str]:
    is_rate = metric_named(plot.metric).is_rate
    for tick in plot.ticks:
        y = plot.y(tick)
        shown = f"{tick * 100:.4g}%" if is_rate else f"{tick:,.6g}"
        yield svg.element("line", class_="rule", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
        yield svg.text(shown, x=_LEFT - 8, y=y + 4, text_anchor="end")


def _commit_axis(plot: _Plot) -> Iterator[str]:
    last = len(plot.points) - 1
    stride = max(1, math.ceil(last / (_MOST_DATES - 1)))
    for index in range(last, -1, -stride):
        run, x = plot.points[index].run, plot.x(index)
        for y, shown in ((19, run.commit[:7]), (34, words.date(run))):
            yield svg.text(
                shown, x=x, y=_BOTTOM + y, text_anchor="middle", font_size=11
            )


def _revisions(plot: _Plot) -> Iterator[str]:
    free_from = 0.0
    for index, point in enumerate(plot.points):
        if not index or not point.is_revision:
            continue
        x = plot.x(index - 0.5)
        yield svg.element(
            "line", class_="revision", x1=x, x2=x, y1=_TOP - 6, y2=_BOTTOM
        )
        if x >= free_from:
            middle = min(x, _WIDTH - _REVISION_LABEL_WIDTH / 2)
            yield svg.text(
                "suite revised",
                x=middle,
                y=_TOP - 10,
                text_anchor="middle",
                font_size=11,
            )
            free_from = x + _REVISION_LABEL_WIDTH


def _lines(plot: _Plot) -> Iterator[str]:
    """The line breaks at each revision, since scores across one are not comparable."""
    steps = []
    for index, point in enumerate(plot.points):
        x, y = plot.place(index)
        command = "M" if not index or point.is_revision else "L"
        steps.append(f"{command}{x:.1f} {y:.1f}")
    yield svg.element("path", class_="line", d="".join(steps))


def _dots(plot: _Plot) -> Iterator[str]:
    """On a crowded chart, only for the runs that stand out or that end a line."""
    points = plot.points
    for index, point in enumerate(points):
        ends_a_line = index == len(points) - 1 or points[index + 1].is_revision
        if len(points) > _MOST_DOTS and not ends_a_line and not point.unmeasured:
            continue
        run = point.run
        score = words.score(run, plot.metric)
        tip = svg.title(f"{score} at {run.commit[:7]}: {svg.label(run.subject, 80)}")
        x, y = plot.place(index)
        style = "doubt" if point.unmeasured else "dot"
        yield svg.element("circle", tip, class_=style, cx=x, cy=y, r=3.5)

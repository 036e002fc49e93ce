"""The branch's README, charts and badges, which GitHub shows with no server."""

from evalharness.git import Repo
from evalharness.history.stored import StoredRun, slug
from evalharness.history.timelines import Timeline, timelines_of
from evalharness.report import escaping
from evalharness.report.history import words
from evalharness.report.history.badge import badge
from evalharness.report.history.chart import chart
from evalharness.report.history.views import MOST_CHARTS, markdown_body

_MOST_POINTS = 100
_MOST_ROWS = 10
_OPENING = """\
# Eval history

evalharness writes this branch, with one file for each recorded run. It draws this \
page anew each time, so edits to it are lost. For one case's story, run \
`evalharness history --case ID` on a branch with the code."""
# Vercel builds every branch that is pushed, unless that branch's own file says no.
_NO_DEPLOYMENT = '{"git": {"deploymentEnabled": false}}\n'


def branch_pages(repo: Repo, runs: list[StoredRun]) -> dict[str, str]:
    """Each file's content, by its path on the branch."""
    pages = {"vercel.json": _NO_DEPLOYMENT}
    blocks = [_OPENING]
    for timeline in timelines_of(repo, runs):
        charts = _charts(timeline)
        pages |= charts
        pages[f"{timeline.latest.folder}/badge.svg"] = badge(timeline)
        blocks += _section(timeline, list(charts))
    pages["README.md"] = "\n\n".join(blocks) + "\n"
    return pages


def _charts(timeline: Timeline) -> dict[str, str]:
    """The main metric's comes first, and keeps its path if the metric changes."""
    latest = timeline.latest
    charts = {}
    for metric in timeline.metrics[:MOST_CHARTS]:
        name = "chart" if metric == timeline.metric else f"charts/{slug(metric)}"
        points = timeline.having(metric).points[-_MOST_POINTS:]
        charts[f"{latest.folder}/{name}.svg"] = chart(points, metric)
    return charts


def _section(timeline: Timeline, chart_paths: list[str]) -> list[str]:
    latest = timeline.latest
    name = f"{latest.project}: {latest.name}" if latest.project else latest.name
    main, *others = [
        f"![{escaping.text(words.metric_label(metric), 40)}]({path})"
        for metric, path in zip(timeline.metrics, chart_paths, strict=False)
    ]
    blocks = [
        f"## {escaping.text(name, 200)}",
        f"![The latest score]({latest.folder}/badge.svg)",
        main,
    ]
    if others:
        blocks += ["<details><summary>Other metrics</summary>", *others, "</details>"]
    return [*blocks, markdown_body(words.trend_section(timeline, _MOST_ROWS))]

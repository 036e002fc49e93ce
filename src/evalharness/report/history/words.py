"""What every view of history says. Backticks mark code in a sentence."""

import shlex
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from evalharness.findings import count
from evalharness.history.stored import UNMEASURED, StoredRun
from evalharness.history.timelines import CaseEntry, Point, Timeline
from evalharness.metrics import metric_named
from evalharness.report import figures

_MOST_METRICS = 4  # in a table
_ENDINGS = {
    "wrong": "fail",
    "raised": "fail: raised",
    "crashed": "fail: crashed",
    "timeout": "fail: timeout",
    "missing": "fail: missing",
    "setup": "unmeasured: setup",
    "unavailable": "unmeasured: unavailable",
}


class RunRow(NamedTuple):
    run: StoredRun
    cells: list[str]  # our own words and numbers


class Section(NamedTuple):
    """One suite's trend, or one case's story, ready for any format."""

    timeline: Timeline
    title: str
    columns: list[str]  # of each row's cells; they may hold a user's text
    rows: list[RunRow]  # the oldest first
    notes: list[str]


def date(run: StoredRun) -> str:
    return f"{run.committed:%Y-%m-%d}"


def metric_label(metric: str) -> str:
    return metric_named(metric).label


def score(run: StoredRun, metric: str) -> str:
    return figures.value(metric, run.metrics)


def trend_section(timeline: Timeline, most_rows: int) -> Section:
    latest, points = timeline.latest, timeline.points
    metrics = timeline.metrics[:_MOST_METRICS]
    rows = [
        RunRow(each.run, [*(score(each.run, name) for name in metrics), _news(each)])
        for each in points[-most_rows:]
    ]
    notes = []
    if latest.members is not None:
        notes.append(
            f"The mean of {', '.join(f'`{each}`' for each in latest.members)}."
        )
    if len(points) > most_rows:
        notes.append(f"These are the last {most_rows} of them.")
    title = f"{latest.name} · {count(len(points), 'recorded run')}"
    columns = [*map(metric_label, metrics), "Since the row above"]
    return Section(timeline, title, columns, rows, notes)


def _news(point: Point) -> str:
    counts = {
        "regressed": len(point.regressed),
        "fixed": len(point.fixed),
        "unmeasured": point.unmeasured,
    }
    news = [f"{number:,} {word}" for word, number in counts.items() if number]
    if point.is_revision:
        news.insert(0, "suite revised")
    return ", ".join(news)


def story_section(timeline: Timeline, case_id: str, most_rows: int) -> Section:
    """One row for each stretch of runs in which the case ended alike."""
    story = timeline.story(case_id)
    metrics = [name for name in timeline.metrics if name in story[-1].scores]
    metrics = metrics[:_MOST_METRICS]
    stretches = _stretches(story)
    rows = []
    for before, stretch in zip([None, *stretches], stretches, strict=False):
        first = stretch[0]
        ending = _ENDINGS.get(first.ending, first.ending)
        if before and before[0].digest != first.digest:
            ending = f"case revised, {ending}"
        elif before and not before[0].asks_the_same_as(first):
            ending = f"suite revised, {ending}"
        scores = [_score_range(stretch, metric) for metric in metrics]
        rows.append(RunRow(first.run, [ending, *scores, f"{len(stretch):,}"]))

    notes = [_standing(timeline, case_id, story)]
    if len(rows) > most_rows:
        notes.insert(0, f"These are the last {most_rows} of {len(rows):,} changes.")
    title = f"{timeline.latest.name} · case {case_id}"
    columns = ["Outcome", *map(metric_label, metrics), "Runs alike"]
    return Section(timeline, title, columns, rows[-most_rows:], notes)


def _score_range(stretch: list[CaseEntry], metric: str) -> str:
    scores = [entry.scores[metric] for entry in stretch if metric in entry.scores]
    return figures.spread(scores)


def _stretches(story: list[CaseEntry]) -> list[list[CaseEntry]]:
    stretches: list[list[CaseEntry]] = []
    for entry in story:
        if stretches and entry.is_like(stretches[-1][0]):
            stretches[-1].append(entry)
        else:
            stretches.append([entry])
    return stretches


def _standing(timeline: Timeline, case_id: str, story: Sequence[CaseEntry]) -> str:
    if story[-1].run is not timeline.latest:
        return "The suite no longer has this case."
    as_it_is = list(takewhile(story[-1].asks_the_same_as, reversed(story)))[::-1]
    measured = [entry for entry in as_it_is if entry.ending not in UNMEASURED]
    passes = [index for index, entry in enumerate(measured) if entry.ending == "pass"]
    tally = f"It passed in {len(passes):,} of {count(len(measured), 'run')}"
    if len(as_it_is) < len(story):
        tally += " since it was revised"
    if not passes or measured[-1].ending == "pass":
        return f"{tally}.{_last_fall(timeline, case_id, measured)}"
    good, bad = measured[passes[-1]].run, measured[passes[-1] + 1].run
    command = _bisect_command(case_id, good, bad)
    return (
        f"{tally}, last at `{good.commit[:7]}` on {date(good)}. "
        f"To find the commit that broke it: `{command}`"
    )


def _last_fall(timeline: Timeline, case_id: str, story: Sequence[CaseEntry]) -> str:
    """A sentence, if the latest move of the case's main score was for the worse."""
    metric = timeline.metric
    scored = [entry for entry in story if metric in entry.scores]
    moves = [
        (before, after)
        for before, after in pairwise(scored)
        if before.scores[metric] != after.scores[metric]
    ]
    if not moves:
        return ""
    before, after = moves[-1]
    rose = after.scores[metric] > before.scores[metric]
    if rose != (metric in timeline.latest.lower_is_better):
        return ""
    command = _bisect_command(case_id, before.run, after.run)
    move = f"from {_score_range([before], metric)} to {_score_range([after], metric)}"
    return f" Its score went {move}. To find the commit that did that: `{command}`"


def _bisect_command(case_id: str, good: StoredRun, bad: StoredRun) -> str:
    names = [good.name, case_id]
    options = ["--good", good.commit[:12], "--bad", bad.commit[:12]]
    for path in good.overlaid or ():
        options += ["--with", path.removeprefix(f"{good.project}/")]
    if any(name.startswith("-") for name in names):
        return shlex.join(["evalharness", "bisect", *options, "--", *names])
    return shlex.join(["evalharness", "bisect", *names, *options])

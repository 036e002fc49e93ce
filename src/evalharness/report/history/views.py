"""The `history` command's output, in each of its formats."""

import json
import shlex
from collections.abc import Callable
from dataclasses import asdict, dataclass
from html import escape
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from evalharness.findings import Finding, count, listed, shorten
from evalharness.history.stored import UNMEASURED, StoredRun
from evalharness.history.timelines import CaseEntry, Point, Timeline
from evalharness.metrics import metric_named
from evalharness.report import escaping, figures, tables
from evalharness.report.history.pictures import chart, date
from evalharness.report.html import from_markdown, page
from evalharness.report.plain import printable

MOST_CHARTS = 12  # of one suite

_MOST_METRICS = 4  # in a table
_MOST_ROWS = 20
_MOST_ROWS_ON_A_PAGE = 200
_SPARKLINE_LENGTH = 60


def nothing_recorded(*, remote_may_have_runs: bool) -> str:
    advice = "Record one with `evalharness run --record`"
    if remote_may_have_runs:
        advice += ", or take the remote's with `evalharness history --push`"
    return f"No run is recorded for this project. {advice}."


class Section(NamedTuple):
    """One suite's trend, or one case's story, ready for any format."""

    timeline: Timeline
    title: str
    columns: list[str]  # they may hold a user's text
    rows: list[tuple[StoredRun, list[str]]]  # the cells are our own words and numbers
    notes: list[str]  # backticks mark code


@dataclass(frozen=True)
class HistoryView:
    timelines: list[Timeline]
    case_id: str | None  # every timeline has this case
    findings: list[Finding]
    if_empty: str = ""  # what to say in place of the timelines

    def sections(self, most_rows: int) -> list[Section]:
        if self.case_id is None:
            return [trend_section(each, most_rows) for each in self.timelines]
        return [
            _story_section(each, self.case_id, most_rows) for each in self.timelines
        ]


def trend_section(timeline: Timeline, most_rows: int) -> Section:
    latest, points = timeline.latest, timeline.points
    metrics = timeline.metrics[:_MOST_METRICS]
    rows = []
    for point in points[-most_rows:]:
        scores = [figures.value(name, point.run.metrics) for name in metrics]
        rows.append((point.run, [*scores, _news(point)]))
    notes = []
    if members := listed(latest.members or ()):
        notes.append(f"The mean of {members}.")
    if len(points) > most_rows:
        notes.append(f"These are the last {most_rows} of them.")
    title = f"{latest.name} · {count(points, 'recorded run')}"
    columns = [*_labels(metrics), "Since the row above"]
    return Section(timeline, title, columns, rows, notes)


def _labels(metrics: list[str]) -> list[str]:
    return [metric_named(name).label for name in metrics]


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


def _story_section(timeline: Timeline, case_id: str, most_rows: int) -> Section:
    """One row for each stretch of runs in which the case ended alike."""
    story = timeline.story(case_id)
    metrics = [name for name in timeline.metrics if name in story[-1].scores]
    metrics = metrics[:_MOST_METRICS]
    rows = []
    before = story[0]
    for stretch in _stretches(story):
        first = stretch[0]
        scores = [_score_range(stretch, metric) for metric in metrics]
        rows.append((first.run, [_ending(first, before), *scores, f"{len(stretch):,}"]))
        before = first

    notes = [_standing(timeline, case_id, story)]
    if len(rows) > most_rows:
        notes.insert(0, f"These are the last {most_rows} of {len(rows):,} changes.")
    title = f"{timeline.latest.name} · case {case_id}"
    columns = ["Outcome", *_labels(metrics), "Runs alike"]
    return Section(timeline, title, columns, rows[-most_rows:], notes)


def _ending(entry: CaseEntry, before: CaseEntry) -> str:
    status, cause = entry.outcome.status, entry.outcome.cause
    ending = "unmeasured" if status == "error" else str(status)
    if cause not in (None, "wrong"):
        ending += f": {cause}"
    if before.digest != entry.digest:
        return f"case revised, {ending}"
    if not before.asks_the_same_as(entry):
        return f"suite revised, {ending}"
    return ending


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


def _standing(timeline: Timeline, case_id: str, story: list[CaseEntry]) -> str:
    if story[-1].run is not timeline.latest:
        return "The suite no longer has this case."
    as_it_is = list(takewhile(story[-1].asks_the_same_as, reversed(story)))[::-1]
    measured = [entry for entry in as_it_is if entry.ending not in UNMEASURED]
    passed = sum(entry.ending == "pass" for entry in measured)
    tally = f"It passed in {passed:,} of {count(measured, 'run')}"
    if len(as_it_is) < len(story):
        tally += " since it was revised"

    metric = timeline.metric
    sign = -1 if metric in timeline.latest.lower_is_better else 1
    scored = [entry for entry in measured if metric in entry.scores]
    fall = _last_fall(measured, lambda entry: entry.ending == "pass")
    fall = fall or _last_fall(scored, lambda entry: sign * entry.scores[metric])
    if fall is None:
        return f"{tally}."
    command = _bisect_command(case_id, *fall)
    return f"{tally}. To find the commit that made it worse: `{command}`"


def _last_fall(
    story: list[CaseEntry], merit: Callable[[CaseEntry], float]
) -> tuple[StoredRun, StoredRun] | None:
    """The runs on each side of the latest move, if that was for the worse."""
    for later, earlier in pairwise(reversed(story)):
        if merit(later) < merit(earlier):
            return earlier.run, later.run
        if merit(later) > merit(earlier):
            break
    return None


def _bisect_command(case_id: str, good: StoredRun, bad: StoredRun) -> str:
    names = [good.name, case_id]
    options = ["--good", good.commit[:12], "--bad", bad.commit[:12]]
    for path in good.overlaid or ():
        options += ["--with", path.removeprefix(f"{good.project}/")]
    if any(name.startswith("-") for name in names):
        return shlex.join(["evalharness", "bisect", *options, "--", *names])
    return shlex.join(["evalharness", "bisect", *names, *options])


def as_text(view: HistoryView) -> str:
    blocks = []
    for section in view.sections(_MOST_ROWS):
        title = " ".join(section.title.split())
        if view.case_id is None:
            title += f" · {_sparkline(section.timeline)}"
        rows = []
        for run, cells in section.rows:
            commit = f"{run.commit[:7]} {shorten(run.subject, 40)}"
            rows.append([commit, date(run), *cells])
        table = tables.Table(["Commit", "Date", *section.columns], rows)
        blocks += [title, "\n".join(tables.text_lines(table)), *section.notes]
    return printable("\n\n".join(blocks or [view.if_empty])) + "\n"


def _sparkline(timeline: Timeline) -> str:
    metric = timeline.metric
    points = timeline.having(metric)[-_SPARKLINE_LENGTH:]
    scores = [(each.run.metrics[metric], each.is_revision) for each in points]
    return figures.sparkline(scores)


def as_markdown(view: HistoryView) -> str:
    blocks = []
    for section in view.sections(_MOST_ROWS):
        blocks += [f"### {escaping.text(section.title)}", markdown_body(section)]
    return "\n\n".join(blocks or [view.if_empty]) + "\n"


def markdown_body(section: Section) -> str:
    lines = [tables.markdown_header(["Commit", "Date", *section.columns])]
    for run, cells in section.rows:
        commit = f"`{run.commit[:7]}` {escaping.text(run.subject, 72)}"
        lines.append(tables.join_markdown_cells([commit, date(run), *cells]))
    notes = [escaping.sentence(note, 1000) for note in section.notes]
    return "\n\n".join(["\n".join(lines), *notes])


def as_html(view: HistoryView) -> str:
    blocks = []
    for section in view.sections(_MOST_ROWS_ON_A_PAGE):
        timeline = section.timeline
        blocks.append(f"<h2>{escape(printable(section.title))}</h2>\n")
        if view.case_id is None:
            for metric in timeline.metrics[:MOST_CHARTS]:
                blocks.append(chart(timeline.having(metric), metric))
        blocks.append(from_markdown(markdown_body(section)))
    body = "".join(blocks) or from_markdown(view.if_empty)
    return page("history", f"<h1>Eval history</h1>\n{body}")


def as_json(view: HistoryView) -> str:
    document: dict[str, Any] = {"format": 1, "command": "history"}
    if view.case_id is not None:
        document["case"] = view.case_id
    document["findings"] = [without_nulls(asdict(each)) for each in view.findings]
    document |= {"groups": [], "suites": []}
    for timeline in view.timelines:
        latest = timeline.latest
        if view.case_id is None:
            runs = [_point_json(point) for point in timeline.points]
        else:
            runs = [_entry_json(entry) for entry in timeline.story(view.case_id)]
        entry = {
            "name": latest.name,
            "suites": latest.members,
            "metric": latest.metric,
            "lower_is_better": latest.lower_is_better,
            "runs": runs,
        }
        place = "suites" if latest.members is None else "groups"
        document[place].append(without_nulls(entry))
    return json.dumps(document, ensure_ascii=False) + "\n"


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _commit_json(run: StoredRun) -> dict[str, Any]:
    committed = run.committed.isoformat()
    return {"commit": run.commit, "subject": run.subject, "committed": committed}


def _point_json(point: Point) -> dict[str, Any]:
    return {
        **_commit_json(point.run),
        "metrics": point.run.metrics,
        "revised": point.is_revision,
        "regressed": point.regressed,
        "fixed": point.fixed,
        "unmeasured": point.unmeasured,
    }


def _entry_json(entry: CaseEntry) -> dict[str, Any]:
    asked = {"digest": entry.digest, "conditions": entry.run.conditions}
    outcome = without_nulls(asdict(entry.outcome))
    return _commit_json(entry.run) | without_nulls(asked) | outcome

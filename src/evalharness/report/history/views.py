"""The `history` command's output, in each of its formats."""

import json
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from evalharness.findings import Finding, shorten
from evalharness.history.stored import StoredRun
from evalharness.history.timelines import CaseEntry, Point, Timeline
from evalharness.report import escaping, tables
from evalharness.report.figures import sparkline
from evalharness.report.history import words
from evalharness.report.history.pictures import chart
from evalharness.report.history.words import Section
from evalharness.report.html import from_markdown, page
from evalharness.report.plain import printable

MOST_CHARTS = 12  # of one suite

_MOST_ROWS = 20
_MOST_ROWS_ON_A_PAGE = 200
_SPARKLINE_LENGTH = 60


def nothing_recorded(*, remote_may_have_runs: bool) -> str:
    advice = "Record one with `evalharness run --record`"
    if remote_may_have_runs:
        advice += ", or take the remote's with `evalharness history --push`"
    return f"No run is recorded for this project. {advice}."


@dataclass(frozen=True)
class HistoryView:
    timelines: list[Timeline]
    case_id: str | None  # every timeline has this case
    findings: list[Finding]
    if_empty: str = ""  # what to say in place of the timelines

    def sections(self, most_rows: int) -> list[Section]:
        if self.case_id is None:
            return [words.trend_section(each, most_rows) for each in self.timelines]
        return [
            words.story_section(each, self.case_id, most_rows)
            for each in self.timelines
        ]


def as_text(view: HistoryView) -> str:
    blocks = []
    for section in view.sections(_MOST_ROWS):
        title = " ".join(section.title.split())
        if view.case_id is None:
            title += f" · {_sparkline(section.timeline)}"
        rows = [
            [f"{run.commit[:7]} {shorten(run.subject, 40)}", words.date(run), *cells]
            for run, cells in section.rows
        ]
        table = tables.Table(["Commit", "Date", *section.columns], rows)
        blocks += [title, "\n".join(tables.text_lines(table)), *section.notes]
    return printable("\n\n".join(blocks or [view.if_empty])) + "\n"


def _sparkline(timeline: Timeline) -> str:
    metric = timeline.metric
    points = timeline.having(metric).points[-_SPARKLINE_LENGTH:]
    return sparkline([(each.run.metrics[metric], each.is_revision) for each in points])


def as_markdown(view: HistoryView) -> str:
    blocks = []
    for section in view.sections(_MOST_ROWS):
        blocks += [f"### {escaping.text(section.title)}", markdown_body(section)]
    return "\n\n".join(blocks or [view.if_empty]) + "\n"


def markdown_body(section: Section) -> str:
    lines = [tables.markdown_header(["Commit", "Date", *section.columns])]
    for run, cells in section.rows:
        commit = f"`{run.commit[:7]}` {escaping.text(run.subject, 72)}"
        lines.append(tables.join_markdown_cells([commit, words.date(run), *cells]))
    notes = [escaping.sentence(note, 1000) for note in section.notes]
    return "\n\n".join(["\n".join(lines), *notes])


def as_html(view: HistoryView) -> str:
    blocks = []
    for section in view.sections(_MOST_ROWS_ON_A_PAGE):
        timeline = section.timeline
        blocks.append(f"<h2>{escape(printable(section.title))}</h2>\n")
        if view.case_id is None:
            for metric in timeline.metrics[:MOST_CHARTS]:
                blocks.append(chart(timeline.having(metric).points, metric))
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

"""One self-contained page: the Markdown report's top, a chart by category, and every case."""

import base64
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from markdown_it import MarkdownIt

from evalharness.compare.totals import base_did_not_run
from evalharness.report import markdown, wording
from evalharness.report.figures import by_urgency, main_metric, value
from evalharness.report.fitting import Part, fit
from evalharness.report.headline import headline
from evalharness.report.plain import printable
from evalharness.results import LABELS, Case, Outcome, Result, SuiteResult


def render(result: Result) -> str:
    style, script = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    body = [_from_markdown(markdown.overview(result))]
    for suite in by_urgency(result.suites):
        section = f"<section><div>{_from_markdown(markdown.scores(suite))}</div>{_chart(suite)}</section>"
        if markdown.is_collapsed(suite, result):
            section = (
                f"<details><summary>{_text(suite.name)}</summary>{section}</details>"
            )
        body.append(section)
    body += [
        _case_table(result) if result.suites else "",
        _from_markdown([markdown.method(result)]),
    ]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'">
<title>Evals: {_text(headline(result))}</title>
<style>{style}</style>
<main>{"".join(body)}</main>
<script>{script}</script>
</html>
"""


def _from_markdown(parts: Iterable[Part]) -> str:
    rendered: str = MarkdownIt().enable("table").render(fit(list(parts), sys.maxsize))
    return rendered


def _text(raw: str | None) -> str:
    return escape(printable(raw or ""))


def _chart(suite: SuiteResult) -> str:
    metric = main_metric(suite)
    base = None if base_did_not_run(suite) else suite.base
    named = (
        ("base", "Base", base),
        ("head", "PR" if suite.base else "Score", suite.head),
    )
    series = [
        each
        for each in (*named, ("keywords", "Keywords", suite.keyword_baseline))
        if each[2]
    ]
    rows = []
    for category in suite.head.categories:
        groups = [
            (style, scores.categories.get(category, {}))
            for style, _, scores in series
            if scores
        ]
        bars = "".join(
            f'<div><i class="{style}" style="width:{group.get(metric, 0) * 84:.1f}%"></i>'
            f"{value(metric, group)}</div>"
            for style, group in groups
        )
        rows.append(f"<dt>{_text(category)}</dt><dd>{bars}</dd>")
    legend = "".join(
        f'<span><i class="{style}"></i>{name}</span>' for style, name, _ in series
    )
    caption = f"{_text(LABELS.get(metric, metric))} by category {legend if len(series) > 1 else ''}"
    return (
        f"<figure><figcaption>{caption}</figcaption><dl>{''.join(rows)}</dl></figure>"
        if rows
        else ""
    )


def _case_table(result: Result) -> str:
    cases = [(suite, case) for suite in result.suites for case in suite.cases]
    order = (
        "regressed",
        "unknown",
        "error",
        "flaky",
        "fixed",
        "fail",
        "ungraded",
        "pass",
    )
    cases.sort(key=lambda each: order.index(_state(each[1])))
    choices = {
        "state": [_state(case) for _, case in cases],
        "suite": [suite.name for suite in result.suites],
        "category": [case.category for _, case in cases],
    }
    menus = "".join(
        f'<select name="{name}" aria-label="{name}"><option value="">Any {name}</option>'
        + "".join(
            f'<option value="{_text(each)}">{_text(each)}</option>'
            for each in dict.fromkeys(values)
        )
        + "</select>"
        for name, values in choices.items()
    )
    titles = [
        "State",
        "Case",
        "Expected",
        *(["Base", "PR"] if result.base else ["Got"]),
        "Why",
    ]
    return (
        '<h3>Every case</h3><form id="filters"><input type="search" name="text" placeholder="Filter" '
        f'aria-label="Filter">{menus}<output></output></form><table id="cases"><thead><tr>'
        + "".join(f"<th>{title}</th>" for title in titles)
        + f"</tr></thead><tbody>{''.join(_row(suite, case) for suite, case in cases)}</tbody></table>"
    )


def _state(case: Case) -> str:
    return (
        case.change if case.change and case.change != "unchanged" else case.head.status
    )


def _row(suite: SuiteResult, case: Case) -> str:
    state = _state(case)
    about = " · ".join([suite.name, case.category, case.priority, *(case.tags or ())])
    given = f"<div><code>{_text(case.input)}</code></div>" if case.input else ""
    cells = [
        f'<b class="state {state}">{state}</b>',
        f"<code>{_text(case.id)}</code> {_text(case.title)}{given}<small>{_text(about)}</small>",
        " ".join(f"<code>{_text(each)}</code>" for each in case.expected or ()),
        *(_outcome(side) for side in (case.base, case.head) if side),
        re.sub("`([^`]+)`", r"<code>\1</code>", _text(wording.why(case, suite))),
    ]
    data = f'data-state="{state}" data-suite="{_text(suite.name)}" data-category="{_text(case.category)}"'
    return f"<tr {data}>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"


def _outcome(outcome: Outcome) -> str:
    answer, more = wording.answer(outcome), "\n".join(_more(outcome))
    shown = f"<code>{_text(answer)}</code>" if answer else ""
    return shown + (
        f"<details><summary>more</summary><pre>{_text(more)}</pre></details>"
        if more
        else ""
    )


def _more(outcome: Outcome) -> Iterator[str]:
    yield from (f"{rank}. {path}" for rank, path in enumerate(outcome.ranking or (), 1))
    yield from (
        f"{each.criterion} {each.score:.2f}: {each.reason}"
        for each in outcome.grades or ()
    )
    yield from filter(None, [outcome.detail])

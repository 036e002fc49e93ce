"""One self-contained page: the Markdown report's scores, charts, and every case."""

import base64
import hashlib
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markdown_it import MarkdownIt
from markupsafe import Markup

from evalharness.report import markdown
from evalharness.report.cases import answer, marked, suites_by_urgency, why
from evalharness.report.chart import chart_of
from evalharness.report.custom_scores import scores_of
from evalharness.report.escaping import CODE_SPAN
from evalharness.report.fitting import Part, fit
from evalharness.report.headline import headline
from evalharness.report.markdown import overview, suite_scores
from evalharness.report.plain import printable
from evalharness.results import Case, Outcome, Result, SuiteResult

_STATES_BY_URGENCY = (
    "regressed",
    "unknown",
    "error",
    "flaky",
    "fixed",
    "fail",
    "ungraded",
    "pass",
)
# The template is indented for its reader, and the page is not.
_BREAK_AND_INDENT = re.compile(r"\n +")


@dataclass(frozen=True)
class CaseRow:
    state: str
    suite: SuiteResult
    case: Case


def render(result: Result) -> str:
    script = _packaged_file("page.js")
    # The page's policy lets only the script with this hash run.
    script_hash = hashlib.sha256(script.encode()).digest()
    rows = _case_rows(result)
    return _template().render(
        result=result,
        headline=headline(result),
        style=Markup(_packaged_file("page.css")),
        script=Markup(script),
        script_digest=base64.b64encode(script_hash).decode(),
        overview_html=_from_markdown(overview(result)),
        method_html=_from_markdown([markdown.method_part(result)]),
        suites=suites_by_urgency(result.suites),
        rows=rows,
        menus={
            "state": [row.state for row in rows],
            "suite": [suite.name for suite in result.suites],
            "category": [row.case.category for row in rows],
        },
    )


def plain_page(title: str, parts: Iterable[Part]) -> str:
    """A page that holds these parts of Markdown, and no script."""
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    lines = [
        "<!doctype html>",
        '<html lang="en">',
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>Evals: {_as_html(title)}</title>",
        f"<style>{_packaged_file('page.css')}</style>",
        f"<main>{_from_markdown(parts)}</main>",
        "</html>",
    ]
    return "\n".join(lines) + "\n"


def _template() -> Template:
    environment = Environment(
        autoescape=True,
        finalize=_as_html,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    functions = {
        "answer_of": answer,
        "chart_of": chart_of,
        "details_of": _details,
        "is_folded": markdown.is_folded,
        "scores_html": _scores_html,
        "scores_of": scores_of,
        "why_html": _why_html,
    }
    source = _BREAK_AND_INDENT.sub("", _packaged_file("page.html.jinja"))
    return environment.from_string(source, globals=functions)


def _packaged_file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _as_html(value: object) -> Markup:
    """Every value in the template passes through here.

    Jinja's escaping alone would let control characters through, and the page may be
    printed to a terminal or a log.
    """
    if isinstance(value, Markup):
        return value
    return Markup(escape(printable(str(value))))


def _from_markdown(parts: Iterable[Part]) -> Markup:
    """The parts have escaped the user's text already."""
    uncut = fit(list(parts), sys.maxsize)
    return Markup(MarkdownIt().enable("table").render(uncut))


def _scores_html(suite: SuiteResult) -> Markup:
    return _from_markdown(suite_scores(suite))


def _why_html(case: Case, suite: SuiteResult) -> Markup:
    escaped = _as_html(why(case, suite))
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escaped)))


def _case_rows(result: Result) -> list[CaseRow]:
    rows = []
    for suite in result.suites:
        rows += [CaseRow(_state(case), suite, case) for case in suite.cases]
    return sorted(rows, key=lambda row: _STATES_BY_URGENCY.index(row.state))


def _state(case: Case) -> str:
    if case.change and case.change != "unchanged":
        return case.change
    return case.head.status


def _details(outcome: Outcome) -> str:
    lines = marked(outcome)
    for grade in outcome.grades or ():
        lines.append(f"{grade.criterion} {grade.score:.2f}: {grade.reason}")
    for metric, reason in (outcome.score_reasons or {}).items():
        lines.append(f"{metric}: {reason}")
    if outcome.detail:
        lines.append(outcome.detail)
    return "\n".join(lines)

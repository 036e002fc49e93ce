"""The report as a pull request comment.

The answer is in its first line, and the cause can be read without a click.
"""

from collections.abc import Iterable
from itertools import islice

from evalharness.readers import Reader, shown_to
from evalharness.report import groups, method, tables
from evalharness.report.escaping import block, code, sentence, text
from evalharness.report.fitting import Part, Rank, fit
from evalharness.report.folding import folded
from evalharness.report.markdown_overview import overview
from evalharness.report.markdown_suites import MOST_METRICS, suite_name, suite_parts
from evalharness.report.score_tables import has_suite_table, interval_table
from evalharness.report.sections import suites_by_urgency
from evalharness.results import Result, SuiteResult

_COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters, and our markers need some
_FOLDED_SUITE_BYTES = 10_000
_MOST_FACTS = 20
_MOST_FOLDS = 5  # more would fill the screen with nothing but their names


def render(result: Result, limit: int = _COMMENT_BYTES) -> str:
    result = shown_to(Reader.PUBLIC, result)
    parts = list(overview(result))
    suites = suites_by_urgency(result.suites)
    quiet = [suite for suite in suites if is_folded(suite, result)]
    for suite in suites:
        if not is_folded(suite, result):
            parts += suite_parts(suite)
    parts += _folded_suites(quiet)
    parts.append(method_part(result))
    return fit(parts, limit).rstrip() + "\n"


def is_folded(suite: SuiteResult, result: Result) -> bool:
    """Whether its row in the table of suites says enough."""
    stops_the_change = suite.gates and suite.verdict != "pass"
    if stops_the_change or groups.is_blamed(suite, result):
        return False
    return has_suite_table(result) or groups.is_member(suite, result)


def _folded_suites(suites: list[SuiteResult]) -> list[Part]:
    if len(suites) > _MOST_FOLDS:
        title = f"More on each suite ({len(suites):,})"
        return [folded(Rank.DETAILS, title, suites, _nested_suite)]
    return [
        folded(Rank.DETAILS, suite_name(suite), [suite], _folded_suite)
        for suite in suites
    ]


def _nested_suite(suite: SuiteResult) -> str:
    summary = f"<summary>{suite_name(suite)}</summary>"
    return f"<details>{summary}\n\n{_folded_suite(suite)}\n\n</details>\n"


def _folded_suite(suite: SuiteResult) -> str:
    return fit(suite_parts(suite), _FOLDED_SUITE_BYTES).rstrip()


def method_part(result: Result) -> Part:
    title = "Method"
    facts = _fact_list(method.of_result(result))
    if result.method.reproduce:
        title += ", and the command that reproduces this"
        facts += f"\n\n{block(result.method.reproduce)}"
    return folded(Rank.REGRESSIONS, title, result.suites, _suite_method, header=facts)


def _suite_method(suite: SuiteResult) -> str:
    file, digest = code(suite.file), code(suite.sha256)
    paragraphs = [f"\n**{suite_name(suite)}** · {file} · SHA-256 {digest}"]
    if facts := _fact_list(method.of_suite(suite)):
        paragraphs.append(facts)
    if suite.differences:
        intervals = interval_table(suite, "PR")
        paragraphs.append(tables.as_markdown(intervals, MOST_METRICS))
    return "\n\n".join(paragraphs)


def _fact_list(facts: Iterable[tuple[str, str]]) -> str:
    lines = []
    for label, value in islice(facts, _MOST_FACTS):
        lines.append(f"- {text(label, 40)}: {sentence(value, 300)}")
    return "\n".join(lines)

"""The report for a terminal or a log.

It is laid out by hand, since importing rich would add a tenth to a small run.
"""

import os
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from evalharness.findings import Finding, shorten
from evalharness.metrics.metric import Metric
from evalharness.report import (
    approval,
    custom_scores,
    groups,
    revisions,
    score_tables,
    wording,
)
from evalharness.report.cases import (
    URGENT_TITLES,
    answer,
    cases_by_title,
    has_few_rankings,
    heading,
    ranked_cases,
    ranking_lines,
    why,
    with_new_details,
)
from evalharness.report.caveats import caveats
from evalharness.report.headline import headline, mood
from evalharness.report.plain import by_severity, listing, printable
from evalharness.report.score_tables import confusion_table
from evalharness.report.tables import Table, text_lines
from evalharness.results import Case, NextVersion, Result, SuiteResult

# ANSI styles.
BOLD = "1"
DIM = "2"
RED = "1;31"
GREEN = "1;32"
YELLOW = "1;33"

_MOOD_STYLES = {
    "pass": GREEN,
    "fail": RED,
    "integrity": RED,
    "incomplete": YELLOW,
    "approval": YELLOW,
    "warning": YELLOW,
    "info": BOLD,
}
_SECTION_STYLES = {
    "Fixed": GREEN,
    "Still failing": DIM,
    "Regressed": RED,
    "Failed": RED,
}
_INDENT = "      "  # of what is said about a case
_MOST_EXPECTED = 3


def show(result: Result) -> None:
    """The verdict comes last, where the reader is left, with its causes just above."""
    with_rankings = has_few_rankings(result)
    for suite in result.suites:
        _show_suite(suite, with_rankings=with_rankings)
    for suite, revision in revisions.revised_suites(result):
        _show_revision(suite, revision)
    for group in result.groups or ():
        say(f"{group.name} · {groups.summary(group)}", BOLD)
        _show_table(groups.member_table(group, result, "Head"))
        say("")
    if score_tables.has_suite_table(result):
        _show_table(score_tables.suite_table(result, "Head"))
        say("")
    if others := approval.other_findings(result):
        say(listing(by_severity(_without_repeats(others))))
    _show_caveats(result)
    if result.approval:
        say(approval.title(result.approval), BOLD)
        say(approval.as_text(result))
    facts = " · ".join(_labelled(wording.method_of(result)))
    say(facts.replace("`", ""), DIM)
    _show_verdict(result)


def say(text: str, style: str = "") -> None:
    text = printable(text)
    if style and _wants_colour():
        text = f"\x1b[{style}m{text}\x1b[0m"
    print(text)


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return sys.stdout.isatty()


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Leaves out a warning that an error gives as its cause, with the same remedy."""
    errors = [finding for finding in findings if finding.severity == "error"]

    def is_repeat(finding: Finding) -> bool:
        return finding.severity == "warning" and any(
            error.hint == finding.hint and error.message.endswith(finding.message)
            for error in errors
        )

    return [finding for finding in findings if not is_repeat(finding)]


def _show_caveats(result: Result) -> None:
    for caveat in caveats(result):
        if not caveat.cause:
            continue
        text = f"{caveat.summary}: {caveat.cause}\n"
        if caveat.hint:
            text += f"  {caveat.hint}\n"
        say(text)


def _show_verdict(result: Result) -> None:
    label = mood(result)
    summary = headline(result).removeprefix("incomplete · ")  # the label says so
    say(f"{label.upper()}: {summary}", _MOOD_STYLES[label])


def _show_suite(suite: SuiteResult, *, with_rankings: bool) -> None:
    say(f"{suite.name} · {wording.size(suite)} · {wording.standing(suite)}", BOLD)
    if suite.cases:
        _show_table(score_tables.metric_table(suite, "Head"))
        for grouping in score_tables.useful_groupings(suite):
            _show_table(score_tables.group_table(suite, grouping, "Head"))
        if table := confusion_table(suite, score_tables.scored_base(suite), "Head"):
            _show_table(table)
    for metric, cases, _ in custom_scores.movers(suite):
        say(f"\nMoved most on {metric.name}", BOLD)
        say("\n".join(line for case in cases for line in _mover_lines(case, metric)))
    by_title = cases_by_title(suite)
    for title, cases in by_title.items():
        say(f"\n{heading(title, by_title)}", _SECTION_STYLES.get(title, YELLOW))
        is_urgent = title in URGENT_TITLES
        say("\n".join(_case_lines(cases, suite, in_full=is_urgent)))
    for case in ranked_cases(suite) if with_rankings else ():
        say(f"\nRanking of {case.id}  {case.title}", BOLD)
        say("\n".join(f"  {line}" for line in ranking_lines(case)))
    say("")
    has_errors_below = suite.gates and suite.verdict == "incomplete"
    remarks = wording.remarks(suite, with_reasons=not has_errors_below)
    notes = [*remarks, *_labelled(wording.method_of_suite(suite))]
    if notes:
        say("\n".join(notes) + "\n")


def _show_revision(suite: SuiteResult, revision: NextVersion) -> None:
    say(revisions.summary(suite, revision), BOLD)
    say("\n".join(revisions.facts(revision)))
    if table := revisions.score_table(revision):
        _show_table(table)
    say("\n".join(["", *revisions.text_lines(revision), ""]))


def _show_table(table: Table) -> None:
    header, *lines = text_lines(table)
    say(f"\n{header}", BOLD)
    say("\n".join(lines))


def _labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{label}: {value}" for label, value in facts]


def _mover_lines(case: Case, metric: Metric) -> Iterator[str]:
    before = custom_scores.score_of(case.base, metric)
    now = custom_scores.score_of(case.head, metric)
    yield f"  {case.id}  {before} → {now}"
    if case.input:
        yield f"{_INDENT}input: {case.input}"
    if reason := custom_scores.score_reason(case, metric):
        yield _INDENT + reason


def _case_lines(
    cases: list[Case], suite: SuiteResult, *, in_full: bool
) -> Iterator[str]:
    detailed_ids = set()
    if in_full:
        detailed_ids = {case.id for case in with_new_details(cases, suite)}
    for case, *alike in _grouped_by_cause(cases, suite):
        yield f"  {case.id}  {case.title}"
        if case.input:
            yield f"{_INDENT}input: {case.input}"
        yield _INDENT + why(case, suite)
        if in_full and (scores := custom_scores.scores_of_sides(case, suite)):
            yield f"{_INDENT}scores: {scores}"
        if in_full and case.head.ranking:
            yield _INDENT + _expected_and_found(case)
        if case.id in detailed_ids and case.head.detail:
            yield _quoted(case.head.detail)
        if alike:
            ids = shorten(", ".join(each.id for each in alike), 1000)
            yield f"{_INDENT}The same for {len(alike):,} more: {ids}"


def _expected_and_found(case: Case) -> str:
    expected = case.expected or []
    text = f"expected {', '.join(expected[:_MOST_EXPECTED])}; got {answer(case.head)}"
    if before := answer(case.base):
        text += f"; the base had {before}"
    return text


def _quoted(detail: str) -> str:
    # Without the predicate, blank lines would get no bar.
    return textwrap.indent(detail.rstrip(), f"{_INDENT}│ ", lambda _line: True)


def _grouped_by_cause(cases: list[Case], suite: SuiteResult) -> Iterable[list[Case]]:
    """Cases that got no answer for one reason go together. Any other stands alone."""
    groups: dict[int | str, list[Case]] = defaultdict(list)
    for index, case in enumerate(cases):
        target_failed = suite.traits.shares_one_target and case.head.ranking is None
        if case.head.status == "error" or target_failed:
            groups[why(case, suite)].append(case)
        else:
            groups[index].append(case)
    return groups.values()

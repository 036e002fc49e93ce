"""The report for a terminal or a log.

It is laid out by hand, since importing rich would add a tenth to a small run.
"""

import os
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from evalharness.findings import Finding, shorten
from evalharness.gate.approvals import is_waiting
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
    suites_by_urgency,
    why,
    with_new_details,
)
from evalharness.report.caveats import caveats
from evalharness.report.headline import headline, mood
from evalharness.report.plain import (
    Need,
    Passage,
    as_items,
    by_severity,
    fitted,
    printable,
)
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


def show(result: Result, *, whole: bool = False) -> None:
    """What must be acted on leads. The verdict is last, where the reader is left."""
    passages = [each for each in _passages(result) if each.title or each.items]
    if not whole:
        passages = fitted(passages, lines_below=2)
    for passage in passages:
        if passage.title:
            say(passage.title, passage.style)
        say("".join(f"{item}\n" for item in passage.items))
    facts = " · ".join(_labelled(wording.method_of(result)))
    say(facts.replace("`", "").replace("\n", " "), DIM)
    label = mood(result)
    summary = headline(result).removeprefix("incomplete · ")  # the label says so
    say(f"{label.upper()}: {summary}".replace("\n", " "), _MOOD_STYLES[label])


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


def _passages(result: Result) -> Iterator[Passage]:
    findings = by_severity(_without_repeats(approval.other_findings(result)))
    errors = [each for each in findings if each.severity == "error"]
    yield Passage(Need.ACTION, items=as_items(errors))
    if result.approval:
        title = approval.title(result.approval)
        yield Passage(Need.ACTION, title, as_items(approval.edits(result)), BOLD)
        if is_waiting(result):
            advice = approval.instructions(result.approval).rstrip()
            yield Passage(Need.ACTION, items=[advice])
    for group in result.groups or ():
        title = f"{group.name} · {groups.summary(group)}"
        members = text_lines(score_tables.member_table(group, result, "Head"))
        yield Passage(Need.OVERVIEW, title, members, BOLD)
    if score_tables.has_suite_table(result):
        yield _table(Need.OVERVIEW, score_tables.suite_table(result, "Head"))
    with_rankings = has_few_rankings(result)
    for suite in suites_by_urgency(result.suites):
        passages = _of_suite(suite, with_rankings=with_rankings)
        if score_tables.row_says_enough(suite, result):
            passages = (each._replace(need=Need.REST) for each in passages)
        yield from passages
    for suite, revision in revisions.revised_suites(result):
        yield from _of_revision(suite, revision)
    yield Passage(Need.WARNINGS, items=as_items(findings[len(errors) :]))
    yield Passage(Need.WARNINGS, items=list(_explained_caveats(result)))


def _explained_caveats(result: Result) -> Iterator[str]:
    for caveat in caveats(result):
        if caveat.cause:
            hint = f"\n  {caveat.hint}" if caveat.hint else ""
            yield f"{caveat.summary}: {caveat.cause}{hint}"


def _of_suite(suite: SuiteResult, *, with_rankings: bool) -> Iterator[Passage]:
    title = f"{suite.name} · {wording.size(suite)} · {wording.standing(suite)}"
    has_errors_above = suite.gates and suite.verdict == "incomplete"
    remarks = wording.remarks(suite, with_reasons=not has_errors_above)
    yield Passage(Need.CASES, title, list(remarks), BOLD)
    case_lists = list(_case_lists(suite))
    yield from (each for each in case_lists if each.need == Need.CASES)
    if suite.cases:
        yield from _score_tables(suite)
    for metric, cases, is_notable in custom_scores.movers(suite):
        movers = ["\n".join(_mover_lines(case, metric)) for case in cases]
        need = Need.SCORES if is_notable else Need.REST
        yield Passage(need, f"Moved most on {metric.name}", movers, BOLD)
    yield from (each for each in case_lists if each.need != Need.CASES)
    for case in ranked_cases(suite) if with_rankings else ():
        lines = [f"  {line}" for line in ranking_lines(case)]
        yield Passage(Need.REST, f"Ranking of {case.id}  {case.title}", lines, BOLD)
    yield Passage(Need.REST, items=_labelled(wording.method_of_suite(suite)))


def _score_tables(suite: SuiteResult) -> Iterator[Passage]:
    yield _table(Need.SCORES, score_tables.metric_table(suite, "Head"))
    for grouping in score_tables.useful_groupings(suite):
        yield _table(Need.REST, score_tables.group_table(suite, grouping, "Head"))
    if table := score_tables.confusion_table(suite, "Head"):
        yield _table(Need.SCORES, table)


def _of_revision(suite: SuiteResult, revision: NextVersion) -> Iterator[Passage]:
    title = revisions.summary(suite, revision)
    yield Passage(Need.SCORES, title, list(revisions.facts(revision)), BOLD)
    if table := revisions.score_table(revision):
        yield _table(Need.SCORES, table)
    yield Passage(Need.WARNINGS, items=list(revisions.text_lines(revision)))


def _table(need: Need, table: Table) -> Passage:
    header, rule, *rows = text_lines(table)
    return Passage(need, f"{header}\n{rule}", rows, BOLD)


def _labelled(facts: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{label}: {value}" for label, value in facts]


def _mover_lines(case: Case, metric: Metric) -> Iterator[str]:
    before = custom_scores.score_of(case.base, metric)
    now = custom_scores.score_of(case.head, metric)
    yield f"  {case.id}  {before} → {now}"
    if case.input:
        yield f"{_INDENT}input: {case.short_input}"
    if reason := custom_scores.score_reason(case, metric):
        yield _INDENT + reason


def _case_lists(suite: SuiteResult) -> Iterator[Passage]:
    by_title = cases_by_title(suite)
    for title, cases in by_title.items():
        is_urgent = title in URGENT_TITLES
        detailed = {case.id for case in with_new_details(cases, suite)}
        items = []
        for case, *alike in _grouped_by_cause(cases, suite):
            lines = list(_case_lines(case, suite, in_full=is_urgent))
            if is_urgent and case.id in detailed:
                lines.append(_quoted(case.head.detail or ""))
            if alike:
                ids = shorten(", ".join(each.id for each in alike), 1000)
                lines.append(f"{_INDENT}The same for {len(alike):,} more: {ids}")
            items.append("\n".join(lines))
        need = Need.CASES if is_urgent else Need.REST
        style = _SECTION_STYLES.get(title, YELLOW)
        yield Passage(need, heading(title, by_title), items, style)


def _case_lines(case: Case, suite: SuiteResult, *, in_full: bool) -> Iterator[str]:
    yield f"  {case.id}  {case.title}"
    if case.input:
        yield f"{_INDENT}input: {case.short_input}"
    yield _INDENT + why(case, suite)
    if in_full and (scores := custom_scores.scores_of_sides(case, suite)):
        yield f"{_INDENT}scores: {scores}"
    if in_full and case.head.ranking:
        yield _INDENT + _expected_and_found(case)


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

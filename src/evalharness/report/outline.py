"""What a report holds, as passages that terminal.py and markdown.py draw.

Backticks mark code in the sentences, which may quote a user's text. `head` is what a
report calls the head's column, such as `PR`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from evalharness.findings import Finding, count, shorten
from evalharness.gate.approvals import COMMAND, is_waiting, to_approve
from evalharness.metrics import Metric
from evalharness.report import custom_scores, score_tables, wording
from evalharness.report.cases import answer, is_accepted
from evalharness.report.caveats import BLINDING_RULES, REVISION_RULES, caveats
from evalharness.report.fitting import Need
from evalharness.report.plain import by_severity
from evalharness.report.tables import Table
from evalharness.results import (
    Approval,
    Case,
    NextVersion,
    Result,
    RevisedCase,
    SuiteResult,
)

OPEN_ROWS = 20  # more would bury what follows

# Warnings that a reviewer should see without a click.
_PROMINENT_RULES = ("setup-not-taken", *BLINDING_RULES, *REVISION_RULES)
_APPROVAL_TITLES = {
    "needed": "Needs approval",
    "given": "Approved",
    "not-asked": "Left to the pull request's approval",
}
_STATES = {
    "pass": "passes",
    "fail": "fails",
    "error": "could not run",
    "ungraded": "ungraded",
}


class Heading(NamedTuple):
    name: str  # of a suite or a group
    facts: str


class Paragraph(NamedTuple):
    sentences: list[str]
    to_paste: str = ""


class Bullets(NamedTuple):
    title: str
    sentences: list[str]


class FindingList(NamedTuple):
    title: str
    findings: list[Finding]


class Verbatim(str):
    """Text that is shown as code, such as a path or an answer."""


class CaseRow(NamedTuple):
    id: str
    title: str
    input: str | None
    cells: list[list[str]]  # each holds sentences, or what is Verbatim


class CaseTable(NamedTuple):
    title: str
    columns: list[str]  # one for each cell
    rows: list[CaseRow]


Body = Heading | Paragraph | Bullets | FindingList | Table | CaseTable


class Passage(NamedTuple):
    need: Need
    body: Body
    is_folded: bool = False  # in a comment or a page


def overview(result: Result, head: str) -> Iterator[Passage]:
    """What must be acted on, and then a row for each suite where there are many."""
    findings = other_findings(result)
    if errors := [each for each in findings if each.severity == "error"]:
        yield Passage(Need.ACTION, FindingList("", errors))
    if result.approval:
        title = _APPROVAL_TITLES[result.approval.state]
        yield Passage(Need.ACTION, FindingList(title, _edits_to_approve(result)))
        if is_waiting(result):
            yield from how_to_approve(result.approval)
    for group in result.groups or ():
        yield Passage(Need.OVERVIEW, Heading(group.name, wording.group_summary(group)))
        yield Passage(Need.OVERVIEW, score_tables.member_table(group, result, head))
    if score_tables.has_suite_table(result):
        yield Passage(Need.OVERVIEW, score_tables.suite_table(result, head))


def other_findings(result: Result) -> list[Finding]:
    """Those that are not listed as needing approval."""
    listed = set(to_approve(result)) if result.approval else set()
    return [finding for finding in result.findings if finding not in listed]


def _edits_to_approve(result: Result) -> list[Finding]:
    """An acceptance is followed by what it comes to."""
    findings = to_approve(result)
    for suite in result.suites:
        for index, finding in enumerate(findings):
            is_acceptance = finding.rule == "regression-accepted"
            if is_acceptance and f" of `{suite.name}`: " in finding.message:
                findings[index] = replace(finding, hint=_waived(suite))
    return findings


def _waived(suite: SuiteResult) -> str:
    lost = [case for case in suite.cases if case.change in ("regressed", "unknown")]
    waived = [f"`{case.id}`" for case in lost if is_accepted(case, suite)]
    if not waived:
        return "No case that it covers has regressed."
    ids = shorten(", ".join(waived), 400)
    return f"The change waives {count(waived, 'case')}: {ids}."


def how_to_approve(approval: Approval) -> Iterator[Passage]:
    if approval.refused:
        yield Passage(Need.OVERVIEW, Bullets("Not counted", approval.refused))
    if approval.commit is None:
        advice = (
            "Only a maintainer may approve this: on the pull request, or by running "
            "the command again with `--approved`."
        )
        yield Passage(Need.ACTION, Paragraph([advice]))
    else:
        advice = (
            "To approve, a maintainer posts this line as a comment, and then runs the "
            "job again. The pull request's author may do so only as an admin."
        )
        yield Passage(Need.ACTION, Paragraph([advice], f"{COMMAND} {approval.commit}"))


def notices(result: Result) -> Iterator[Passage]:
    """What was not measured, the warnings, and what the change makes of a suite."""
    unmeasured = [
        Finding("", "note", f"{caveat.summary}: {caveat.cause}", hint=caveat.hint)
        for caveat in caveats(result)
        if caveat.cause
    ]
    if unmeasured:
        yield Passage(Need.SCORES, FindingList("Not measured", unmeasured))
    warnings = _warnings(result)
    prominent = [each for each in warnings if each.rule in _PROMINENT_RULES][:OPEN_ROWS]
    if prominent:
        yield Passage(Need.SCORES, FindingList("Worth a look", prominent))
    if rest := [each for each in warnings if each not in prominent]:
        yield Passage(Need.WARNINGS, FindingList("Warnings", rest), is_folded=True)
    for suite in result.suites:
        yield from of_revision(suite)


def _warnings(result: Result) -> list[Finding]:
    """Less any that an error gives as its cause, with the same remedy."""
    findings = by_severity(other_findings(result))
    errors = [each for each in findings if each.severity == "error"]

    def is_told(warning: Finding) -> bool:
        return any(
            error.hint == warning.hint and error.message.endswith(warning.message)
            for error in errors
        )

    return [each for each in findings[len(errors) :] if not is_told(each)]


def of_revision(suite: SuiteResult) -> Iterator[Passage]:
    revision = suite.revision
    if revision is None:
        return
    summary = wording.revision_summary(suite, revision)
    yield Passage(Need.CASES, Bullets(summary, list(wording.revision_facts(revision))))
    if table := score_tables.revision_table(revision):
        yield Passage(Need.CASES, table)
    for edit in (*wording.CASE_EDITS, "rescored"):
        if rows := _revised_rows(revision, edit):
            what = "Correction" if edit == "corrected" else "Expected"
            cases = CaseTable(edit.title(), [what, "The same code"], rows)
            yield Passage(Need.SCORES, cases)


def _revised_rows(revision: NextVersion, edit: str) -> list[CaseRow]:
    """Those that failed lead, since their edit may flatter the score."""
    cases = [case for case in revision.cases if case.change == edit]
    if edit == "rescored":
        cases = [case for case in cases if _fares_differently(case)]
    cases.sort(key=lambda case: case.was == "pass")
    rows = []
    for case in cases:
        what = case.differences or [Verbatim(each) for each in case.expected or ()]
        rows.append(CaseRow(case.id, case.title, case.input, [what, [_fate(case)]]))
    return rows


def _fares_differently(case: RevisedCase) -> bool:
    if case.was not in ("pass", "fail") or case.outcome is None:
        return False
    return case.outcome.is_measured and case.was != case.outcome.status


def _fate(case: RevisedCase) -> str:
    """How the same code does on it, such as `fails → passes`."""
    statuses = [case.was, case.outcome and case.outcome.status]
    return " → ".join(dict.fromkeys(_STATES[each] for each in statuses if each))


def scores(suite: SuiteResult, head: str) -> Iterator[Passage]:
    if suite.cases:
        yield Passage(Need.SCORES, score_tables.metric_table(suite, head))
    yield Passage(Need.CASES, Paragraph(list(wording.remarks(suite))))
    if table := score_tables.category_table(suite, head):
        yield Passage(Need.REST, table)
    if table := score_tables.confusion_table(suite, head):
        yield Passage(Need.SCORES, table)
    for metric, cases in custom_scores.movers(suite):
        rows = [_mover_row(case, metric) for case in cases]
        columns = [f"Base → {head}", f"{head}'s answer"]
        movers = CaseTable(f"Moved most on {metric.name}", columns, rows)
        if custom_scores.is_notable(metric, suite):
            yield Passage(Need.SCORES, movers)
        else:
            yield Passage(Need.REST, movers, is_folded=True)


def _mover_row(case: Case, metric: Metric) -> CaseRow:
    before = custom_scores.score_of(case.base, metric)
    now = custom_scores.score_of(case.head, metric)
    said = [Verbatim(answer(case.head)), custom_scores.score_reason(case, metric)]
    return CaseRow(case.id, case.title, case.input, [[f"{before} → {now}"], said])


def breakdowns(suite: SuiteResult, head: str) -> Iterator[Passage]:
    for table in score_tables.priority_and_tag_tables(suite, head):
        yield Passage(Need.REST, table, is_folded=True)

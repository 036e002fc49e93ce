"""The report as a pull request comment.

The answer is in its first line, and the cause can be read without a click.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from evalharness.findings import Finding
from evalharness.gate.approvals import is_waiting
from evalharness.metrics.metric import Metric
from evalharness.privacy.readers import Reader, shown_to
from evalharness.report import (
    approval,
    groups,
    revisions,
    score_tables,
    tables,
    wording,
)
from evalharness.report.cases import (
    URGENT_TITLES,
    answer,
    cases_by_title,
    heading,
    is_accepted,
    suites_by_urgency,
    why,
    with_new_details,
)
from evalharness.report.caveats import BLINDING_RULES, REVISION_RULES, Caveat, caveats
from evalharness.report.custom_scores import movers, score_of, score_reason, scores_of
from evalharness.report.escaping import block, code, sentence, text
from evalharness.report.fitting import (
    OPEN_ROWS,
    Part,
    Rank,
    fit,
    folded,
    partly_folded,
    partly_folded_table,
)
from evalharness.report.headline import headline, mood, nothing_gates
from evalharness.results import Case, Outcome, Result, RevisedCase, SuiteResult

_COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters, and our markers need some
_FOLDED_SUITE_BYTES = 10_000
_MOST_FACTS = 20
_MOST_FOLDS = 5  # more would fill the screen with nothing but their names

_ICONS = {
    "pass": "✅",
    "fail": "❌",
    "integrity": "🛑",
    "incomplete": "⚠️",
    "approval": "✋",
    "warning": "⚠️",
    "info": "ℹ️",
}
# Warnings that a reviewer should see without a click.
_PROMINENT_RULES = ("setup-not-taken", *BLINDING_RULES, *REVISION_RULES)

_MOST_LINES = 5  # in one cell

# A part's opening is never cut to fit, so what goes into it has limits of its own.
_MOST_METRICS = 25
_MOST_REMARKS = 10

_MOST_EXPECTED = 3


def render(result: Result, limit: int = _COMMENT_BYTES, *, link: str = "") -> str:
    """`link` is the address of the HTML report."""
    result = shown_to(Reader.PUBLIC, result)
    parts = list(overview(result))
    if link:
        invitation = f"[Read every case, with its whole answers]({link})"
        parts.insert(1, Part(Rank.HEADLINE, invitation))
    suites = suites_by_urgency(result.suites)
    quiet = [suite for suite in suites if score_tables.row_says_enough(suite, result)]
    for suite in suites:
        if not score_tables.row_says_enough(suite, result):
            parts += _suite_parts(suite)
    parts += _folded_suites(quiet)
    parts.append(method_part(result))
    return fit(parts, limit).rstrip() + "\n"


def _folded_suites(suites: list[SuiteResult]) -> list[Part]:
    if len(suites) > _MOST_FOLDS:
        title = f"More on each suite ({len(suites):,})"
        return [folded(Rank.DETAILS, title, suites, _nested_suite)]
    return [
        folded(Rank.DETAILS, _suite_name(suite), [suite], _folded_suite)
        for suite in suites
    ]


def _nested_suite(suite: SuiteResult) -> str:
    summary = f"<summary>{_suite_name(suite)}</summary>"
    return f"<details>{summary}\n\n{_folded_suite(suite)}\n\n</details>\n"


def _folded_suite(suite: SuiteResult) -> str:
    return fit(_suite_parts(suite), _FOLDED_SUITE_BYTES).rstrip()


def method_part(result: Result) -> Part:
    title = "Method"
    facts = _fact_list(wording.method_of(result))
    if result.method.reproduce:
        title += ", and the command that reproduces this"
        facts += f"\n\n{block(result.method.reproduce)}"
    return folded(Rank.REGRESSIONS, title, result.suites, _suite_method, header=facts)


def _suite_method(suite: SuiteResult) -> str:
    file, digest = code(suite.file), code(suite.sha256)
    paragraphs = [f"\n**{_suite_name(suite)}** · {file} · SHA-256 {digest}"]
    if facts := _fact_list(wording.method_of_suite(suite)):
        paragraphs.append(facts)
    if suite.differences:
        intervals = score_tables.interval_table(suite, "PR")
        paragraphs.append(tables.as_markdown(intervals, _MOST_METRICS))
    return "\n\n".join(paragraphs)


def _fact_list(facts: Iterable[tuple[str, str]]) -> str:
    lines = []
    for label, value in islice(facts, _MOST_FACTS):
        lines.append(f"- {text(label, 40)}: {sentence(value, 300)}")
    return "\n".join(lines)


def overview(result: Result) -> Iterator[Part]:
    icon = _ICONS[mood(result)]
    yield Part(Rank.HEADLINE, f"### {icon} Evals: {sentence(headline(result), 1000)}")
    yield from _approval(result)
    if nothing_gates(result):
        yield Part(Rank.SCORES, _how_to_start_gating(result))
    for group in result.groups or ():
        summary = sentence(groups.summary(group), 800)
        yield Part(Rank.SCORES, f"**{text(group.name, 100) or 'group'}** · {summary}")
        members = score_tables.member_table(group, result, "PR")
        yield from partly_folded_table(Rank.SCORES, "members", members)
    if score_tables.has_suite_table(result):
        yield from partly_folded_table(
            Rank.SCORES, "suites", score_tables.suite_table(result, "PR")
        )
    yield from _errors(result)
    if explained := [caveat for caveat in caveats(result) if caveat.cause]:
        yield Part(Rank.SCORES, "**Not measured**\n", explained, _caveat)
    yield from _warnings(result)
    yield from _revision_parts(result)


def _how_to_start_gating(result: Result) -> str:
    if any(suite.frozen for suite in result.suites):
        return "Once this is merged, the suites that it freezes gate every change."
    return (
        "To make a suite gate, commit it, run `evalharness freeze` on it, "
        "and merge the record."
    )


def _approval(result: Result) -> Iterator[Part]:
    if result.approval is None:
        return
    title = f"**{approval.title(result.approval)}**\n"
    yield Part(Rank.ERRORS, title, approval.edits(result), _finding_with_hint)
    if refused := result.approval.refused:
        yield Part(Rank.ERRORS, "Not counted:\n", refused, _listed)
    if is_waiting(result):
        advice, line = approval.how_to_give(result.approval)
        yield Part(Rank.ERRORS, sentence(advice), closing=block(line) if line else "")


def _listed(words: str) -> str:
    return f"- {sentence(words)}"


def _errors(result: Result) -> Iterator[Part]:
    """Errors that share a remedy are listed together, above it."""
    by_hint: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in result.findings:
        if finding.severity == "error":
            by_hint[finding.hint].append(finding)
    for hint, errors in by_hint.items():
        remedy = block(hint) if hint else ""
        yield Part(Rank.ERRORS, "", errors[:OPEN_ROWS], _finding, closing=remedy)
        if rest := errors[OPEN_ROWS:]:
            title = f"More errors ({len(rest):,})"
            yield folded(Rank.REGRESSIONS, title, rest, _finding)


def _warnings(result: Result) -> Iterator[Part]:
    others = approval.other_findings(result)
    warnings = [each for each in others if each.severity != "error"]
    prominent = [each for each in warnings if each.rule in _PROMINENT_RULES]
    shown = prominent[:OPEN_ROWS]
    if shown:
        yield Part(Rank.REGRESSIONS, "**Worth a look**\n", shown, _finding_with_hint)
    if rest := [each for each in warnings if each not in shown]:
        title = f"Warnings ({len(rest):,})"
        yield folded(Rank.CONTEXT, title, rest, _finding_with_hint)


def _caveat(caveat: Caveat) -> str:
    line = f"- {sentence(caveat.summary)}: {sentence(caveat.cause or '')}"
    return _with_hint(line, caveat.hint)


def _finding(finding: Finding) -> str:
    rule = text(finding.rule, 40) or "finding"
    pieces = ["-", code(finding.place), f"**{rule}**:", sentence(finding.message, 700)]
    return " ".join(piece for piece in pieces if piece)


def _finding_with_hint(finding: Finding) -> str:
    return _with_hint(_finding(finding), finding.hint)


def _with_hint(line: str, hint: str | None) -> str:
    if not hint:
        return line
    return f"{line}<br>{sentence(hint)}"


def _revision_parts(result: Result) -> Iterator[Part]:
    for suite, revision in revisions.revised_suites(result):
        title = f"**{sentence(revisions.summary(suite, revision))}**\n"
        facts = list(revisions.facts(revision))
        yield Part(Rank.REGRESSIONS, title, facts, lambda fact: f"- {sentence(fact)}")
        if table := revisions.score_table(revision):
            yield Part(Rank.REGRESSIONS, tables.as_markdown(table, _MOST_METRICS))
        if cases := revisions.listed_cases(revision):
            columns = ["Change", "Case", "What", "The same code"]
            header = tables.markdown_header(columns, align_right=False)
            noun = "cases that differ"
            yield from partly_folded(
                Rank.REGRESSIONS, noun, cases, _revised_row, header
            )


def _revised_row(case: RevisedCase) -> str:
    name = f"{code(case.id, 80)} {text(case.title, 160)}"
    if case.input:
        name += f"<br>{code(case.input, 200)}"
    if case.differences:
        lines = [sentence(each) for each in case.differences]
    else:
        lines = [f"expects {code(each, 80)}" for each in case.expected or ()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    cells = [case.change, name, "<br>".join(lines), revisions.fate(case)]
    return tables.join_markdown_cells(cells)


def _suite_name(suite: SuiteResult) -> str:
    return text(suite.name, 100) or "suite"


def _suite_parts(suite: SuiteResult) -> list[Part]:
    parts = list(suite_scores(suite))
    by_title = cases_by_title(suite)
    for title, cases in by_title.items():
        parts += _case_list(suite, title, heading(title, by_title), cases)
    for grouping in score_tables.useful_groupings(suite):
        if grouping != "categories":  # those stand with the scores
            table = score_tables.group_table(suite, grouping, "PR")
            title = f"By {table.header[0].lower()}"
            header = tables.markdown_header(table.header)
            parts.append(
                folded(Rank.LAST, title, table.rows, tables.markdown_row, header)
            )
    return parts


def suite_scores(suite: SuiteResult) -> Iterator[Part]:
    paragraphs = [_title(suite)]
    if suite.cases:
        paragraphs.append(
            tables.as_markdown(score_tables.metric_table(suite, "PR"), _MOST_METRICS)
        )
    remarks = islice(wording.remarks(suite), _MOST_REMARKS)
    if remarks_text := " ".join(sentence(remark, 800) for remark in remarks):
        paragraphs.append(remarks_text)

    # A suite that fails must get room before any number of suites that pass.
    if suite.gates and suite.verdict != "pass":
        scores_rank, categories_rank = Rank.SCORES, Rank.REGRESSIONS
    else:
        scores_rank = categories_rank = Rank.CONTEXT
    yield Part(scores_rank, "\n\n".join(paragraphs))
    if "categories" in score_tables.useful_groupings(suite):
        table = score_tables.group_table(suite, "categories", "PR")
        yield from partly_folded_table(categories_rank, "categories", table)
    if confusions := score_tables.confusion_table(suite, "PR"):
        yield from partly_folded_table(categories_rank, "confusions", confusions)
    yield from _mover_parts(suite)


def _title(suite: SuiteResult) -> str:
    lock = "🔒" if suite.frozen else "🔓"
    standing = sentence(wording.standing(suite))
    return f"**{_suite_name(suite)}** · {wording.size(suite)} · {lock} {standing}"


def _case_list(
    suite: SuiteResult, title: str, heading: str, cases: list[Case]
) -> Iterator[Part]:
    sides = ["Base", "PR"] if suite.base else ["Got"]
    columns = [title, "Expected", *sides, "Why"]
    header = tables.markdown_header(columns, align_right=False)
    render_row = partial(_case_row, suite)

    if suite.gates and title in URGENT_TITLES:
        noun = title.lower()
        yield from partly_folded(Rank.REGRESSIONS, noun, cases, render_row, header)
        if detailed := with_new_details(cases, suite):
            summary = f"{title}: diffs and tracebacks"
            yield folded(Rank.DETAILS, summary, detailed, _case_detail)
    else:
        rank = Rank.LAST if title == "Still failing" else Rank.DETAILS
        yield folded(rank, heading, cases, render_row, header)


def _case_row(suite: SuiteResult, case: Case) -> str:
    cells = [_case_name(case, suite), _expected(case)]
    if suite.base:
        cells.append(_answer_cell(case.base, suite))
    cells.append(_answer_cell(case.head, suite))
    cells.append(sentence(why(case, suite), 300))
    return tables.join_markdown_cells(cells)


def _answer_cell(outcome: Outcome | None, suite: SuiteResult) -> str:
    lines = [code(answer(outcome), 80), text(scores_of(outcome, suite), 200)]
    return "<br>".join(filter(None, lines))


def _case_name(case: Case, suite: SuiteResult) -> str:
    name = f"{code(case.id, 80)} {text(case.title, 160)}"
    if case.priority == "critical":
        name += " (critical)"
    if case.change == "regressed" and is_accepted(case, suite):
        name += " (accepted)"
    if case.input:
        name += f"<br>{code(case.input, 200)}"
    return name


def _expected(case: Case) -> str:
    expected = case.expected or []
    shown = [code(each, 80) for each in expected[:_MOST_EXPECTED]]
    if len(expected) > _MOST_EXPECTED:
        shown.append("…")
    return ", ".join(shown)


def _case_detail(case: Case) -> str:
    return f"\n{code(case.id, 80)}\n\n{block(case.head.detail or '')}"


def _mover_parts(suite: SuiteResult) -> Iterator[Part]:
    for metric, cases, is_notable in movers(suite):
        title = f"Moved most on {metric.name}"
        columns = [title, "Base", "PR", "PR's answer"]
        header = tables.markdown_header(columns, align_right=False)
        render_row = partial(_mover_row, metric)
        if is_notable:
            yield Part(Rank.REGRESSIONS, header, cases, render_row)
        else:
            yield folded(Rank.DETAILS, text(title, 120), cases, render_row, header)


def _mover_row(metric: Metric, case: Case) -> str:
    name = "<br>".join(filter(None, [code(case.id, 80), code(case.input, 200)]))
    said = [code(answer(case.head), 80), sentence(score_reason(case, metric), 300)]
    scores = [score_of(case.base, metric), score_of(case.head, metric)]
    return tables.join_markdown_cells([name, *scores, "<br>".join(filter(None, said))])

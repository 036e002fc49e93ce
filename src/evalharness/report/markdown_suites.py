"""One suite in the Markdown report: its scores, and the cases worth listing."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from evalharness.report import sections, tables, wording
from evalharness.report.case_wording import answer, why
from evalharness.report.custom_scores import scores_of
from evalharness.report.escaping import block, code, sentence, text
from evalharness.report.fitting import Part, Rank
from evalharness.report.folding import (
    folded,
    folded_table,
    partly_folded,
    partly_folded_table,
)
from evalharness.report.markdown_scores import confusion_parts, mover_parts
from evalharness.report.score_tables import group_table, metric_table, useful_groupings
from evalharness.results import Case, Outcome, SuiteResult

# A part's opening is never cut to fit, so what goes into it has limits of its own.
MOST_METRICS = 25
_MOST_REMARKS = 10

_MOST_EXPECTED = 3


def suite_name(suite: SuiteResult) -> str:
    return text(suite.name, 100) or "suite"


def suite_parts(suite: SuiteResult) -> list[Part]:
    parts = list(suite_scores(suite))
    by_title = sections.cases_by_title(suite)
    for title, cases in by_title.items():
        parts += _case_list(suite, title, sections.heading(title, by_title), cases)
    for grouping in useful_groupings(suite):
        if grouping != "categories":  # those stand with the scores
            table = group_table(suite, grouping, "PR")
            title = f"By {table.header[0].lower()}"
            parts.append(folded_table(Rank.LAST, title, table))
    return parts


def suite_scores(suite: SuiteResult) -> Iterator[Part]:
    paragraphs = [_title(suite)]
    if suite.cases:
        paragraphs.append(tables.as_markdown(metric_table(suite, "PR"), MOST_METRICS))
    remarks = islice(wording.remarks(suite), _MOST_REMARKS)
    if remarks_text := " ".join(sentence(remark, 800) for remark in remarks):
        paragraphs.append(remarks_text)

    # A suite that fails must get room before any number of suites that pass.
    if suite.gates and suite.verdict != "pass":
        scores_rank, categories_rank = Rank.SCORES, Rank.REGRESSIONS
    else:
        scores_rank = categories_rank = Rank.CONTEXT
    yield Part(scores_rank, "\n\n".join(paragraphs))
    if "categories" in useful_groupings(suite):
        table = group_table(suite, "categories", "PR")
        yield from partly_folded_table(categories_rank, "categories", table)
    yield from confusion_parts(suite, categories_rank)
    yield from mover_parts(suite)


def _title(suite: SuiteResult) -> str:
    lock = "🔒" if suite.frozen else "🔓"
    standing = sentence(wording.standing(suite))
    return f"**{suite_name(suite)}** · {wording.size(suite)} · {lock} {standing}"


def _case_list(
    suite: SuiteResult, title: str, heading: str, cases: list[Case]
) -> Iterator[Part]:
    sides = ["Base", "PR"] if suite.base else ["Got"]
    columns = [title, "Expected", *sides, "Why"]
    header = tables.markdown_header(columns, align_right=False)
    render_row = partial(_case_row, suite)

    if suite.gates and title in sections.URGENT_TITLES:
        noun = title.lower()
        yield from partly_folded(Rank.REGRESSIONS, noun, cases, render_row, header)
        if detailed := sections.with_new_details(cases, suite):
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
    if case.change == "regressed" and sections.is_accepted(case, suite):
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

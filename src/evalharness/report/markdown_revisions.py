"""A suite's next version in the Markdown report. It is never folded away."""

from collections.abc import Iterator

from evalharness.report import revisions, tables
from evalharness.report.escaping import code, sentence, text
from evalharness.report.fitting import Part, Rank
from evalharness.report.folding import partly_folded
from evalharness.results import Result, RevisedCase

_MOST_METRICS = 10
_MOST_LINES = 5  # in one cell


def revision_parts(result: Result) -> Iterator[Part]:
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
            yield from partly_folded(Rank.REGRESSIONS, noun, cases, _row, header)


def _row(case: RevisedCase) -> str:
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

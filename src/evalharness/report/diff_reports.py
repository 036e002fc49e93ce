"""A `diff` as text, Markdown or HTML."""

from collections.abc import Iterator
from functools import partial

from evalharness.compare.diffing import Diff, DiffedCase, DiffedSuite
from evalharness.findings import count, shorten
from evalharness.report import tables
from evalharness.report.case_wording import answer
from evalharness.report.diff_tables import (
    categories_table,
    diff_headline,
    ending,
    scores_table,
    what_made,
)
from evalharness.report.escaping import code, sentence, text
from evalharness.report.fitting import Part, Rank, fit
from evalharness.report.folding import partly_folded, partly_folded_table
from evalharness.report.html import plain_page
from evalharness.report.plain import listing, printable
from evalharness.results import Outcome

_COMMENT_BYTES = 65_000


def as_text(diff: Diff) -> str:
    lines = [f"{run.label}  {what_made(run, diff)}" for run in diff.runs]
    paragraphs = ["\n".join(lines).replace("`", "")]
    for suite in diff.suites:
        paragraphs.append(f"{suite.name} · {_size(suite)}")
        for table in filter(None, [scores_table(suite), categories_table(suite)]):
            paragraphs.append("\n".join(tables.text_lines(table)))
        if differing := _differing(suite):
            cases = [line for case in differing for line in _case_lines(case, suite)]
            paragraphs.append("\n".join([f"Differing ({len(differing):,})", *cases]))
    if diff.findings:
        paragraphs.append(listing(diff.findings).rstrip())
    paragraphs.append(diff_headline(diff))
    return printable("\n\n".join(paragraphs) + "\n")


def as_markdown(diff: Diff) -> str:
    return fit(list(_parts(diff)), _COMMENT_BYTES).rstrip() + "\n"


def as_html(diff: Diff) -> str:
    return plain_page(diff_headline(diff), _parts(diff))


def _size(suite: DiffedSuite) -> str:
    return count(len(suite.cases), "paired case")


def _differing(suite: DiffedSuite) -> list[DiffedCase]:
    return [case for case in suite.cases if case.differs]


def _said(outcome: Outcome) -> str:
    return answer(outcome) or outcome.reason or ""


def _case_lines(case: DiffedCase, suite: DiffedSuite) -> Iterator[str]:
    yield f"  {case.id}  {case.title}"
    if case.input:
        yield f"      input: {case.input}"
    for column, outcome in zip(suite.columns, case.outcomes, strict=True):
        said = shorten(" ".join((outcome.reason or _said(outcome)).split()), 200)
        yield f"      {column.run}  {ending(outcome, suite)}  {said}".rstrip()


def _parts(diff: Diff) -> Iterator[Part]:
    yield Part(Rank.HEADLINE, f"### Evals: {diff_headline(diff)}")
    runs = [
        f"- **{run.label}**: {sentence(what_made(run, diff), 1000)}"
        for run in diff.runs
    ]
    yield Part(Rank.HEADLINE, "\n".join(runs))
    if diff.findings:
        warnings = [
            f"- {code(finding.place)} {sentence(finding.message)}"
            for finding in diff.findings
        ]
        yield Part(Rank.ERRORS, "**Worth a look**\n", warnings)
    for suite in diff.suites:
        yield Part(Rank.SCORES, f"**{text(suite.name, 100)}** · {_size(suite)}")
        yield from partly_folded_table(Rank.SCORES, "metrics", scores_table(suite))
        if by_category := categories_table(suite):
            yield from partly_folded_table(Rank.CONTEXT, "categories", by_category)
        if differing := _differing(suite):
            titles = ["Differing", *(column.run for column in suite.columns)]
            header = tables.markdown_header(titles, align_right=False)
            row = partial(_case_row, suite)
            yield from partly_folded(Rank.REGRESSIONS, "cases", differing, row, header)


def _case_row(suite: DiffedSuite, case: DiffedCase) -> str:
    name = f"{code(case.id, 80)} {text(case.title, 120)}"
    if case.input:
        name += f"<br>{code(case.input, 200)}"
    cells = [name]
    for outcome in case.outcomes:
        cells.append(f"{ending(outcome, suite)}<br>{code(_said(outcome), 120)}")
    return tables.join_markdown_cells(cells)

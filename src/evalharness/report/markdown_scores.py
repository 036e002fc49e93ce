"""A suite's confusions, and the cases whose scores moved most, in Markdown."""

from collections.abc import Iterator
from functools import partial

from evalharness.metrics.metric import Metric
from evalharness.report import tables
from evalharness.report.case_wording import answer
from evalharness.report.custom_scores import movers, score_of, score_reason
from evalharness.report.escaping import code, sentence, text
from evalharness.report.fitting import Part, Rank
from evalharness.report.folding import folded, partly_folded_table
from evalharness.report.label_tables import confusion_table
from evalharness.report.score_tables import scored_base
from evalharness.results import Case, SuiteResult


def confusion_parts(suite: SuiteResult, rank: Rank) -> Iterator[Part]:
    if table := confusion_table(suite, scored_base(suite), "PR"):
        yield from partly_folded_table(rank, "confusions", table)


def mover_parts(suite: SuiteResult) -> Iterator[Part]:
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

"""A `diff` as text, Markdown or HTML. Backticks mark code in the sentences."""

from collections.abc import Iterator

from evalharness.compare.diffing import (
    Diff,
    DiffColumn,
    DiffedCase,
    DiffedRun,
    DiffedSuite,
)
from evalharness.findings import count, shorten
from evalharness.metrics import metric_named
from evalharness.report import figures, markdown, terminal
from evalharness.report.cases import answer
from evalharness.report.fitting import Need, Part
from evalharness.report.html import from_parts, page
from evalharness.report.outline import (
    Bullets,
    CaseRow,
    CaseTable,
    FindingList,
    Heading,
    Passage,
    Verbatim,
)
from evalharness.report.tables import Table
from evalharness.report.wording import spelt_commit, spelt_variables
from evalharness.results import Outcome


def as_text(diff: Diff) -> str:
    return f"{terminal.as_text(_outline(diff))}\n\n{_headline(diff)}\n"


def as_markdown(diff: Diff) -> str:
    return markdown.within(_parts(diff))


def as_html(diff: Diff) -> str:
    return page(_headline(diff), from_parts(_parts(diff)))


def _parts(diff: Diff) -> list[Part]:
    first_line = Part(Need.ACTION, f"### Evals: {_headline(diff)}\n")
    return [first_line, *markdown.drawn(_outline(diff))]


def _outline(diff: Diff) -> Iterator[Passage]:
    runs = [f"{run.label}: {_what_made(run, diff)}" for run in diff.runs]
    yield Passage(Need.ACTION, Bullets("Runs", runs))
    if diff.findings:
        yield Passage(Need.ACTION, FindingList("Worth a look", diff.findings))
    for suite in diff.suites:
        size = count(suite.cases, "paired case")
        yield Passage(Need.OVERVIEW, Heading(suite.name, size))
        yield Passage(Need.OVERVIEW, _scores_table(suite))
        if by_category := _categories_table(suite):
            yield Passage(Need.SCORES, by_category)
        if rows := [_case_row(case, suite) for case in suite.cases if case.differs]:
            labels = [column.run for column in suite.columns]
            yield Passage(Need.CASES, CaseTable("Differing", labels, rows))


def _case_row(case: DiffedCase, suite: DiffedSuite) -> CaseRow:
    cells = []
    for outcome in case.outcomes:
        reason = shorten(outcome.reason or "", 200)
        cells.append([_ending(outcome, suite), Verbatim(answer(outcome)), reason])
    return CaseRow(case.id, case.title, case.input, cells)


def _headline(diff: Diff) -> str:
    cases = [case for suite in diff.suites for case in suite.cases]
    runs = count(diff.runs, "run")
    if not cases:
        return f"{runs} with no case in common"
    differing = sum(case.differs for case in cases)
    return f"{runs} differ on {differing:,} of {count(cases, 'paired case')}"


def _what_made(run: DiffedRun, diff: Diff) -> str:
    """Such as `` `large.json` · 0123abcd · env `MODEL=large` ``."""
    facts = [f"`{run.file}`"]
    if run.head and run.head.commit:
        facts.append(spelt_commit(run.head))
    facts += _variables_of(run, diff)
    method = run.method
    for key, value in (method.overrides or {}).items():
        if not key.startswith("env."):  # which is shown already
            facts.append(f"`--set {key}={shorten(value, 200)}`")
    facts += [f"`--with {path}`" for path in method.overlaid or ()]
    if method.repeat:
        facts.append(f"`--repeat {method.repeat}`")
    if method.judge:
        facts.append(f"judged by `{method.judge.model}`")
    return " · ".join(facts)


def _variables_of(run: DiffedRun, diff: Diff) -> list[str]:
    by_suite = {}
    for suite in diff.suites:
        for column in suite.columns:
            if column.run == run.label:
                by_suite[suite.name] = spelt_variables(column.env or {})
    if len(distinct := set(by_suite.values())) == 1:
        return [f"env `{variables}`" for variables in distinct if variables]
    return [f"env of `{name}` `{each}`" for name, each in by_suite.items() if each]


def _scores_table(suite: DiffedSuite) -> Table:
    first, *others = suite.columns
    header = ["Metric", *(column.run for column in suite.columns)]
    header += [f"{column.run} - {first.run} (95% interval)" for column in others]
    size = len(suite.cases)
    names = [name for column in suite.columns for name in column.scores.metrics]
    rows = []
    for name in dict.fromkeys(names):
        row = [metric_named(name).label]
        for column in suite.columns:
            row.append(figures.value_with_count(name, column.scores, size))
        rows.append([*row, *(_change(name, column) for column in others)])
    for label, figure_of in (("Macro-F1", _macro_f1), ("Latency p50 / p95", _latency)):
        cells = [figure_of(column) for column in suite.columns]
        if any(cells):
            rows.append([label, *cells, *[""] * len(others)])
    return Table(header, rows)


def _change(metric: str, column: DiffColumn) -> str:
    if not column.differences or metric not in column.differences:
        return ""
    return figures.change_with_uncertainty(metric, column.differences[metric])


def _macro_f1(column: DiffColumn) -> str:
    macro_f1 = column.scores.macro_f1
    return "" if macro_f1 is None else f"{macro_f1:.3f}"


def _latency(column: DiffColumn) -> str:
    latency = column.scores.latency
    return f"{latency.p50:,.1f} / {latency.p95:,.1f} ms" if latency else ""


def _categories_table(suite: DiffedSuite) -> Table | None:
    categories = suite.columns[0].scores.categories
    if len(categories) < 2:
        return None
    rows = []
    for name, group in categories.items():
        row = [name, f"{group['n']:,}"]
        for column in suite.columns:
            row.append(figures.value(suite.metric, column.scores.categories[name]))
        rows.append(row)
    return Table(["Category", "n", *(column.run for column in suite.columns)], rows)


def _ending(outcome: Outcome, suite: DiffedSuite) -> str:
    """Such as `fail`, or `fail, 0.63` where the metric says more than that."""
    score = outcome.score(suite.metric)
    if score is None or metric_named(suite.metric).is_rate:
        return outcome.status
    return f"{outcome.status}, {score:.3g}"

"""A `diff` as text, Markdown or HTML. Backticks mark code in the sentences."""

from collections.abc import Iterator
from functools import partial

from evalharness.compare.diffing import (
    Diff,
    DiffColumn,
    DiffedCase,
    DiffedRun,
    DiffedSuite,
)
from evalharness.findings import count, shorten
from evalharness.metrics import metric_named
from evalharness.report import figures, tables
from evalharness.report.cases import answer
from evalharness.report.escaping import code, sentence, text
from evalharness.report.fitting import (
    Part,
    Rank,
    fit,
    partly_folded,
    partly_folded_table,
)
from evalharness.report.html import from_parts, page
from evalharness.report.plain import listing, printable
from evalharness.report.tables import Table
from evalharness.report.wording import spelt_variables
from evalharness.results import Outcome

_COMMENT_BYTES = 65_000


def as_text(diff: Diff) -> str:
    lines = [f"{run.label}  {_what_made(run, diff)}" for run in diff.runs]
    paragraphs = ["\n".join(lines).replace("`", "")]
    for suite in diff.suites:
        paragraphs.append(f"{suite.name} · {_size(suite)}")
        for table in filter(None, [_scores_table(suite), _categories_table(suite)]):
            paragraphs.append("\n".join(tables.text_lines(table)))
        if differing := _differing(suite):
            cases = [line for case in differing for line in _case_lines(case, suite)]
            paragraphs.append("\n".join([f"Differing ({len(differing):,})", *cases]))
    if diff.findings:
        paragraphs.append(listing(diff.findings).rstrip())
    paragraphs.append(_headline(diff))
    return printable("\n\n".join(paragraphs) + "\n")


def as_markdown(diff: Diff) -> str:
    return fit(list(_parts(diff)), _COMMENT_BYTES).rstrip() + "\n"


def as_html(diff: Diff) -> str:
    return page(_headline(diff), from_parts(_parts(diff)))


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
        yield f"      {column.run}  {_ending(outcome, suite)}  {said}".rstrip()


def _parts(diff: Diff) -> Iterator[Part]:
    yield Part(Rank.HEADLINE, f"### Evals: {_headline(diff)}")
    runs = [
        f"- **{run.label}**: {sentence(_what_made(run, diff), 1000)}"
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
        yield from partly_folded_table(Rank.SCORES, "metrics", _scores_table(suite))
        if by_category := _categories_table(suite):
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
        cells.append(f"{_ending(outcome, suite)}<br>{code(_said(outcome), 120)}")
    return tables.join_markdown_cells(cells)


def _headline(diff: Diff) -> str:
    cases = [case for suite in diff.suites for case in suite.cases]
    runs = count(len(diff.runs), "run")
    if not cases:
        return f"{runs} with no case in common"
    differing = sum(case.differs for case in cases)
    return f"{runs} differ on {differing:,} of {count(len(cases), 'paired case')}"


def _what_made(run: DiffedRun, diff: Diff) -> str:
    """Such as `` `large.json` · 0123abcd · env `MODEL=large` ``."""
    facts = [f"`{run.file}`"]
    if run.head and run.head.commit:
        dirty = " (dirty)" if run.head.dirty else ""
        facts.append(f"`{run.head.commit[:12]}`{dirty}")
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


def _variables_of(run: DiffedRun, diff: Diff) -> Iterator[str]:
    by_suite = {}
    for suite in diff.suites:
        for column in suite.columns:
            if column.run == run.label:
                by_suite[suite.name] = spelt_variables(column.env or {})
    is_alike = len(set(by_suite.values())) == 1
    for name, variables in by_suite.items():
        if variables and is_alike:
            yield f"env `{variables}`"
            return
        if variables:
            yield f"env of `{name}` `{variables}`"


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

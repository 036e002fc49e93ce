"""What every report of a `diff` says. Backticks mark code in the sentences."""

from collections.abc import Iterator

from evalharness.compare.diffing import Diff, DiffColumn, DiffedRun, DiffedSuite
from evalharness.findings import count, shorten
from evalharness.metrics import metric_named
from evalharness.report import figures
from evalharness.report.method import spelt_variables
from evalharness.report.tables import Table
from evalharness.results import Outcome


def diff_headline(diff: Diff) -> str:
    cases = [case for suite in diff.suites for case in suite.cases]
    runs = count(len(diff.runs), "run")
    if not cases:
        return f"{runs} with no case in common"
    differing = sum(case.differs for case in cases)
    return f"{runs} differ on {differing:,} of {count(len(cases), 'paired case')}"


def what_made(run: DiffedRun, diff: Diff) -> str:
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


def scores_table(suite: DiffedSuite) -> Table:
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


def categories_table(suite: DiffedSuite) -> Table | None:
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


def ending(outcome: Outcome, suite: DiffedSuite) -> str:
    """Such as `fail`, or `fail, 0.63` where the metric says more than that."""
    score = outcome.score(suite.metric)
    if score is None or metric_named(suite.metric).is_rate:
        return outcome.status
    return f"{outcome.status}, {score:.3g}"

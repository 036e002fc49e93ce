"""What every report says about one case. Backticks mark code in it."""

from evalharness.findings import shorten
from evalharness.gate.changes import first_run_gain, moved_metrics
from evalharness.gate.totals import scores_on
from evalharness.metrics import PASS_RATE
from evalharness.report import figures
from evalharness.report.rankings import rank_move
from evalharness.results import Case, Outcome, SuiteResult


def answer(outcome: Outcome | None) -> str | None:
    """The first file found, or the start of the value returned."""
    if outcome is None:
        return None
    if outcome.ranking:
        return outcome.ranking[0]
    return outcome.output and shorten(outcome.output)


def why(case: Case, suite: SuiteResult) -> str:
    base, head = case.base, case.head
    if base and case.change == "flaky":
        return _why_flaky(case, base, suite)
    if base and case.change == "fixed":
        return f"before: {base.reason}"
    if base and case.change == "unknown":
        return _why_unknown(case, base)

    clauses = []
    if move := rank_move(case):
        clauses.append(move)
    if last := case.last_passed:
        clauses.append(f"last passed at `{last.commit[:7]}` on {last.date}")
    if base and case.change == "unchanged":
        for metric in moved_metrics(case, suite.gate):
            before = _spread([base], metric.name)
            now = _spread([head], metric.name)
            clauses.append(f"`{metric.name}` went from {before} to {now}")
    if head.runs:
        clauses.append(f"passed {head.passes} of {head.runs} runs")
    if head.reason:
        clauses.append(head.reason)
    return "; ".join(clauses)


def _why_unknown(case: Case, base: Outcome) -> str:
    head = case.head
    if head.reason and head.reason == base.reason:
        return f"both sides: {head.reason}"
    clauses = [
        f"base: {base.reason or base.status}",
        f"head: {head.reason or head.status}",
    ]
    if case.reruns:
        clauses.append("the reruns could not confirm it")
    return "; ".join(clauses)


def _why_flaky(case: Case, base: Outcome, suite: SuiteResult) -> str:
    base_runs, head_runs = [base], [case.head]
    for later_runs in (case.reruns, case.repeats):
        if later_runs:
            base_runs += later_runs.base
            head_runs += later_runs.head

    clauses = []
    if first_run_gain(case, PASS_RATE):
        before, now = _passes(base_runs), _passes(head_runs)
        clauses.append(f"passed {before} runs at the base, and {now} now")
        if case.head.reason:
            clauses.append(case.head.reason)
    else:
        for metric in moved_metrics(case, suite.gate):
            name = metric.name
            before, now = _spread(base_runs, name), _spread(head_runs, name)
            clauses.append(f"`{name}` was {before} at the base, and is {now} now")
    return "; ".join(clauses)


def _passes(runs: list[Outcome]) -> str:
    passed = sum(run.status == "pass" for run in runs)
    return f"{passed} of {len(runs)}"


def _spread(runs: list[Outcome], metric: str) -> str:
    scores = scores_on(runs, metric)
    if not scores:
        return "none"
    is_large = max(map(abs, scores)) >= 100
    return figures.spread(scores, ",.0f" if is_large else ".3g")

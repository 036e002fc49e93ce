"""Gains on line ranges that came with much wider results.

A result hits if it overlaps a label, so `a.py:1-99999` hits all of that file's.
"""

import math
from collections.abc import Iterator
from statistics import median_low

from evalharness.findings import Finding, count, shorten
from evalharness.gate.changes import first_run_gain, watched_metrics
from evalharness.line_ranges import Span, read_result, read_span
from evalharness.results import Case, SuiteResult

_TIMES_WIDER = 3


def widened_gains(suite: SuiteResult) -> list[Finding]:
    if not suite.gates:
        return []
    ranged = [case for case in suite.cases if _files_with_ranges(case)]
    at_base = [span for case in ranged for span in _results_at_base(case)]
    widths = [_width(span) for span in at_base if span.lines]
    if not widths:
        return []
    usual = median_low(widths)
    widest = _widest_by_file(at_base)

    def is_wide(hit: Span) -> bool:
        # Where chunks vary in size, a long one may have moved up on its merits.
        known = widest.get(hit.path, max(widths))
        return _width(hit) > known and _width(hit) >= _TIMES_WIDER * usual

    wide_hits = {
        case.id: hit
        for case in ranged
        if _gained(case, suite)
        for hit in _hits_on_ranges(case)
        if is_wide(hit)
    }
    if not wide_hits:
        return []
    ids = shorten(", ".join(f"`{case_id}`" for case_id in wide_hits), 200)
    example = shorten(str(max(wide_hits.values(), key=_width)), 200)
    message = (
        f"`{suite.name}` gained on {ids} with results as wide as `{example}`, "
        f"where the base's usually span {count(int(usual), 'line')}"
    )
    hint = "A wider result hits more ranges with no better ranking. Check the gain."
    return [Finding("wider-lines", "warning", message, suite.file, hint=hint)]


def _gained(case: Case, suite: SuiteResult) -> bool:
    metrics = watched_metrics(suite.gate)
    has_risen = any(first_run_gain(case, metric) > 0 for metric in metrics)
    return has_risen and case.change != "flaky"


def _files_with_ranges(case: Case) -> set[str]:
    labels = map(read_span, case.expected or ())
    return {label.path for label in labels if label.lines}


def _results_at_base(case: Case) -> list[Span]:
    ranking = case.base.ranking if case.base else None
    return [read_result(result) for result in ranking or ()]


def _hits_on_ranges(case: Case) -> Iterator[Span]:
    files = _files_with_ranges(case)
    for rank, result in enumerate(case.head.ranking or (), start=1):
        span = read_result(result)
        if rank in (case.head.hits or ()) and span.lines and span.path in files:
            yield span


def _widest_by_file(spans: list[Span]) -> dict[str, float]:
    widest: dict[str, float] = {}
    for span in spans:
        widest[span.path] = max(_width(span), widest.get(span.path, 0))
    return widest


def _width(span: Span) -> float:
    """One with no lines stands for its whole file."""
    return span.lines.last - span.lines.first + 1 if span.lines else math.inf

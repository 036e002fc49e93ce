"""A trend in one line of text, which needs no image and so works in any comment."""

from collections.abc import Sequence

from evalharness.findings import count
from evalharness.metrics import metric_named
from evalharness.report import figures
from evalharness.results import PastScore

_BARS = "▁▂▃▄▅▆▇█"
_REVISION = "┊"
_MOST_SCORES = 40


def sparkline(scores: Sequence[tuple[float, bool]]) -> str:
    """From each score, with whether the suite was revised just before it."""
    values = [value for value, _ in scores]
    low, high = min(values), max(values)
    line = ""
    for value, is_revision in scores:
        height = 0.5 if figures.is_zero(high - low) else (value - low) / (high - low)
        if is_revision and line:
            line += _REVISION
        line += _BARS[round(height * (len(_BARS) - 1))]
    return line


def trend_sentence(trend: Sequence[PastScore], metric: str) -> str:
    """Such as "Pass rate over the last 3 recorded commits: `▁▅█` 60% to 80%."."""
    trend = trend[-_MOST_SCORES:]
    line = sparkline([(past.score, bool(past.revised)) for past in trend])
    revisions = [index for index, past in enumerate(trend) if past.revised and index]
    comparable = trend[max(revisions, default=0) :]
    first, last = (
        figures.value(metric, {metric: past.score})
        for past in (comparable[0], comparable[-1])
    )
    span = last if len(comparable) == 1 else f"{first} to {last}"
    if revisions:
        span += f" since the suite was revised ({_REVISION})"
    commits = count(len(trend), "recorded commit")
    return f"Trend of {metric_named(metric).label} over {commits}: `{line}` {span}."

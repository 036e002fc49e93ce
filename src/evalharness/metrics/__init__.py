"""The metrics. Each has a module here that defines `METRIC`."""

from importlib import import_module

from evalharness.metrics.metric import Metric

# In the order in which reports show them.
_MODULES = (
    "top1",
    "top3",
    "contamination",
    "mrr",
    "ndcg10",
    "recall10",
    "pass_rate",
)

_ALL: list[Metric] = [import_module(f"{__name__}.{name}").METRIC for name in _MODULES]

METRICS = {metric.name: metric for metric in _ALL}
# Every case passes or not, whichever metrics its suite reports.
PASS_RATE = METRICS["pass_rate"]


def metric_named(name: str) -> Metric:
    """A saved result may hold a metric of a later release, which is shown by name."""
    return METRICS.get(name) or Metric(name, name)

"""The metrics. Each has a module here that defines `METRIC`."""

from importlib import import_module

from evalharness.metrics.metric import Metric
from evalharness.terms import Gate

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


def metric_in(gate: Gate, name: str) -> Metric:
    """Like `metric_named`, but it knows the direction of the suite's own metrics."""
    if gate.better and name in gate.better and name not in METRICS:
        lower_is_better = gate.better[name] == "lower"
        return Metric(name, name, lower_is_better=lower_is_better, is_custom=True)
    if gate.is_latency(name):
        return Metric(name, f"{name} (ms)", lower_is_better=True)
    return metric_named(name)


def gated_metrics(gate: Gate) -> list[Metric]:
    """Those that may not drop, then those with a floor or a ceiling."""
    return [metric_in(gate, name) for name in gate.metrics]


def custom_metrics(gate: Gate) -> list[Metric]:
    """All that the suite defines, whether or not they are gated."""
    return [metric_in(gate, name) for name in gate.better or () if name not in METRICS]

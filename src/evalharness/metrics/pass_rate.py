"""Whether the case passed. It follows from the status, and is not stored."""

from evalharness.metrics.metric import Metric

METRIC = Metric("pass_rate", "Pass rate", is_rate=True)

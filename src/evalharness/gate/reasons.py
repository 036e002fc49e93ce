"""The words in which the gate explains a loss."""

from evalharness.findings import count, shorten
from evalharness.gate.limits import Limit, Loss
from evalharness.metrics.metric import Metric
from evalharness.terms import Gate

_NAMED_LOSERS = 5


def describe_loss(loss: Loss, gate: Gate) -> str:
    """For a loss that fails the gate."""
    limit, trend = loss.limit, loss.trend
    total = loss.confirmed
    scope = ""
    if not trend.has_excess:
        total += trend.noisy_loss
        scope = f" over {_runs(loss)}"
    elif trend.rounds[0].loss:
        scope = " without the flaky cases"

    if limit.bound is not None:
        value = (loss.base_total - limit.direction * total) / loss.size
        return describe_miss(limit, value) + scope

    verb = "fell" if limit.direction > 0 else "rose"
    drop = _amount(limit, total / loss.size, " pts")
    allowed = "and the gate allows none"
    if gate.max_drop:
        allowed = f"more than the {_amount(limit, gate.max_drop, ' pts')} allowed"
    return f"{_label(limit)} {verb} by {drop}{scope}, {allowed}"


def describe_miss(limit: Limit, value: float) -> str:
    assert limit.bound is not None
    side = "below its floor" if limit.direction > 0 else "above its ceiling"
    reached = _amount(limit, value, "%")
    return f"{_label(limit)} is {reached}, {side} of {_amount(limit, limit.bound, '%')}"


def describe_lift(metric: Metric, lift: float) -> str:
    amount = _amount(Limit(metric, metric.direction), lift, " pts")
    return f"improves {metric.label} by {amount}"


def worst_losers(loss: Loss) -> list[str]:
    """The ids of the few flaky cases that lost most over all rounds."""
    worst = loss.noisy_by_case.most_common(_NAMED_LOSERS)
    return [case_id for case_id, lost in worst if lost > 0]


def more_than_chance(loss: Loss) -> str:
    names = ", ".join(f"`{shorten(case_id, 60)}`" for case_id in worst_losers(loss))
    return (
        f"Over {_runs(loss)}, the flaky cases lost more than chance explains "
        f"(z = {loss.trend.z:.1f}). These lost most: {names}."
    )


def within_chance(loss: Loss) -> str:
    return (
        f"Over {_runs(loss)}, the flaky cases lost no more than chance and the gate "
        "allow."
    )


def paid_for(loss: Loss) -> str:
    gained = _amount(loss.limit, -loss.trend.noisy_loss / loss.size, " pts")
    lost = _amount(loss.limit, loss.confirmed / loss.size, " pts")
    return (
        f"Over {_runs(loss)} the flaky cases gained {gained} of {_label(loss.limit)}, "
        f"which pays for the {lost} that the others lost."
    )


def _runs(loss: Loss) -> str:
    return count(len(loss.trend.rounds), "run")


def _label(limit: Limit) -> str:
    return limit.metric.label


def _amount(limit: Limit, value: float, unit_of_rate: str) -> str:
    if limit.metric.is_rate:
        return f"{value * 100:.4g}{unit_of_rate}"
    if abs(value) >= 1000:
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value:.4g}"

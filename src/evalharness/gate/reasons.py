"""The words in which the gate explains a loss."""

from evalharness.findings import count, shorten
from evalharness.gate.rules import Decision, Rule
from evalharness.metrics.metric import Metric

_NAMED_LOSERS = 5


def describe_loss(decision: Decision) -> str:
    """For a loss that fails the gate."""
    rule, trend = decision.rule, decision.trend
    total = decision.confirmed
    scope = ""
    if not trend.has_excess:
        total += trend.noisy_loss
        scope = f" over {_runs(decision)}"
    elif trend.rounds[0].loss:
        scope = " without the flaky cases"

    if rule.bound is not None:
        value = (decision.base_total - rule.direction * total) / decision.size
        return describe_miss(rule, value) + scope

    verb = "fell" if rule.direction > 0 else "rose"
    drop = _amount(rule, total / decision.size, " pts")
    allowed = "and the gate allows none"
    if rule.drop.is_share and decision.base_total:
        drop += f" ({total / abs(decision.base_total):.1%})"
        allowed = f"more than the {rule.drop.amount * 100:g}% allowed"
    elif rule.drop.amount and not rule.drop.is_share:
        allowed = f"more than the {_amount(rule, rule.drop.amount, ' pts')} allowed"
    return f"{rule.metric.label} {verb} by {drop}{scope}, {allowed}"


def describe_miss(rule: Rule, value: float) -> str:
    assert rule.bound is not None
    side = "below its floor" if rule.direction > 0 else "above its ceiling"
    reached = _amount(rule, value, "%")
    bound = _amount(rule, rule.bound, "%")
    return f"{rule.metric.label} is {reached}, {side} of {bound}"


def describe_lift(metric: Metric, lift: float) -> str:
    amount = _amount(Rule(metric, metric.direction), lift, " pts")
    return f"improves {metric.label} by {amount}"


def worst_losers(decision: Decision) -> list[str]:
    """The ids of the few flaky cases that lost most over all rounds."""
    worst = decision.noisy_by_case.most_common(_NAMED_LOSERS)
    return [case_id for case_id, lost in worst if lost > 0]


def more_than_chance(decision: Decision) -> str:
    names = ", ".join(f"`{shorten(case_id, 60)}`" for case_id in worst_losers(decision))
    return (
        f"Over {_runs(decision)}, the flaky cases lost more than chance explains "
        f"(z = {decision.trend.z:.1f}). These lost most: {names}."
    )


def within_chance(decision: Decision) -> str:
    runs = _runs(decision)
    return f"Over {runs}, the flaky cases lost no more than chance and the gate allow."


def paid_for(decision: Decision) -> str:
    rule, size = decision.rule, decision.size
    gained = _amount(rule, -decision.trend.noisy_loss / size, " pts")
    lost = _amount(rule, decision.confirmed / size, " pts")
    return (
        f"Over {_runs(decision)} the flaky cases gained {gained} of "
        f"{rule.metric.label}, which pays for the {lost} that the others lost."
    )


def _runs(decision: Decision) -> str:
    return count(len(decision.trend.rounds), "run")


def _amount(rule: Rule, value: float, unit_of_rate: str) -> str:
    if rule.metric.is_rate:
        return f"{value * 100:.4g}{unit_of_rate}"
    if abs(value) >= 1000:
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value:.4g}"

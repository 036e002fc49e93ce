"""What a gate allows a suite to lose, and whether its noisy cases, taken together, lose more.

All of it is pure. The repeats ask it whether to go on, and the gate asks it for the verdict.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from evalharness.compare.changes import (
    first_run_change,
    first_run_gain,
    is_evidence,
    is_unsettled,
    merit,
    steady_gain,
)
from evalharness.compare.totals import scores_on
from evalharness.results import LOWER_IS_BETTER, Case, SuiteResult

FAILING_Z = 2.85
MERGED_FAILING_Z = 2.5  # lower, since merged shards are looked at only once
STURDY_Z = 1.65  # what a loss must reach without its worst round
DOUBTFUL_Z = 2.0
FIXED_REPEATS = 3  # for a shard, and where noisy gains may pay for a confirmed loss
SLACK = 1e-9  # so that a drop of exactly `max_drop` is never failed by rounding

# After each repeat, the suite passes if z is at or below the first line. It also passes
# if z without the worst round is below the second: that was an outage, not a trend.
_PASSING_Z = (0.6, 1.1, 1.5, 1.9, 2.2, 2.5, 2.7, 2.9)
_PASSING_STURDY_Z = (-math.inf, 0.1, 0.6, 1.1, 1.4, STURDY_Z)

Ruling = Literal["pass", "fail", "repeat"]


@dataclass(frozen=True)
class Round:
    """One run of the suite on both sides, less the cases whose move was confirmed."""

    loss: float
    squares: float  # of each case's loss


@dataclass(frozen=True)
class Limit:
    """One thing that a gate forbids, with the evidence. Amounts are sums over cases."""

    metric: str
    direction: int  # 1 where a fall is the loss, -1 where a rise is
    bound: float | None  # a floor or a ceiling. None for the gate's own metric.
    size: int  # the cases that have a score
    confirmed_loss: float  # net of confirmed gains
    allowance: float
    rounds: list[Round]  # the first run, then each repeat
    noisy_losses: Counter[str]  # by id, over all rounds

    @property
    def excess(self) -> float:
        return self.confirmed_loss - self.allowance

    @property
    def repeats(self) -> int:
        return len(self.rounds) - 1

    @property
    def noisy_loss(self) -> float:
        """In an average round."""
        return math.fsum(each.loss for each in self.rounds) / len(self.rounds)

    @property
    def z(self) -> float:
        return _z(self.rounds, self.excess)

    @property
    def sturdy_z(self) -> float:
        all_but_worst = sorted(self.rounds, key=lambda each: each.loss)[:-1]
        return _z(all_but_worst, self.excess)


def _z(rounds: Sequence[Round], balance: float = 0.0) -> float:
    squares = math.fsum(each.squares for each in rounds)
    loss = math.fsum(each.loss + balance for each in rounds)
    return loss / math.sqrt(squares) if squares else 0.0


def rule_on(limit: Limit) -> Ruling:
    """For a suite that is looked at after each repeat."""
    if limit.excess > SLACK:
        return _rule_on_excess(limit)
    if limit.repeats == 0:
        return "repeat" if limit.z > SLACK else "pass"
    if limit.z > FAILING_Z and limit.sturdy_z >= STURDY_Z:
        return "fail"
    if limit.z <= _line(_PASSING_Z, limit.repeats):
        return "pass"
    return (
        "pass" if limit.sturdy_z < _line(_PASSING_STURDY_Z, limit.repeats) else "repeat"
    )


def rule_on_merged(limit: Limit, *, cut_short: bool) -> Ruling:
    """For shards, which made their repeats before anyone could see the whole."""
    if limit.excess > SLACK:
        return _rule_on_excess(limit)
    if limit.z > MERGED_FAILING_Z and limit.sturdy_z >= STURDY_Z:
        return "fail"
    wants_more = cut_short or limit.repeats < FIXED_REPEATS
    return "repeat" if wants_more and limit.z > SLACK else "pass"


def _rule_on_excess(limit: Limit) -> Ruling:
    """A confirmed loss fails, unless the noisy cases clearly gain at least as much."""
    first, *repeats = limit.rounds
    if first.loss >= 0:
        return "fail"
    if len(repeats) < FIXED_REPEATS:
        return "repeat"
    gain = -math.fsum(each.loss for each in repeats) / len(repeats)
    is_paid_for = _z(repeats) < -DOUBTFUL_Z and gain >= limit.excess - SLACK
    return "pass" if is_paid_for else "fail"


def is_doubtful(limit: Limit) -> bool:
    """Whether a limit that wanted more repeats is too close to failing to let it pass."""
    return limit.excess > SLACK or limit.z > DOUBTFUL_Z


def _line(heights: Sequence[float], repeats: int) -> float:
    return heights[min(repeats, len(heights)) - 1]


def accepted_ids(suite: SuiteResult) -> set[str]:
    return {case_id for acceptance in suite.accepted for case_id in acceptance.cases}


def is_waived(suite: SuiteResult) -> bool:
    """Whether the change accepts whatever becomes of the suite."""
    return any(not acceptance.cases for acceptance in suite.accepted)


def watched_cases(suite: SuiteResult) -> list[Case]:
    priorities = suite.gate.priorities
    return [
        case for case in suite.cases if not priorities or case.priority in priorities
    ]


def bounds_of(suite: SuiteResult) -> Iterator[tuple[str, float, int]]:
    """Each floor and ceiling, with the sign of its good direction."""
    yield from ((metric, floor, 1) for metric, floor in suite.gate.min.items())
    yield from ((metric, ceiling, -1) for metric, ceiling in suite.gate.max.items())


def limits_of(suite: SuiteResult) -> list[Limit]:
    """The gate's own metric first, then each floor and ceiling."""
    gate = suite.gate
    limits = [
        _limit(suite, watched_cases(suite), gate.metric, _better_way(gate.metric))
    ]
    for metric, bound, direction in bounds_of(suite):
        limits.append(_limit(suite, suite.cases, metric, direction, bound))
    return limits


def _better_way(metric: str) -> int:
    return -1 if metric in LOWER_IS_BETTER else 1


def _limit(
    suite: SuiteResult,
    cases: list[Case],
    metric: str,
    direction: int,
    bound: float | None = None,
) -> Limit:
    accepted = accepted_ids(suite)
    # From a gain in merit to a loss for this limit. A floor may be set on a bad thing.
    to_loss = -direction * _better_way(metric)
    confirmed: list[float] = []
    unconfirmed: list[Case] = []
    for case in cases:
        if loss := to_loss * steady_gain(case, metric):
            # A gain that could not be confirmed may be real, so it keeps the gate from
            # failing. The suite is then incomplete.
            if loss < 0 or not (case.id in accepted or is_unsettled(case)):
                confirmed.append(loss)
        elif case.id not in accepted:
            unconfirmed.append(case)
    base_scores = scores_on((case.base for case in cases if case.base), metric)
    if bound is not None:  # a base that misses the bound may not be missed by more
        allowance = max(
            0.0, direction * math.fsum(score - bound for score in base_scores)
        )
    else:
        allowance = suite.gate.max_drop * len(base_scores)
    if bound is None and suite.gate.by != "metric":
        confirmed = []  # each loss fails by itself, and no gain pays for anything
    by_round = _losses_by_round(suite, unconfirmed, metric, to_loss)
    noisy_losses: Counter[str] = Counter()
    for losses in by_round:
        noisy_losses.update(losses)
    return Limit(
        metric=metric,
        direction=direction,
        bound=bound,
        size=max(1, len(base_scores)),
        confirmed_loss=math.fsum(confirmed),
        allowance=allowance,
        rounds=[_round(list(losses.values())) for losses in by_round],
        noisy_losses=noisy_losses,
    )


def _losses_by_round(
    suite: SuiteResult, cases: list[Case], metric: str, to_loss: int
) -> list[dict[str, float]]:
    repeats = suite.repeats.rounds if suite.repeats else 0
    first: dict[str, float] = {}
    later: list[dict[str, float]] = [{} for _ in range(repeats)]
    for case in cases:
        if gain := first_run_gain(case, metric):
            first[case.id] = to_loss * gain
        if (
            not case.repeats
            or not case.base
            or first_run_change(case.base, case.head) == "unknown"
        ):
            continue
        for losses, base, head in zip(
            later, case.repeats.base, case.repeats.head, strict=False
        ):
            if is_evidence(base, head):
                losses[case.id] = to_loss * (merit(head, metric) - merit(base, metric))
    return [first, *later]


def _round(losses: list[float]) -> Round:
    return Round(math.fsum(losses), math.fsum(loss**2 for loss in losses))

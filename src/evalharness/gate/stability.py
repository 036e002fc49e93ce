"""Has the base repeat cases that it passed. An outage can look like wrong answers."""

import math
from typing import Literal, TypeVar

from evalharness.findings import Finding, count, shorten
from evalharness.gate.gaps import accept_command
from evalharness.gate.journal import Batch, Purpose, Steps
from evalharness.gate.statistics import fisher_p
from evalharness.results import Outcome, SuiteResult

_FIRST_LOOK = 3  # cases
_SECOND_LOOK = 20  # runs
_MOST_RESTARTS = 4
_UNSTABLE_P = 0.003

T = TypeVar("T")


def check_stability(
    suite: SuiteResult, side: Literal["base", "head"]
) -> Steps[Finding | None]:
    """For a suite that is about to pass."""
    earlier = {case.id: getattr(case, side) for case in suite.cases}
    passed = [case_id for case_id, first in earlier.items() if first.status == "pass"]
    if not passed or all(case.head.status == "pass" for case in suite.cases):
        return None
    purpose: Purpose = "checking the base" if side == "base" else "checking the head"
    few = spread_over(passed, _FIRST_LOOK)
    [outcomes] = (yield Batch(purpose, few, [side], restart=side == "head")).outcomes
    if not _mostly_fail(outcomes):
        return None

    wanted = passed[:_SECOND_LOOK]
    ids = list(earlier)
    ids = ids[: ids.index(wanted[-1]) + 1]
    restarts = min(math.ceil(_SECOND_LOOK / len(wanted)), _MOST_RESTARTS)
    reruns = []
    # In new processes and in the suite's order, since a case may depend on either.
    for _ in range(restarts):
        [outcomes] = (yield Batch(purpose, ids, [side], restart=True)).outcomes
        reruns += [run for run in zip(ids, outcomes, strict=True) if run[1].is_measured]
    # The cases that it failed count too: where passes were luck, others pass instead.
    passes_now = sum(outcome.status == "pass" for _, outcome in reruns)
    chance = fisher_p(passes_now, len(reruns), len(wanted), len(ids))
    outcomes = [outcome for case_id, outcome in reruns if case_id in wanted]
    if chance > _UNSTABLE_P or not _mostly_fail(outcomes):
        return None
    return _unstable_run(suite, outcomes, side)


def spread_over(items: list[T], most: int) -> list[T]:
    """Some from all over the list, since neighbours tend to be alike."""
    if len(items) <= most:
        return items
    return [items[index * len(items) // most] for index in range(most)]


def _mostly_fail(outcomes: list[Outcome]) -> bool:
    return sum(outcome.status == "fail" for outcome in outcomes) > len(outcomes) / 2


def _unstable_run(suite: SuiteResult, outcomes: list[Outcome], side: str) -> Finding:
    failed = [outcome for outcome in outcomes if outcome.status == "fail"]
    share = f"{len(failed)} of {count(len(outcomes), 'rerun')}"
    message = (
        f"something changed during the run: the {side} failed {share} of cases that "
        f"it had passed: {shorten(failed[0].reason or '', 200)}"
    )
    hint = (
        "If a service went down, run it again. If cases leave files or rows behind, "
        f"reset those in a fixture, and in that change run {accept_command(suite)}."
    )
    return Finding("unstable-run", "error", message, hint=hint)

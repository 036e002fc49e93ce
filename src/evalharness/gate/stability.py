"""Has the base repeat cases that it passed. An outage can look like wrong answers."""

import math
from typing import Literal, TypeVar

from evalharness.gate.gaps import accept_command
from evalharness.gate.statistics import fisher_p
from evalharness.findings import Finding, count, shorten
from evalharness.results import Outcome, SuiteResult
from evalharness.execute.scheduler import Caller

_FIRST_LOOK = 3  # cases
_SECOND_LOOK = 20  # runs
_MOST_RESTARTS = 4
_UNSTABLE_P = 0.003

T = TypeVar("T")


def check_stability(
    suite: SuiteResult, caller: Caller, side: Literal["base", "head"] = "base"
) -> Finding | None:
    """For a suite that is about to pass. The caller's first session is that side."""
    earlier = {case.id: getattr(case, side) for case in suite.cases}
    passed = [case_id for case_id, first in earlier.items() if first.status == "pass"]
    if not passed or all(case.head.status == "pass" for case in suite.cases):
        return None
    label = f"{suite.name} (checking the {side})"
    few = spread_over(passed, _FIRST_LOOK)
    [outcomes] = caller.run(few, label, sessions=caller.sessions[:1])
    if not _mostly_fail(outcomes):
        return None

    wanted = passed[:_SECOND_LOOK]
    ids = list(earlier)
    ids = ids[: ids.index(wanted[-1]) + 1]
    restarts = min(math.ceil(_SECOND_LOOK / len(wanted)), _MOST_RESTARTS)
    reruns = _rerun_from_start(ids, restarts, caller, label)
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


def _rerun_from_start(
    ids: list[str], restarts: int, caller: Caller, label: str
) -> list[tuple[str, Outcome]]:
    """In new processes and in the suite's order, since a case may depend on either."""
    base = caller.sessions[0]
    reruns = []
    for _ in range(restarts):
        base.close()
        [outcomes] = caller.run(ids, label, sessions=[base])
        for case_id, outcome in zip(ids, outcomes, strict=True):
            if outcome.status in ("pass", "fail"):
                reruns.append((case_id, outcome))
    return reruns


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

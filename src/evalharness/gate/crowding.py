"""Finds cases that disturb each other, as through a shared file, database or port.

Such cases fail on the base too, so one that the change breaks would be taken for one
that was failing or flaky already. Only the base is asked, since its code is not in
question.
"""

from collections.abc import Sequence
from typing import TypeVar

from evalharness.findings import Finding
from evalharness.gate.journal import Batch, Steps
from evalharness.gate.stability import spread_over
from evalharness.results import Case, Outcome, SuiteResult

_MOST_FAILING = 5  # cases that never passed, and are tried alone
_MOST_SUSPECTS = 8
_LEAST_CROWD = 4
_MOST_ROUNDS = 12
# A case gains 1 where it passes only alone, and loses 3 where it passes only among the
# others. By chance, such a score reaches 8 before it falls below 0 once in 150 tries.
_LOSS = 3
_PROOF = 8

SHARED_STATE = Finding(
    "shared-state",
    "warning",
    "its cases disturb each other in parallel, so it was measured again, one at a time",
    hint=(
        "Set `jobs = 1` for this suite in evalharness.toml, "
        "or give each case a file, database or port of its own."
    ),
)

T = TypeVar("T")


def do_better_alone(suite: SuiteResult) -> Steps[bool]:
    """Whether cases that the base failed pass alone, more than chance explains."""
    failed = [case for case in suite.cases if any(map(_may_be_disturbed, _runs(case)))]
    if not failed or all(case.head.status == "pass" for case in suite.cases):
        return False
    if not (yield Batch("checking alone", [], ["base"])).was_parallel:
        return False
    suspects = yield from _able_to_pass(failed)
    if not suspects:
        return False

    # They were picked for failing, so only new runs of both sorts can be compared.
    crowd = _with_neighbours(suspects, [case.id for case in suite.cases])
    score = failures = 0
    for rounds in range(1, _MOST_ROUNDS + 1):
        together = yield from _statuses(crowd, alone=False)
        failures += sum(together[key] == "fail" for key in suspects)
        if failures < (rounds * len(suspects) - 2) / 4:  # too seldom to hide much
            return False
        alone = yield from _statuses(suspects, alone=True)
        pairs = [(alone[key], together[key]) for key in suspects]
        score += pairs.count(("pass", "fail")) - _LOSS * pairs.count(("fail", "pass"))
        if not 0 <= score < _PROOF:
            break
    return score >= _PROOF


def one_at_a_time(steps: Steps[T]) -> Steps[T]:
    """The same steps, in new processes, with no call beside another."""
    try:
        batch = next(steps)._replace(restart=True)
        while True:
            batch = steps.send((yield batch._replace(alone=True)))
    except StopIteration as end:
        result: T = end.value
        return result


def _runs(case: Case) -> list[Outcome]:
    """All that the base made of it."""
    assert case.base is not None
    later = (each.base for each in (case.reruns, case.repeats) if each)
    return [case.base, *(outcome for outcomes in later for outcome in outcomes)]


def _may_be_disturbed(outcome: Outcome) -> bool:
    # To wait for timeouts one by one would be too slow, and many make a gap anyway.
    return outcome.status == "fail" and outcome.cause not in ("missing", "timeout")


def _able_to_pass(cases: Sequence[Case]) -> Steps[list[str]]:
    """A few of those that are flaky, or that pass alone."""
    able = {c.id for c in cases if any(run.status == "pass" for run in _runs(c))}
    if failing := [case.id for case in cases if case.id not in able]:
        alone = yield from _statuses(spread_over(failing, _MOST_FAILING), alone=True)
        able |= {key for key, status in alone.items() if status == "pass"}
    return spread_over([case.id for case in cases if case.id in able], _MOST_SUSPECTS)


def _with_neighbours(suspects: list[str], ids: list[str]) -> list[str]:
    """A few need company, and it was their neighbours that they ran beside."""
    places = [ids.index(key) for key in suspects]
    nearest = sorted(range(len(ids)), key=lambda at: min(abs(at - p) for p in places))
    return [ids[at] for at in sorted(nearest[: max(len(suspects), _LEAST_CROWD)])]


def _statuses(ids: list[str], *, alone: bool) -> Steps[dict[str, str]]:
    [outcomes] = (yield Batch("checking alone", ids, ["base"], alone=alone)).outcomes
    return {key: outcome.status for key, outcome in zip(ids, outcomes, strict=True)}

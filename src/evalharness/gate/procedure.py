"""The calls that a suite needs, in order, and what they come to.

    for batch in next_calls(plan, journal):
        journal.append(execute(batch))
    suite = measured(plan, journal)

Both functions follow from the plan and the journal alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalharness.findings import Finding
from evalharness.gate.control import check_checkout
from evalharness.gate.crowding import SHARED_STATE, do_better_alone, one_at_a_time
from evalharness.gate.journal import Batch, GatePlan, Journal, Steps
from evalharness.gate.reruns import confirm, repeat, screen
from evalharness.gate.reuse import screen_with_stored_base
from evalharness.gate.rules import is_waived
from evalharness.gate.stability import check_stability
from evalharness.gate.verdicts import gate_suite
from evalharness.results import Case, Outcome, SuiteResult, Verdict

_WORST_FIRST = ("fail", "error", "ungraded", "pass")


def next_calls(plan: GatePlan, journal: Journal) -> Iterator[Batch]:
    """Each batch that the journal lacks. Append what it gave before taking the next."""
    return _following(plan, journal)


def measured(plan: GatePlan, journal: Journal) -> SuiteResult:
    """The suite with every run of its cases, from a journal that is complete."""
    try:
        batch = next(_following(plan, journal))
    except StopIteration as end:
        suite: SuiteResult = end.value
        return suite
    raise ValueError(f"the journal ends before `{batch.purpose}`")


def _following(plan: GatePlan, journal: Journal) -> Steps[SuiteResult]:
    steps = _both_sides(plan) if plan.suite.base else _one_side(plan)
    position = 0
    try:
        batch = next(steps)
        while True:
            if position == len(journal):
                yield batch
            batch = steps.send(journal[position])
            position += 1
    except StopIteration as end:
        suite: SuiteResult = end.value
        return suite


def _one_side(plan: GatePlan) -> Steps[SuiteResult]:
    ids = list(plan.priorities)
    runs = []
    for number in plan.rounds:
        observed = yield Batch("running", ids, ["head"], number)
        runs += observed.outcomes
    heads = runs[0] if len(runs) == 1 else map(_worst_of, zip(*runs, strict=True))
    cases = [
        Case(case_id, "", "", plan.priorities[case_id], head)
        for case_id, head in zip(ids, heads, strict=True)
    ]
    return replace(plan.suite, cases=cases)


def _worst_of(outcomes: Sequence[Outcome]) -> Outcome:
    """A repeated case passes only if every run does."""
    worst = min(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome.status))
    passes = sum(outcome.status == "pass" for outcome in outcomes)
    return replace(worst, runs=len(outcomes), passes=passes)


def _both_sides(plan: GatePlan) -> Steps[SuiteResult]:
    if plan.is_sealed:
        return (yield from screen(plan))
    suite = yield from _compare(plan)
    if _open_verdict(plan, suite) and (yield from do_better_alone(suite)):
        # A stored base is set aside too, since its cases may have been disturbed.
        return (yield from one_at_a_time(_start_over(plan._replace(stored=None))))
    doubt = yield from _check_the_run(plan, suite)
    return replace(suite, doubts=[doubt] if doubt else None)


def _start_over(plan: GatePlan) -> Steps[SuiteResult]:
    suite = yield from _compare(plan)
    doubt = yield from _check_the_run(plan, suite)
    return replace(suite, doubts=[doubt, SHARED_STATE] if doubt else [SHARED_STATE])


def _compare(plan: GatePlan) -> Steps[SuiteResult]:
    suite = yield from (screen_with_stored_base(plan) if plan.stored else screen(plan))
    suite, rounds = yield from confirm(plan, suite)
    return (yield from repeat(plan, suite, first_round=rounds + 1))


def _open_verdict(plan: GatePlan, suite: SuiteResult) -> Verdict | None:
    """None where no check of the run could change it."""
    verdict = gate_suite(suite, "part" if plan.is_shard else "whole").verdict
    return None if verdict == "fail" or is_waived(suite) else verdict


def _check_the_run(plan: GatePlan, suite: SuiteResult) -> Steps[Finding | None]:
    """Before a suite may pass: did the base do badly only through its surroundings?"""
    verdict = _open_verdict(plan, suite)
    if verdict is None:
        return None
    # An incomplete suite gets this check too, since it may name the cause.
    doubt = yield from check_checkout(suite)
    if doubt or verdict != "pass":
        return doubt
    if not suite.reused:  # where its passes were stored, the base has none to repeat
        doubt = yield from check_stability(suite, "base")
    # The head then ran first, so only it can show an outage that has begun since.
    if plan.stored and not doubt:
        doubt = yield from check_stability(suite, "head")
    return doubt

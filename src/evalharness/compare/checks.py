"""Checks of the run itself, made before a suite may pass: is the base to be trusted?"""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from evalharness.compare.changes import (
    MAX_PAIRS,
    has_full_marks,
    is_unsettled,
    merit,
    steady_gain,
    weigh,
)
from evalharness.compare.gaps import accept_command
from evalharness.compare.gate import Extent, gate_suite
from evalharness.compare.limits import is_waived
from evalharness.compare.statistics import fisher_p
from evalharness.findings import Finding, count, shorten
from evalharness.results import Case, Gate, Outcome, SuiteResult
from evalharness.runner.calling import Caller, is_transient
from evalharness.runner.session import Session

_FIRST_LOOK = 3  # cases
_SECOND_LOOK = 20  # runs
_MOST_RESTARTS = 4
_UNSTABLE_P = 0.003
_CONTROL_CASES = 5

T = TypeVar("T")


def find_doubts(
    suite: SuiteResult,
    caller: Caller,
    extent: Extent = "whole",
    check_checkout: Callable[[], Finding | None] = lambda: None,
) -> list[Finding] | None:
    if is_waived(suite):
        return None
    verdict = gate_suite(suite, extent).verdict
    # An incomplete suite gets the control too, which may name the cause.
    doubt = check_checkout() if verdict != "fail" else None
    if doubt is None and verdict == "pass":
        doubt = _check_stability(suite, caller)
    return [doubt] if doubt else None


def _check_stability(suite: SuiteResult, caller: Caller) -> Finding | None:
    """Have the base repeat cases that it passed. An outage can look like wrong answers."""
    passed = [
        case.id for case in suite.cases if case.base and case.base.status == "pass"
    ]
    if not passed or all(case.head.status == "pass" for case in suite.cases):
        return None
    label = f"{suite.name} (checking the base)"
    base = caller.sessions[0]
    [quick] = caller.run(_spread(passed, _FIRST_LOOK), label, sessions=[base])
    if sum(outcome.status == "fail" for outcome in quick) <= len(quick) / 2:
        return None
    wanted = passed[:_SECOND_LOOK]
    ids = [case.id for case in suite.cases]
    ids = ids[: ids.index(wanted[-1]) + 1]
    restarts = min(math.ceil(_SECOND_LOOK / len(wanted)), _MOST_RESTARTS)
    reruns = _rerun_from_start(ids, restarts, caller, label)
    again = [outcome for case_id, outcome in reruns if case_id in wanted]
    failed = [outcome for outcome in again if outcome.status == "fail"]
    # The cases that it failed count too: where passes were luck, others now pass instead.
    passes_now = sum(outcome.status == "pass" for _, outcome in reruns)
    chance = fisher_p(passes_now, len(reruns), len(wanted), len(ids))
    if len(failed) <= len(again) / 2 or chance > _UNSTABLE_P:
        return None
    message = (
        f"something changed during the run: the base failed {len(failed)} of {count(len(again), 'rerun')} "
        f"of cases that it had passed: {shorten(failed[0].reason or '', 200)}"
    )
    hint = (
        "If a service went down, run it again. If cases leave files or rows behind, "
        f"reset those in a fixture, and in that change run {accept_command(suite)}."
    )
    return Finding("unstable-run", "error", message, hint=hint)


def _rerun_from_start(
    ids: list[str], restarts: int, caller: Caller, label: str
) -> list[tuple[str, Outcome]]:
    """In new processes and in the suite's order, since a case may depend on either."""
    base = caller.sessions[0]
    reruns: list[tuple[str, Outcome]] = []
    for _ in range(restarts):
        base.close()
        [outcomes] = caller.run(ids, label, sessions=[base])
        reruns += zip(ids, outcomes, strict=True)
    return [
        (case_id, outcome)
        for case_id, outcome in reruns
        if outcome.status in ("pass", "fail")
    ]


def control_cases(suite: SuiteResult) -> list[Case]:
    """A few cases on which the base may have done badly for want of a file."""
    gate = suite.gate
    if all(has_full_marks(case.head, gate) for case in suite.cases):
        return []
    worse = [case for case in suite.cases if _base_did_worse(case, gate)]
    different = [case for case in suite.cases if _base_failed_otherwise(case)]
    chosen = {
        case.id: case
        for case in (
            *_spread(worse, _CONTROL_CASES),
            *_spread(different, _CONTROL_CASES),
        )
    }
    return list(chosen.values())


def _base_did_worse(case: Case, gate: Gate) -> bool:
    assert case.base is not None
    if case.base.cause == "setup":
        return case.head.is_answer
    gains = (steady_gain(case, metric) for metric in ("pass_rate", *gate.metrics))
    return not is_unsettled(case) and any(gain > 0 for gain in gains)


def _base_failed_otherwise(case: Case) -> bool:
    assert case.base is not None
    if case.base.status != "fail" or case.head.status != "fail":
        return False
    return _behaviour(case.base) != _behaviour(case.head)


def find_checkout_fault(
    suite: SuiteResult, cases: list[Case], caller: Caller, control: Session
) -> Case | None:
    """A case on which the head's code, in a plain checkout, steadily does as the base did."""
    sessions = [control, caller.sessions[1]]
    label = f"{suite.name} (checking the checkout)"
    wins = dict.fromkeys(
        (case.id for case in cases), 0
    )  # runs of the head unlike the base's
    suspects = len(cases)
    for pairs in range(1, MAX_PAIRS + 1):
        controls, heads = caller.run(
            [case.id for case in cases], label, sessions=sessions
        )
        still_open = []
        for case, in_checkout, at_home in zip(cases, controls, heads, strict=True):
            if not _is_like_base(in_checkout, case, suite.gate) or is_transient(
                at_home
            ):
                continue
            wins[case.id] += not _is_like_base(at_home, case, suite.gate)
            standing = weigh(wins[case.id], pairs, suspects)
            if standing == "confirmed":
                return case
            if standing == "open":
                still_open.append(case)
        cases = still_open
        if not cases:
            break
    return None


def checkout_differs(case: Case, lacking: Sequence[str], remedy: str) -> Finding:
    paths = shorten(", ".join(f"`{path}`" for path in lacking), 200)
    message = (
        f"the base's checkout lacks the git-ignored {paths}. "
        f"In such a checkout the head's code fails `{case.id}` as the base did"
    )
    return Finding("checkout-differs", "error", message, hint=remedy)


def _is_like_base(outcome: Outcome, case: Case, gate: Gate) -> bool:
    base = case.base
    assert base is not None
    if not _base_did_worse(case, gate):
        return _behaviour(outcome) == _behaviour(base)
    # A model words its wrong answers anew each time, so only the scores are compared.
    is_no_better = all(
        merit(outcome, metric) <= merit(base, metric) for metric in gate.metrics
    )
    return is_no_better and (outcome.status, outcome.cause) == (base.status, base.cause)


def _behaviour(outcome: Outcome) -> Hashable:
    if not outcome.is_answer:  # a message may hold a path or a time
        return outcome.cause, outcome.error
    return outcome.output, tuple(outcome.ranking or ())


def _spread(items: list[T], most: int) -> list[T]:
    """Some from all over the list, since neighbours tend to be alike."""
    if len(items) <= most:
        return items
    return [items[index * len(items) // most] for index in range(most)]

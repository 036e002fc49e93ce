"""Finds out whether the base did badly only because a checkout lacks a file.

The control is the head's code, in a checkout that was made as the base's was. If it
behaves as the base did, then the checkout is at fault, and not the base's code.
"""

from collections.abc import Hashable, Sequence

from evalharness.findings import Finding, shorten
from evalharness.gate.changes import (
    MAX_PAIRS,
    has_full_marks,
    is_unsettled,
    merit,
    state_from_wins,
    steady_gain,
    watched_metrics,
)
from evalharness.gate.journal import Batch, Steps, is_transient
from evalharness.gate.stability import spread_over
from evalharness.metrics import gated_metrics
from evalharness.results import Case, Outcome, SuiteResult
from evalharness.terms import Gate

_CASES_OF_EACH_SORT = 5


def _control_cases(suite: SuiteResult) -> list[Case]:
    """A few cases on which the base may have done badly for want of a file."""
    gate = suite.gate
    if all(has_full_marks(case.head, gate) for case in suite.cases):
        return []  # no regression can be hidden
    worse = [case for case in suite.cases if _base_did_worse(case, gate)]
    different = [case for case in suite.cases if _base_failed_otherwise(case)]
    chosen = [
        *spread_over(worse, _CASES_OF_EACH_SORT),
        *spread_over(different, _CASES_OF_EACH_SORT),
    ]
    return list({case.id: case for case in chosen}.values())


def check_checkout(suite: SuiteResult) -> Steps[Finding | None]:
    """Looks for a case on which the control steadily does as the base did."""
    cases = _control_cases(suite)
    wins = {case.id: 0 for case in cases}  # the head's runs that are unlike the base's
    for pairs in range(1, MAX_PAIRS + 1):
        if not cases:
            break
        ids = [case.id for case in cases]
        observed = yield Batch("checking the checkout", ids, ["control", "head"])
        if not observed.lacking:
            break
        controls, heads = observed.outcomes
        still_open = []
        for case, in_checkout, head in zip(cases, controls, heads, strict=True):
            if is_transient(head) or not _is_like_base(in_checkout, case, suite.gate):
                continue
            if not _is_like_base(head, case, suite.gate):
                wins[case.id] += 1
            state = state_from_wins(wins[case.id], pairs, noisy_cases=len(wins))
            if state == "confirmed":
                return _checkout_differs(case, observed.lacking, observed.remedy)
            if state == "open":
                still_open.append(case)
        cases = still_open
    return None


def _checkout_differs(case: Case, lacking: Sequence[str], remedy: str) -> Finding:
    paths = shorten(", ".join(f"`{path}`" for path in lacking), 200)
    message = (
        f"the base's checkout lacks the git-ignored {paths}. "
        f"In such a checkout the head's code fails `{case.id}` as the base did"
    )
    return Finding("checkout-differs", "error", message, hint=remedy)


def _base_did_worse(case: Case, gate: Gate) -> bool:
    assert case.base is not None
    if case.base.cause == "setup":
        return case.head.is_answer
    if is_unsettled(case):
        return False
    return any(steady_gain(case, metric) > 0 for metric in watched_metrics(gate))


def _base_failed_otherwise(case: Case) -> bool:
    assert case.base is not None
    if case.base.status != "fail" or case.head.status != "fail":
        return False
    return _behaviour(case.base) != _behaviour(case.head)


def _is_like_base(outcome: Outcome, case: Case, gate: Gate) -> bool:
    base = case.base
    assert base is not None
    if not _base_did_worse(case, gate):
        return _behaviour(outcome) == _behaviour(base)
    if outcome.status != base.status or outcome.cause != base.cause:
        return False
    # A model words its wrong answers anew each time, so only scores are compared.
    metrics = gated_metrics(gate)
    return all(merit(outcome, each) <= merit(base, each) for each in metrics)


def _behaviour(outcome: Outcome) -> Hashable:
    if not outcome.is_answer:  # its message may hold a path or a time
        return outcome.cause, outcome.error
    return shorten(outcome.output or ""), tuple(outcome.ranking or ())

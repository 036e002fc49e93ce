"""Checks of the run itself, made before a suite may pass: can the base be trusted?"""

from collections.abc import Callable

from evalharness.compare.gate import Extent, gate_suite
from evalharness.compare.limits import is_waived
from evalharness.compare.stability import check_stability
from evalharness.findings import Finding
from evalharness.results import SuiteResult
from evalharness.runner.calling import Caller


def find_doubts(
    suite: SuiteResult,
    caller: Caller,
    extent: Extent = "whole",
    check_checkout: Callable[[], Finding | None] = lambda: None,
    check_head: Callable[[], Finding | None] = lambda: None,
) -> list[Finding] | None:
    verdict = gate_suite(suite, extent).verdict
    if verdict == "fail" or is_waived(suite):
        return None
    # An incomplete suite gets this check too, since it may name the cause.
    doubt = check_checkout()
    if doubt is None and verdict == "pass":
        # Where its passes were stored, the base has none to repeat.
        doubt = None if suite.reused else check_stability(suite, caller)
        doubt = doubt or check_head()
    return [doubt] if doubt else None

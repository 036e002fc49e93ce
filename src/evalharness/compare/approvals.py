"""The verdict `approval`: which findings ask for it, and what clears it."""

from dataclasses import replace

from evalharness.findings import Finding
from evalharness.results import Approval, Result, worst

COMMAND = "/evalharness approve"

_RULES = (
    "regression-accepted",
    "suite-retired",
    "suite-revised",
    "revision-with-code",
    "gate-loosened",
    "config-changed",
    "judging-code-changed",
    "setup-overwrites",
    "case-leaked",
)


def to_approve(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.rule in _RULES]


def with_approval_asked(result: Result) -> Result:
    """Even if the result says that it was given. A shard leaves it to the merge."""
    if result.method.shard or not to_approve(result):
        return replace(result, approval=None)
    verdict = worst(result.verdict, "approval")
    return replace(result, verdict=verdict, approval=Approval("needed"))


def with_approval(result: Result, approval: Approval) -> Result:
    """It clears no other verdict."""
    if not is_waiting(result):
        return result
    is_cleared = result.verdict == "approval" and approval.state != "needed"
    verdict = "pass" if is_cleared else result.verdict
    return replace(result, verdict=verdict, approval=approval)


def is_waiting(result: Result) -> bool:
    return result.approval is not None and result.approval.state == "needed"

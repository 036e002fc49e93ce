"""The verdict `approval`: which findings ask for it, and what clears it."""

from dataclasses import replace

from evalharness.findings import Finding
from evalharness.results import Approval, Result, worst

COMMAND = "/evalharness approve"

# The rules that ask for it, each with what such a change does.
DEEDS = {
    "regression-accepted": "accepts a regression",
    "suite-retired": "retires or replaces a suite",
    "suite-revised": "alters frozen cases",
    "revision-with-code": "edits cases and code together",
    "gate-loosened": "loosens the gate",
    "config-changed": "edits the evals' settings",
    "judging-code-changed": "edits code that judges it",
    "target-shadowed": "adds a file that stands in for a target",
    "setup-overwrites": "is overwritten by `setup`",
    "case-leaked": "lets the code know frozen cases",
    "overfit": "looks tuned to the open cases (`overfit`)",
    "sealed-removed": "opens or drops sealed cases",
}


def to_approve(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.rule in DEEDS]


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

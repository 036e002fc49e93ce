"""What a report says about approval: what needs it, and how it is given."""

from dataclasses import replace

from evalharness.findings import Finding, count, shorten
from evalharness.gate.approvals import COMMAND, DEEDS, to_approve
from evalharness.report.cases import is_accepted
from evalharness.results import Approval, Result, SuiteResult

_TITLES = {
    "needed": "Needs approval",
    "given": "Approved",
    "not-asked": "Left to the pull request's approval",
}


def title(approval: Approval) -> str:
    return _TITLES[approval.state]


def summary(result: Result) -> str | None:
    """For the first line."""
    approval = result.approval
    if approval is None:
        return None
    rules = {finding.rule for finding in to_approve(result)}
    deeds = "the change " + " and ".join(DEEDS[rule] for rule in DEEDS if rule in rules)
    if approval.state == "needed":
        return f"needs approval, since {deeds}"
    if approval.state == "not-asked":
        return deeds
    by = f"by `{approval.by}`" if approval.by else "with `--approved`"
    return f"approved {by}: {deeds}"


def edits(result: Result) -> list[Finding]:
    """An acceptance is followed by what it comes to."""
    findings = to_approve(result)
    for suite in result.suites:
        for index, finding in enumerate(findings):
            is_acceptance = finding.rule == "regression-accepted"
            if is_acceptance and f" of `{suite.name}`: " in finding.message:
                findings[index] = replace(finding, hint=_waived(suite))
    return findings


def other_findings(result: Result) -> list[Finding]:
    listed = set(to_approve(result)) if result.approval else set()
    return [finding for finding in result.findings if finding not in listed]


def how_to_give(approval: Approval) -> tuple[str, str | None]:
    """A sentence, and the line to paste where there is a pull request."""
    if approval.commit is None:
        advice = (
            "Only a maintainer may approve this: on the pull request, or by running "
            "the command again with `--approved`."
        )
        return advice, None
    advice = (
        "To approve, a maintainer posts this line as a comment, and then runs the job "
        "again. The pull request's author may do so only as an admin."
    )
    return advice, f"{COMMAND} {approval.commit}"


def instructions(approval: Approval) -> str:
    lines = [f"Not counted: {why}" for why in approval.refused or ()]
    advice, command = how_to_give(approval)
    lines += [advice, f"  {command}"] if command else [advice]
    return "".join(f"{line}\n" for line in lines)


def _waived(suite: SuiteResult) -> str:
    lost = [
        case
        for case in suite.cases
        if case.change in ("regressed", "unknown") and is_accepted(case, suite)
    ]
    if not lost:
        return "No case that it covers has regressed."
    ids = shorten(", ".join(f"`{case.id}`" for case in lost), 400)
    return f"That waives {count(len(lost), 'case')}: {ids}."

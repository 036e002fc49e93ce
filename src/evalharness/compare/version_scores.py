"""The same code's score on both versions of a suite. Pure, so shards can be merged."""

from collections.abc import Sequence
from dataclasses import replace

from evalharness.compare.totals import with_totals
from evalharness.findings import Finding, count, shorten
from evalharness.results import (
    Case,
    Metrics,
    NextVersion,
    RevisedCase,
    Scores,
    SuiteResult,
)

_FAILING = ("fail", "error")


def with_version_scores(suite: SuiteResult) -> SuiteResult:
    """For a suite that has all of its cases."""
    revision = suite.revision
    if revision is None:
        return suite
    statuses = {case.id: case.head.status for case in suite.cases}
    cases = [
        replace(each, was=statuses.get(each.old_id or "")) for each in revision.cases
    ]

    replaced = {each.old_id for each in cases}
    new_cases = [case for case in suite.cases if case.id not in replaced]
    for each in cases:
        if each.outcome:
            new_cases.append(Case(each.id, each.title, "", "medium", each.outcome))
    scored = replace(
        revision,
        cases=cases,
        before=_figures(suite, suite.cases),
        after=_figures(suite, new_cases),
    )
    return replace(suite, revision=scored)


def flattery(suite: SuiteResult) -> list[Finding]:
    """A warning where the score rises though the code is the same."""
    if suite.revision is None:
        return []
    cases = suite.revision.cases
    failed = [case for case in cases if case.was in _FAILING]
    removed = [case for case in failed if case.change == "removed"]
    turned = [case for case in failed if _passes(case)]
    # Where all cases are run again, some may pass and others fail by chance alone.
    rescored = [case for case in cases if case.change == "rescored"]
    if sum(map(_passes, rescored)) <= sum(case.was == "pass" for case in rescored):
        turned = [case for case in turned if case.change != "rescored"]

    ways = []
    if removed:
        ways.append(f"drops {count(len(removed), 'failing case')}")
    if turned:
        ways.append(f"makes {count(len(turned), 'failing case')} pass")
    if not ways:
        return []
    message = f"the new `{suite.name}` {' and '.join(ways)}"
    ids = shorten(", ".join(f"`{case.id}`" for case in removed + turned), 300)
    hint = f"The code is no better for it. Check that the suite was wrong about {ids}."
    return [Finding("revision-flatters", "warning", message, suite.file, hint=hint)]


def merge_versions(parts: Sequence[NextVersion | None]) -> NextVersion | None:
    """Each shard lists every case that differs, and has run its share of them."""
    versions = [part for part in parts if part]
    if not versions or len(versions) < len(parts):
        return None
    outcomes = {
        case.id: case.outcome
        for version in versions
        for case in version.cases
        if case.outcome
    }
    cases = [
        case
        if case.change == "removed"
        else replace(case, outcome=outcomes.get(case.id))
        for case in versions[0].cases
    ]
    return replace(versions[0], cases=cases)


def _passes(case: RevisedCase) -> bool:
    return case.outcome is not None and case.outcome.status == "pass"


def _figures(suite: SuiteResult, cases: list[Case]) -> Metrics:
    heads = [replace(case, base=None) for case in cases]
    alone = replace(suite, cases=heads, base=None, head=Scores(), keyword=None)
    passed = sum(case.head.status == "pass" for case in cases)
    return {**with_totals(alone).head.metrics, "n": len(cases), "passed": passed}

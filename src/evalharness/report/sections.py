"""Which cases a report lists, under which titles, and what comes first."""

from evalharness.gate.changes import (
    first_run_gain,
    main_metrics,
    steady_gain,
    watched_metrics,
)
from evalharness.gate.reasons import worst_losers
from evalharness.gate.rules import decide
from evalharness.results import Case, SuiteResult
from evalharness.terms import PRIORITIES

URGENT_TITLES = (
    "Regressed",
    "Scored worse",
    "Lost most",
    "Unknown",
    "Failed",
    "Could not run",
)
_TITLES = (*URGENT_TITLES, "Flaky", "Ungraded", "Fixed", "Still failing")

# By the head's status. A case that passes is not listed.
_TITLES_WITHOUT_BASE = {
    "fail": "Failed",
    "error": "Could not run",
    "ungraded": "Ungraded",
}
_TITLES_WHEN_UNCHANGED = {"fail": "Still failing", "ungraded": "Ungraded"}

_PRIORITY_RANKS = {priority: rank for rank, priority in enumerate(PRIORITIES)}
_MOST_DETAILS = 20


def suites_by_urgency(suites: list[SuiteResult]) -> list[SuiteResult]:
    """Those that gate come first. Then failures lead, and passes come last."""

    def rank(suite: SuiteResult) -> tuple[bool, bool, bool]:
        return not suite.gates, suite.verdict == "pass", suite.verdict != "fail"

    return sorted(suites, key=rank)


def is_accepted(case: Case, suite: SuiteResult) -> bool:
    for acceptance in suite.accepted:
        covers_whole_suite = not acceptance.cases
        if covers_whole_suite or case.id in acceptance.cases:
            return True
    return False


def cases_by_title(suite: SuiteResult) -> dict[str, list[Case]]:
    """The cases worth listing under each title, the most urgent first."""

    def rank(case: Case) -> tuple[bool, int]:
        return is_accepted(case, suite), _PRIORITY_RANKS.get(case.priority, 0)

    found: dict[str, list[Case]] = {title: [] for title in _TITLES}
    losers = _noisy_losers(suite)
    for case in suite.cases:
        if case.change == "flaky" and case.id in losers:
            found["Lost most"].append(case)
        elif title := _title(case, suite):
            found[title].append(case)
    return {title: sorted(cases, key=rank) for title, cases in found.items() if cases}


def heading(title: str, by_title: dict[str, list[Case]]) -> str:
    """Such as `Fixed (2)`. A case is listed once, so it may point to more."""
    size = f"{len(by_title[title]):,}"
    if title == "Still failing":
        worse = by_title.get("Scored worse", [])
        if more := sum(case.head.status == "fail" for case in worse):
            size += f", and {more:,} more under Scored worse"
    return f"{title} ({size})"


def _noisy_losers(suite: SuiteResult) -> list[str]:
    """Where flaky cases fail the gate together, a few are shown as regressions are."""
    if suite.verdict != "fail" or suite.base is None or suite.repeats is None:
        return []
    decisions = decide(suite.gate, [suite])  # a group's member may have no rule
    return worst_losers(decisions[0]) if decisions else []


def _title(case: Case, suite: SuiteResult) -> str | None:
    if case.base is None:
        return _TITLES_WITHOUT_BASE.get(case.head.status)
    if case.change and case.change != "unchanged":
        return case.change.title()
    if _scored_worse(case, suite):
        return "Scored worse"
    return _TITLES_WHEN_UNCHANGED.get(case.head.status)


def _scored_worse(case: Case, suite: SuiteResult) -> bool:
    """A move within a floor or a ceiling matters only where the gate fails."""
    if suite.verdict == "fail" and case.reruns:
        return any(steady_gain(case, each) < 0 for each in watched_metrics(suite.gate))
    return any(first_run_gain(case, each) < 0 for each in main_metrics(suite.gate))


def with_new_details(cases: list[Case], suite: SuiteResult) -> list[Case]:
    """The cases whose detail repeats no earlier one's.

    One failed import, `setup` or searcher gives every case the same traceback.
    """
    first_cases: dict[str | None, Case] = {}
    for case in cases:
        if not case.head.detail:
            continue
        if suite.traits.shares_one_target:
            # The target's output may differ from case to case, for one reason.
            first_cases.setdefault(case.head.reason, case)
        else:
            first_cases.setdefault(case.head.detail, case)
    return list(first_cases.values())[:_MOST_DETAILS]

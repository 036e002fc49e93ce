"""Which cases a report lists, under which titles, and what it says of each.

Backticks mark code in the sentences.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalharness.findings import shorten
from evalharness.gate.changes import (
    first_run_gain,
    main_metrics,
    moved_metrics,
    steady_gain,
    watched_metrics,
)
from evalharness.gate.reasons import worst_losers
from evalharness.gate.rules import decide, rules_of
from evalharness.gate.totals import scores_on
from evalharness.metrics import DEPTH, PASS_RATE, Metric
from evalharness.report import figures
from evalharness.results import Case, Outcome, SuiteResult
from evalharness.terms import PRIORITIES

_URGENT_TITLES = (
    "Regressed",
    "Scored worse",
    "Lost most",
    "Unknown",
    "Failed",
    "Could not run",
)
TITLES = (*_URGENT_TITLES, "Flaky", "Ungraded", "Fixed", "Still failing")

# By the head's status, where there is no base. A case that passes is not listed.
_TITLES_ALONE = {"fail": "Failed", "error": "Could not run", "ungraded": "Ungraded"}
_TITLES_WHEN_UNCHANGED = {"fail": "Still failing", "ungraded": "Ungraded"}

_PRIORITY_RANKS = {priority: rank for rank, priority in enumerate(PRIORITIES)}
_MOST_DETAILS = 20
_RANK_CLAUSE = re.compile(r"(^|; )the right \w+ is \d+\w\w$")  # a move says it too


class CaseList(NamedTuple):
    """What the terminal and the comment both list under one title."""

    title: str
    heading: str  # such as `Fixed (2)`
    cases: list[Case]
    is_urgent: bool
    details: dict[str, str]  # the diffs and tracebacks to show, by their case's id


def suites_by_urgency(suites: list[SuiteResult]) -> list[SuiteResult]:
    """Those that gate come first. Then failures lead, and passes come last."""

    def rank(suite: SuiteResult) -> tuple[bool, bool, bool]:
        return not suite.gates, suite.verdict == "pass", suite.verdict != "fail"

    return sorted(suites, key=rank)


def is_accepted(case: Case, suite: SuiteResult) -> bool:
    return suite.is_waived or any(case.id in each.cases for each in suite.accepted)


def cases_by_title(suite: SuiteResult) -> dict[str, list[Case]]:
    """The cases worth listing under each title, the most urgent first."""

    def rank(case: Case) -> tuple[bool, int]:
        return is_accepted(case, suite), _PRIORITY_RANKS.get(case.priority, 0)

    found: dict[str, list[Case]] = {title: [] for title in TITLES}
    losers = _noisy_losers(suite)
    for case in suite.cases:
        if case.change == "flaky" and case.id in losers:
            found["Lost most"].append(case)
        elif title := _title(case, suite):
            found[title].append(case)
    return {title: sorted(cases, key=rank) for title, cases in found.items() if cases}


def case_lists(suite: SuiteResult) -> Iterator[CaseList]:
    by_title = cases_by_title(suite)
    failing_worse = sum(case.head.failed for case in by_title.get("Scored worse", []))
    for title, cases in by_title.items():
        size = f"{len(cases):,}"
        if title == "Still failing" and failing_worse:  # a case is listed only once
            size += f", and {failing_worse:,} more under Scored worse"
        is_urgent = title in _URGENT_TITLES
        details = _new_details(cases, suite) if is_urgent else {}
        yield CaseList(title, f"{title} ({size})", cases, is_urgent, details)


def _noisy_losers(suite: SuiteResult) -> list[str]:
    """Where flaky cases fail the gate together, a few are shown as regressions are."""
    if suite.verdict != "fail" or suite.base is None or suite.repeats is None:
        return []
    decisions = decide(suite.gate, [suite])  # a group's member may have no rule
    return worst_losers(decisions[0]) if decisions else []


def _title(case: Case, suite: SuiteResult) -> str | None:
    if case.base is None:
        return _TITLES_ALONE.get(case.head.status)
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


def _new_details(cases: list[Case], suite: SuiteResult) -> dict[str, str]:
    """Those that repeat no earlier case's.

    One failed import, `setup` or searcher gives every case the same traceback.
    """
    firsts: dict[str | None, tuple[str, str]] = {}
    for case in cases:
        # One target's output may differ from case to case, for one reason.
        cause = case.head.reason if suite.traits.shares_one_target else case.head.detail
        if case.head.detail:
            firsts.setdefault(cause, (case.id, case.head.detail))
    return dict(list(firsts.values())[:_MOST_DETAILS])


def expected(case: Case, most: int = 3) -> list[str]:
    labels = case.expected or []
    return labels if len(labels) <= most else [*labels[:most], "…"]


def answer(outcome: Outcome | None) -> str:
    """The first file found, or the start of the value returned."""
    if outcome is None:
        return ""
    if outcome.ranking:
        return outcome.ranking[0]
    return shorten(outcome.output or "")


def why(case: Case, suite: SuiteResult) -> str:
    base, head = case.base, case.head
    if base and case.change == "flaky":
        return _why_flaky(case, base, suite)
    if base and case.change == "fixed":
        return f"before: {base.reason}"
    if base and case.change == "unknown":
        return _why_unknown(case, base)

    clauses = []
    reason = head.reason or ""
    if move := _rank_move(case):
        clauses.append(move)
        reason = _RANK_CLAUSE.sub("", reason) if head.hits else reason
    if last := case.last_passed:
        clauses.append(f"last passed at `{last.commit[:7]}` on {last.date}")
    if base and case.change == "unchanged":
        for metric in _telling_moves(case, suite):
            before = _spread([base], metric.name)
            now = _spread([head], metric.name)
            clauses.append(f"`{metric.name}` went from {before} to {now}")
    if head.runs:
        clauses.append(f"passed {head.passes} of {head.runs} runs")
    return "; ".join(filter(None, [*clauses, reason]))


def _telling_moves(case: Case, suite: SuiteResult) -> list[Metric]:
    """Less those of a cost, which differs a little on every call."""
    main = main_metrics(suite.gate)
    by_case = [rule.metric for rule in rules_of(suite.gate) if rule.by_case]
    return [each for each in moved_metrics(case, suite.gate) if each in main + by_case]


def _why_unknown(case: Case, base: Outcome) -> str:
    head = case.head
    if head.reason and head.reason == base.reason:
        return f"both sides: {head.reason}"
    clauses = [
        f"base: {base.reason or base.status}",
        f"head: {head.reason or head.status}",
    ]
    if case.reruns:
        clauses.append("the reruns could not confirm it")
    return "; ".join(clauses)


def _why_flaky(case: Case, base: Outcome, suite: SuiteResult) -> str:
    base_runs, head_runs = [base], [case.head]
    for later_runs in (case.reruns, case.repeats):
        if later_runs:
            base_runs += later_runs.base
            head_runs += later_runs.head

    clauses = []
    if first_run_gain(case, PASS_RATE):
        before, now = _passes(base_runs), _passes(head_runs)
        clauses.append(f"passed {before} runs at the base, and {now} now")
        if case.head.reason:
            clauses.append(case.head.reason)
    else:
        for metric in moved_metrics(case, suite.gate):
            name = metric.name
            before, now = _spread(base_runs, name), _spread(head_runs, name)
            clauses.append(f"`{name}` was {before} at the base, and is {now} now")
    return "; ".join(clauses)


def _passes(runs: list[Outcome]) -> str:
    passed = sum(run.passed for run in runs)
    return f"{passed} of {len(runs)}"


def _spread(runs: list[Outcome], metric: str) -> str:
    return figures.spread(scores_on(runs, metric)) or "none"


def _rank_move(case: Case) -> str | None:
    """Such as `rank 5 → 6`. Where the first hit stays, all are named."""
    if case.base is None:
        return None
    before, now = case.base.hits, case.head.hits
    if before is None or now is None or before == now:
        return None
    if before[:1] != now[:1]:
        return f"rank {_ranks(before[:1])} → {_ranks(now[:1])}"
    return f"ranks {_ranks(before)} → {_ranks(now)}"


def _ranks(ranks: list[int]) -> str:
    return ", ".join(map(str, ranks)) or f"none in the top {DEPTH}"

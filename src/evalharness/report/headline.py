"""The first line of every report. Someone who reads nothing else must not be misled."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from evalharness.compare import gaps
from evalharness.compare.totals import base_did_not_run
from evalharness.findings import count, shorten
from evalharness.report.caveats import caveats, is_unanswered
from evalharness.report.wording import gating
from evalharness.results import Result, SuiteResult, Verdict

# A pass is shown as one only where the gate saw all that it should, and had a say.
Mood = Verdict | Literal["warning", "info"]

_MOST_NAMED = 3


def mood(result: Result) -> Mood:
    if result.verdict != "pass":
        return result.verdict
    if _why_nothing_was_compared(result) or caveats(result):
        return "warning"
    nothing_gates = result.command == "compare" and not gating(result)
    return "info" if nothing_gates or _without_floor(result) else "pass"


def headline(result: Result) -> str:
    parts = list(_trouble(result))
    if why := _why_nothing_was_compared(result):
        parts.append(f"nothing was compared, since {why}")
    elif (
        result.verdict == "pass" and result.command == "compare" and not gating(result)
    ):
        parts.append("nothing gates yet, since no suite is frozen at the base")
    if gating(result) and not result.base:
        parts += _scored(result)
    elif gating(result):
        parts += _compared(result, is_vacuous=bool(why))
    parts = parts or [result.summary or result.verdict]
    # Under any other icon, the sign has to stand beside the words.
    sign = "" if result.verdict in ("pass", "incomplete") else "⚠️ "
    parts += [
        sign + summary
        for summary in _first_few([each.summary for each in caveats(result)], "warning")
    ]
    if result.method.filters:
        parts.append("filtered")
    if shard := result.method.shard:
        parts.append(f"shard {shard.index}/{shard.count} only")
    return " · ".join(parts)


def moves(suites: list[SuiteResult], *changes: str) -> str:
    """Such as `2 regressed, 1 fixed`. A base that did not run had nothing to fix."""
    compared = (suite for suite in suites if not base_did_not_run(suite))
    tally = Counter[str | None](
        case.change for suite in compared for case in suite.cases
    )
    return ", ".join(
        f"{tally[change]:,} {change}" for change in changes if tally[change]
    )


def _why_nothing_was_compared(result: Result) -> str | None:
    if result.command != "compare" or result.verdict != "pass":
        return None
    if not result.suites:
        return "there is no suite"
    base, head = result.base, result.head
    if base and head and base.commit == head.commit and not head.dirty:
        return "the base is the head's own commit"
    return None


def _trouble(result: Result) -> Iterator[str]:
    """What went wrong outside any suite."""
    errors = [
        each
        for each in result.findings
        if each.severity == "error" and each.rule not in gaps.RULES
    ]
    if result.verdict == "integrity":
        yield f"frozen content was changed ({count(len(errors), 'error')})"
    if result.verdict == "incomplete":
        yield "incomplete"
        yield from (shorten(error.message, 120) for error in errors[:1])


def _scored(result: Result) -> Iterator[str]:
    statuses = Counter(
        case.head.status for suite in result.suites for case in suite.cases
    )
    yield f"{statuses['pass']:,} of {statuses.total():,} passed"
    yield from _not_passing(result)
    if result.verdict != "pass" or result.method.shard:
        return
    if unbounded := _without_floor(result):
        names = shorten(", ".join(f"`{suite.name}`" for suite in unbounded), 200)
        yield f"only scored, since no floor is set for {names}"
    elif statuses["fail"]:
        yield "within the gate"


def _without_floor(result: Result) -> list[SuiteResult]:
    """In a `run`, the suites that pass although cases fail, and that no score would fail."""
    unbounded = (
        suite
        for suite in result.suites
        if not (suite.base or suite.gate.min or suite.gate.max)
    )
    return [
        suite
        for suite in unbounded
        if any(case.head.status == "fail" for case in suite.cases)
    ]


def _compared(result: Result, *, is_vacuous: bool) -> Iterator[str]:
    suites = gating(result)
    has_passed = all(suite.verdict == "pass" for suite in suites)
    if not has_passed:
        yield from _not_passing(result)
    elif not is_vacuous and result.verdict != "incomplete":
        yield _passed(suites)
    reasons = dict.fromkeys(
        acceptance.reason for suite in suites for acceptance in suite.accepted
    )
    if reasons:
        extent = "accepted" if has_passed else "only part accepted"
        yield f"{extent}: {shorten('; '.join(reasons), 200)}"
    elif (
        result.verdict == "pass"
        and moves(suites, "regressed")
        and not result.method.shard
    ):
        yield "within the gate"


def _passed(suites: list[SuiteResult]) -> str:
    if moves(suites, "regressed"):
        return moves(suites, "regressed", "fixed", "flaky")
    cases = [case for suite in suites for case in suite.cases]
    unseen = sum(
        is_unanswered(case) or (case.change == "unknown" and case.head.status != "pass")
        for case in cases
    )
    if unseen == len(cases):
        return "nothing was measured"
    size = count(len(cases), "case")
    if unseen:
        size = f"{len(cases) - unseen:,} of {size}"
    return ", ".join(
        filter(None, (f"no regression in {size}", moves(suites, "fixed", "flaky")))
    )


def _not_passing(result: Result) -> list[str]:
    suites = [suite for suite in gating(result) if suite.verdict != "pass"]
    suites.sort(key=lambda suite: suite.verdict != "fail")
    return _first_few([_why_not_passing(suite) for suite in suites], "suite")


def _why_not_passing(suite: SuiteResult) -> str:
    name = f"`{shorten(suite.name, 60)}`"
    reason = shorten(suite.reasons[0] if suite.reasons else suite.verdict, 200)
    regressed = sum(case.change == "regressed" for case in suite.cases)
    if suite.verdict != "fail" or not regressed:
        return f"{name}: {reason}"
    tally = f"{moves([suite], 'regressed', 'fixed')} in {name}"
    says_the_same = re.fullmatch(r"[\d,]+ cases? regressed", reason)
    return tally if says_the_same else f"{tally}: {reason}"


def _first_few(items: list[str], noun: str) -> list[str]:
    if len(items) <= _MOST_NAMED:
        return items
    return [*items[:_MOST_NAMED], count(len(items) - _MOST_NAMED, f"more {noun}")]

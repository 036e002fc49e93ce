"""A report's first line. Someone who reads nothing else must not be misled."""

import re
from collections.abc import Iterator
from typing import Literal

from evalharness.findings import count, distinct, shorten
from evalharness.gate import unmeasured
from evalharness.gate.approvals import DEEDS, to_approve
from evalharness.gate.totals import base_did_not_run
from evalharness.metrics import metric_in
from evalharness.report import wording
from evalharness.report.caveats import caveats, is_unseen
from evalharness.report.custom_scores import setbacks
from evalharness.report.figures import difference_in, value
from evalharness.report.wording import gating, named
from evalharness.results import Approval, Change, Result, SuiteResult, Verdict

# A pass is shown as one only where the gate saw all that it should, and could fail.
Signal = Verdict | Literal["warning", "info"]

_NOTHING_FAILED = ("pass", "approval")
_MOST_NAMED = 3
_CLEAR_GAIN_P = 0.01
_ONLY_A_COUNT = re.compile(r"[\d,]+ cases? regressed")


def mood(result: Result) -> Signal:
    if result.verdict != "pass":
        return result.verdict
    if _why_nothing_was_compared(result) or caveats(result) or result.method.partial:
        return "warning"
    if any(suite.sealed and suite.sealed.unmeasured for suite in result.suites):
        return "warning"  # a gain may be a tuned one
    if _nothing_gates(result) or _without_floor(result):
        return "info"
    # Drops, floors and flaky cases are judged only once the shards are merged.
    return "info" if result.method.shard else "pass"


def headline(result: Result) -> str:
    gains, other_sealed = _sealed_words(result)
    parts = _first_few(gains, "suite")
    parts += _errors_outside_suites(result)
    parts += _outcome_of_suites(result)
    parts += _first_few(other_sealed, "suite")
    if result.skipped:
        parts.append(_skipped(result.skipped))
    if not parts:
        parts.append(result.summary or result.verdict)
    if result.approval:
        place = 0 if result.verdict == "approval" else len(parts)
        parts.insert(place, _approval(result, result.approval))
    return " · ".join([*parts, *_worth_knowing(result), *_how_it_ran(result)])


def _sealed_words(result: Result) -> tuple[list[str], list[str]]:
    """The confirmed gains, which are the best to be said of a change, and the rest."""
    gains, others = [], []
    for suite in result.suites:
        sealed = suite.sealed
        if not sealed or sealed.locked:
            continue
        cases = f"{count(sealed.cases, 'sealed case')} of {named(suite.name)}"
        is_the_reason = suite.reasons and "sealed case" in suite.reasons[0]
        is_gain = sealed.change == "better" and not sealed.overfit
        if is_gain and result.verdict == "pass":
            gains.append(f"a real gain, confirmed by {cases}")
        elif not is_the_reason:
            others.append(f"{cases}: {wording.SEALED_WORDS[sealed.change]}")
    return gains, others


def _approval(result: Result, approval: Approval) -> str:
    rules = {finding.rule for finding in to_approve(result)}
    deeds = "the change " + " and ".join(DEEDS[rule] for rule in DEEDS if rule in rules)
    if approval.state == "needed":
        return f"needs approval, since {deeds}"
    if approval.state == "not-asked":
        return deeds
    by = f"by `{approval.by}`" if approval.by else "with `--approved`"
    return f"approved {by}: {deeds}"


def _worth_knowing(result: Result) -> Iterator[str]:
    revised = [
        wording.revision_summary(suite, suite.revision)
        for suite in result.suites
        if suite.revision
    ]
    revised += [each.message for each in result.findings if each.rule == "sealed-added"]
    yield from _first_few(revised, "revision")
    # Under any other icon, the sign has to stand beside the words.
    sign = "" if result.verdict in ("pass", "incomplete") else "⚠️ "
    summaries = [caveat.summary for caveat in caveats(result)]
    for summary in _first_few(summaries, "warning"):
        yield sign + summary
    moves = [move for suite in gating(result) for move in setbacks(suite)]
    yield from _first_few(distinct(moves), "metric")


def _how_it_ran(result: Result) -> Iterator[str]:
    method = result.method
    if method.partial:
        yield "partial, not the whole gate"
    elif method.filters:
        yield "filtered"
    settings = [f"{key}={value}" for key, value in (method.overrides or {}).items()]
    yield from _first_few([f"`--set {shorten(each)}`" for each in settings], "setting")
    if method.at:
        yield f"at {named(method.at)}"
    if method.shard:
        yield f"shard {method.shard.index}/{method.shard.count} only"
        if result.verdict == "pass":
            yield "the gate is decided when the shards are merged"


def _errors_outside_suites(result: Result) -> Iterator[str]:
    errors = [
        finding
        for finding in result.findings
        if finding.severity == "error" and finding.rule not in unmeasured.RULES
    ]
    if result.verdict == "integrity":
        yield f"frozen content was changed ({count(errors, 'error')})"
    if result.verdict == "incomplete":
        yield "incomplete"
        if errors:
            yield shorten(errors[0].message, 120)


def _outcome_of_suites(result: Result) -> Iterator[str]:
    if why := _why_nothing_was_compared(result):
        yield f"nothing was compared, since {why}"
    elif _nothing_gates(result) and not result.skipped:
        which = "none of these suites" if result.method.partial else "no suite"
        yield f"nothing gates yet, since {which} is frozen at the base"
    elif gating(result) and result.base:
        yield from _compared(result)
    elif gating(result):
        yield from _scored(result)


def _why_nothing_was_compared(result: Result) -> str | None:
    if result.command != "compare" or result.verdict != "pass" or result.skipped:
        return None
    if not result.suites:
        return "there is no suite"
    base, head = result.base, result.head
    if base and head and base.commit == head.commit and not head.dirty:
        return "the base is the head's own commit"
    return None


def _nothing_gates(result: Result) -> bool:
    has_passed = result.command == "compare" and result.verdict == "pass"
    return has_passed and not gating(result)


def _skipped(names: list[str]) -> str:
    listed = ", ".join(_first_few([named(name) for name in names], "suite"))
    whose = "its" if len(names) == 1 else "their"
    return f"skipped {listed}, since the change touches none of {whose} `paths`"


def _scored(result: Result) -> Iterator[str]:
    statuses = [case.head.status for suite in result.suites for case in suite.cases]
    yield f"{statuses.count('pass'):,} of {len(statuses):,} passed"
    yield from _not_passing(result)
    yield from _group_scores(result)
    if result.verdict != "pass" or result.method.shard:
        return
    if unbounded := _without_floor(result):
        names = shorten(", ".join(f"`{suite.name}`" for suite in unbounded), 200)
        yield f"only scored, since no floor is set for {names}"
    elif "fail" in statuses:
        yield "within the gate"


def _without_floor(result: Result) -> list[SuiteResult]:
    """In a `run`, the suites with failing cases that no score would have failed."""
    suites = []
    for suite in result.suites:
        gate = suite.gate
        can_fail = suite.base or gate.min or gate.max or gate.defers_to_group
        if not can_fail and any(case.head.failed for case in suite.cases):
            suites.append(suite)
    return suites


def _compared(result: Result) -> Iterator[str]:
    suites = gating(result)
    all_pass = all(suite.verdict == "pass" for suite in suites)
    all_pass = all_pass and not wording.failing_groups(result)
    if not all_pass:
        yield from _not_passing(result)
    elif result.verdict != "incomplete":
        yield from _group_scores(result)
        gains = filter(None, map(_noisy_gain, suites))
        yield from _first_few(list(gains), "suite")
        yield _passed(suites)

    accepted = [each.reason for suite in suites for each in suite.accepted]
    is_final_pass = result.verdict in _NOTHING_FAILED and not result.method.shard
    if accepted:
        extent = "accepted" if all_pass else "only part accepted"
        yield f"{extent}: {shorten('; '.join(dict.fromkeys(accepted)), 200)}"
    elif is_final_pass and _tally(suites, "regressed"):
        yield "within the gate"


def _noisy_gain(suite: SuiteResult) -> str | None:
    """Cases that went from sometimes right to always count only as flaky."""
    metric = metric_in(suite.gate, suite.gate.metric)
    difference = difference_in(suite, metric.name)
    if not suite.base or not difference or not _tally([suite], "flaky"):
        return None
    if difference.change * metric.direction <= 0 or difference.p >= _CLEAR_GAIN_P:
        return None
    before = value(metric.name, suite.base.metrics)
    now = value(metric.name, suite.head.metrics)
    return f"{metric.label} of {named(suite.name)} went from {before} to {now}"


def _passed(suites: list[SuiteResult]) -> str:
    cases = [case for suite in suites for case in suite.cases]
    unseen = sum(is_unseen(case) for case in cases)
    if unseen == len(cases):
        return "nothing was measured"
    parts = _tally(suites, "regressed", "fixed", "flaky")
    if not _tally(suites, "regressed"):
        size = count(cases, "case")
        if unseen:
            size = f"{len(cases) - unseen:,} of {size}"
        parts.insert(0, f"no regression in {size}")
    # Or "no regression" would read as "all pass", and a sudden crowd of old failures,
    # as from an outage that the code hides, would go unnoticed.
    failing = [case for case in cases if case.head.failed]
    old = [case for case in failing if case.base and case.base.failed]
    if still_failing := sum(not is_unseen(case) for case in old):
        parts.append(f"{still_failing:,} still failing")
    return ", ".join(parts)


def _tally(suites: list[SuiteResult], *wanted: Change) -> list[str]:
    """Such as `2 regressed`. A base that did not run had nothing to fix."""
    compared = [suite for suite in suites if not base_did_not_run(suite)]
    changes = [case.change for suite in compared for case in suite.cases]
    return [f"{changes.count(each):,} {each}" for each in wanted if each in changes]


def _not_passing(result: Result) -> list[str]:
    failed = [suite for suite in gating(result) if suite.verdict == "fail"]
    incomplete = [suite for suite in gating(result) if suite.verdict == "incomplete"]
    reasons = [_why_not_passing(suite) for suite in (*failed, *incomplete)]
    for group in wording.failing_groups(result):
        # An incomplete member has said why already.
        if group.verdict == "fail" or not incomplete:
            why = shorten("; ".join(group.reasons), 200)
            reasons.insert(0, f"the group {named(group.name)}: {why}")
    return _first_few(reasons, "suite")


def _group_scores(result: Result) -> list[str]:
    passing = [each for each in result.groups or () if each.verdict == "pass"]
    scores = [f"{named(each.name)} {wording.group_score(each)}" for each in passing]
    return [] if result.method.shard else _first_few(scores, "group")


def _why_not_passing(suite: SuiteResult) -> str:
    name = named(suite.name)
    reason = shorten(suite.reasons[0], 200) if suite.reasons else suite.verdict
    if suite.verdict != "fail" or not _tally([suite], "regressed"):
        return f"{name}: {reason}"
    moves = f"{', '.join(_tally([suite], 'regressed', 'fixed'))} in {name}"
    if _ONLY_A_COUNT.fullmatch(reason):
        return moves
    return f"{moves}: {reason}"


def _first_few(items: list[str], noun: str) -> list[str]:
    if len(items) <= _MOST_NAMED:
        return items
    rest = count(len(items) - _MOST_NAMED, f"more {noun}")
    return [*items[:_MOST_NAMED], rest]

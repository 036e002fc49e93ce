"""What keeps a suite from having been measured, each with its cause and its remedy."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from evalharness.findings import Finding, Severity, count, shorten
from evalharness.gate.changes import (
    classify,
    has_full_marks,
    lost_ground,
    was_compared,
)
from evalharness.gate.rules import accepted_ids, watched_cases
from evalharness.gate.trends import Trend
from evalharness.results import JUDGE_AWAY, OUTAGE, Case, Outcome, SuiteResult
from evalharness.terms import Gate

# The rules of the findings that the gate makes. A merge of shards makes them anew.
RULES = {
    "checkout-differs",
    "not-run",
    "nothing-measured",
    "unavailable",
    "unconfirmed",
    "undecided",
    "ungraded",
    "unstable-run",
}

_SMALLEST_SUITE = 3  # fewer cases that all raise may well be hard ones
_MANY_CASES = 10
_ENOUGH_ROUNDS = 10
_RUN_AGAIN = "Run it again once the code under test gets its answers."


class _Fault(NamedTuple):
    """Outcomes that ended alike."""

    cases: str  # their number, in words
    why: str
    hint: str | None


def of_one_side(suite: SuiteResult, is_whole: bool) -> list[Finding]:
    """For `run`."""
    gate = suite.gate
    outcomes = [case.head for case in suite.cases]
    severity: Severity = "warning" if gate.unavailable == "warn" else "error"
    findings = list(_unavailable(outcomes, severity))
    for fault in _faults(filter(_failed_to_start, outcomes)):
        message = f"{fault.cases} could not be run: {fault.why}"
        findings.append(Finding("not-run", "error", message, hint=fault.hint))
    unexcused = [each for each in outcomes if not _may_go_ungraded(each, gate)]
    findings += _ungraded(unexcused, "Run it again.")

    # In a benchmark, missing every case is a score. Answering none is not.
    if is_whole and not findings and not suite.traits.cases_must_pass:
        findings += _no_answer_at_all(suite)
    return findings


def of_comparison(suite: SuiteResult, is_whole: bool) -> list[Finding]:
    findings = list(suite.doubts or ())
    findings += _uncompared_cases(suite)
    findings += _unsettled_cases(suite)
    findings += _broken_head(suite)
    if is_whole and suite.gate.unavailable != "warn":
        findings += _nothing_measured(suite)
    return findings


def too_few_repeats(trend: Trend, suite: SuiteResult) -> Finding:
    if suite.repeats and suite.repeats.stopped_by:
        hint = suite.repeats.stopped_by.hint or _RUN_AGAIN
    else:
        hint = f"Set {_in_gate(suite, f'rounds = {_ENOUGH_ROUNDS}')}."
    message = f"the flaky cases may have got worse, but {_why_no_more(trend, suite)}"
    return Finding("undecided", "error", message, hint=hint)


def repeats_cut_short(trend: Trend, suite: SuiteResult) -> str:
    loss = f"The flaky cases show a small loss (z = {trend.z:.1f})"
    return f"{loss}, and {_why_no_more(trend, suite)}."


def accept_command(suite: SuiteResult) -> str:
    return f'`evalharness accept {shlex.quote(suite.name)} --reason "…"`'


def _why_no_more(trend: Trend, suite: SuiteResult) -> str:
    cause = f"`gate.rounds` is {suite.gate.rounds}"
    if suite.repeats and suite.repeats.stopped_by:
        cause = _why(suite.repeats.stopped_by)
    runs = count(len(trend.rounds), "run")
    return f"the test was cut short after {runs}: {cause}"


def _no_answer_at_all(suite: SuiteResult) -> Iterator[Finding]:
    outcomes = [case.head for case in suite.cases]
    if not any(outcome.is_answer for outcome in outcomes):
        first = outcomes[0]
        target = "the searcher" if suite.traits.shares_one_target else "the code"
        message = f"{target} failed on every {suite.traits.noun}: {_why(first)}"
        yield Finding("nothing-measured", "error", message, hint=first.hint)


def _uncompared_cases(suite: SuiteResult) -> Iterator[Finding]:
    """Those whose first run may hide a regression."""
    blockers: list[Outcome] = []
    let_through: list[Outcome] = []
    for case in suite.cases:
        assert case.base is not None
        if not _may_hide_a_regression(case, suite.gate):
            continue
        if _failed_to_start(case.head):  # `_broken_head` tells of these
            continue
        lacks_on_both = case.base.cause == case.head.cause == "unavailable"
        if lacks_on_both and suite.gate.unavailable == "warn":
            let_through.append(case.head)
        else:
            blockers.append(_blocker(case, suite))

    accept = accept_command(suite)
    yield from _unavailable(blockers, "error")
    yield from _ungraded(
        blockers, f"Run it again. If the judge cannot grade them, run {accept}."
    )
    for fault in _faults(filter(_failed_to_start, blockers)):
        message = (
            f"{fault.cases} may have regressed, but could not be run at the base: "
            f"{fault.why}"
        )
        repair = f"If this change repairs that, run {accept}."
        yield Finding("not-run", "error", message, hint=_joined(fault.hint, repair))
    yield from _unavailable(let_through, "warning")


def _may_hide_a_regression(case: Case, gate: Gate) -> bool:
    return not was_compared(case) and not _is_excused(case, gate)


def _blocker(case: Case, suite: SuiteResult) -> Outcome:
    """The outcome that keeps the case from being compared."""
    base, head = case.base, case.head
    assert base is not None
    if head.error == base.error == OUTAGE:  # a service may choke on one input for good
        lenient = f"If they never get an answer, set {_lenient_setting(suite)}."
        return replace(head, hint=_joined(head.hint, lenient))
    if head.status in ("error", "ungraded"):
        return head
    if base.cause == "unavailable" and head.status == "fail":
        # What the base lacks may be beyond the author's reach, and this is not.
        reason = (
            f"at the base, {_why(base, 110)}; the head fails too: {_why(head, 110)}"
        )
        return replace(base, reason=reason)
    return base


def _is_excused(case: Case, gate: Gate) -> bool:
    """Whether it does not matter that the case could not be compared."""
    assert case.base is not None
    if case.base.cause == "unavailable":
        return has_full_marks(case.head, gate)
    if _lacks_gated_score(case.base, gate) and not _may_go_ungraded(case.base, gate):
        return False
    return case.head.status == "pass" or _may_go_ungraded(case.head, gate)


def _lacks_gated_score(base: Outcome, gate: Gate) -> bool:
    """Whether a head that passes may yet have scored worse than this base."""
    if base.status != "ungraded":
        return False
    return any(base.score(name) is None for name in gate.metrics)


def _may_go_ungraded(outcome: Outcome, gate: Gate) -> bool:
    if outcome.status != "ungraded" or gate.ungraded != "warn":
        return False
    # Version 1.0 did not save why a case was ungraded.
    return outcome.error in JUDGE_AWAY or outcome.error is None


def _failed_to_start(outcome: Outcome) -> bool:
    return outcome.status == "error" and outcome.cause != "unavailable"


def _unavailable(outcomes: list[Outcome], severity: Severity) -> Iterator[Finding]:
    for fault in _faults(each for each in outcomes if each.cause == "unavailable"):
        message = f"{fault.cases} got no answer: {fault.why}"
        yield Finding("unavailable", severity, message, hint=fault.hint)


def _ungraded(outcomes: list[Outcome], usual_hint: str) -> Iterator[Finding]:
    for fault in _faults(each for each in outcomes if each.status == "ungraded"):
        message = f"{fault.cases} could not be graded: {fault.why}"
        yield Finding("ungraded", "error", message, hint=fault.hint or usual_hint)


def _unsettled_cases(suite: SuiteResult) -> Iterator[Finding]:
    """Those that moved, and whose reruns could not tell whether by chance."""
    gate = suite.gate
    has_bounds = bool(gate.min or gate.max)
    accepted = accepted_ids(suite)
    cases = suite.cases if has_bounds else watched_cases(suite)
    rerun = [case for case in cases if case.reruns and case.id not in accepted]
    losers = [case for case in rerun if lost_ground(case, gate)]

    # A gain matters only where there is a loss that it may pay for.
    gains_may_pay = gate.by == "metric" or has_bounds
    has_debt = any(classify(case, gate) != "flaky" for case in losers)
    counted = rerun if gains_may_pay and has_debt else losers

    stops = [case.reruns.stopped_by for case in counted if case.reruns]
    for fault in _faults(stop for stop in stops if stop):
        message = (
            f"{fault.cases} moved, and could not be rerun to confirm it: {fault.why}"
        )
        yield Finding("unconfirmed", "error", message, hint=fault.hint or _RUN_AGAIN)


def _broken_head(suite: SuiteResult) -> Iterator[Finding]:
    """No allowance in a gate covers code that does not start."""
    covered = accepted_ids(suite)
    if suite.gate.by == "case":  # these fail the gate
        covered |= {case.id for case in watched_cases(suite)}
    broken = []
    for case in suite.cases:
        if not _failed_to_start(case.head):
            continue
        is_regression = classify(case, suite.gate) == "regressed"
        is_uncovered = is_regression and case.id not in covered
        if is_uncovered or _may_hide_a_regression(case, suite.gate):
            broken.append(case)

    # An error is the change's own unless the base has it in each of its cases.
    new_reasons = {case.head.reason for case in broken if not _base_fails_alike(case)}
    new = [case.head for case in broken if case.head.reason in new_reasons]
    old = [case.head for case in broken if case.head.reason not in new_reasons]
    for fault in _faults(new):
        message = f"the head could not run {fault.cases}: {fault.why}"
        hint = fault.hint or "Repair it. The base does not have this error."
        yield Finding("not-run", "error", message, hint=hint)
    for fault in _faults(old):
        message = f"{fault.cases} could not be run on either side: {fault.why}"
        hint = fault.hint or "Repair it. The base has the same error."
        yield Finding("not-run", "error", message, hint=hint)


def _base_fails_alike(case: Case) -> bool:
    assert case.base is not None
    return _failed_to_start(case.base) and case.base.reason == case.head.reason


def _nothing_measured(suite: SuiteResult) -> Iterator[Finding]:
    """One error that stops most cases on both sides is a fault of the surroundings."""
    stopped = [case.head for case in suite.cases if _ends_alike(case)]
    if not stopped:
        return
    [(error, number)] = Counter(outcome.error for outcome in stopped).most_common(1)
    size = len(suite.cases)
    is_all = number == size and size >= _SMALLEST_SUITE
    is_most = number > size / 2 and number >= _MANY_CASES
    if not is_all and not is_most:
        return
    first = next(outcome for outcome in stopped if outcome.error == error)
    share = f"{number:,} of {count(size, 'case')}"
    message = f"{share} gave no answer on either side: {_why(first)}"
    remedy = "Give the code what it lacks, or repair it."
    if first.cause == "timeout":
        remedy = "Raise `timeout` in evalharness.toml."
    lenient = f"To let such runs pass, set {_lenient_setting(suite)}."
    hint = _joined(first.hint or remedy, lenient)
    yield Finding("nothing-measured", "error", message, hint=hint)


def _ends_alike(case: Case) -> bool:
    base, head = case.base, case.head
    assert base is not None
    if head.cause not in ("raised", "crashed", "timeout"):
        return False
    return base.cause == head.cause and base.error == head.error


def _faults(outcomes: Iterable[Outcome]) -> Iterator[_Fault]:
    """The commonest come first."""
    groups: dict[tuple[str | None, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        # A service words each refusal anew, but two failed imports are two faults.
        reason = outcome.reason if _failed_to_start(outcome) else None
        groups[outcome.error, outcome.hint, reason].append(outcome)
    for group in sorted(groups.values(), key=len, reverse=True):
        first = group[0]
        yield _Fault(count(len(group), "case"), _why(first), first.hint)


def _why(outcome: Outcome, length: int = 250) -> str:
    return shorten(outcome.reason or outcome.status, length)


def _joined(*sentences: str | None) -> str:
    return " ".join(sentence for sentence in sentences if sentence)


def _lenient_setting(suite: SuiteResult) -> str:
    setting = _in_gate(suite, 'unavailable = "warn"')
    return f"{setting}, in a change that touches nothing else"


def _in_gate(suite: SuiteResult, setting: str) -> str:
    return f"`gate.{setting}` under `[suites.{suite.name}]` in evalharness.toml"

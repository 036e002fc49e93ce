"""What keeps a suite from having been measured, each with its cause and its remedy."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from evalharness.compare.changes import (
    classify,
    has_full_marks,
    is_unsettled,
    lost_ground,
)
from evalharness.compare.limits import Limit, accepted_ids, watched_cases
from evalharness.findings import Finding, Severity, count, shorten
from evalharness.results import JUDGE_AWAY, Case, Gate, Outcome, SuiteResult

UNDECIDED = "undecided"
# The rules of the findings that the gate makes. A merge of shards makes them anew.
RULES = {
    "checkout-differs",
    "not-run",
    "nothing-measured",
    "unavailable",
    "unconfirmed",
    UNDECIDED,
    "ungraded",
    "unstable-run",
}

_SMALLEST_SUITE = 3  # fewer cases that all raise may well be hard ones
_MANY_CASES = 10
_ENOUGH_ROUNDS = 10


def of_one_side(suite: SuiteResult, is_whole: bool) -> list[Finding]:
    """For `run`."""
    outcomes = [case.head for case in suite.cases]
    is_lenient = suite.gate.unavailable == "warn"
    lacking = [outcome for outcome in outcomes if outcome.cause == "unavailable"]
    findings = list(_unavailable(lacking, "warning" if is_lenient else "error"))
    broken = [
        each
        for each in outcomes
        if each.status == "error" and each.cause != "unavailable"
    ]
    for first, cases in _grouped(broken):
        findings.append(
            Finding(
                "not-run",
                "error",
                f"{cases} could not be run: {_why(first)}",
                hint=first.hint,
            )
        )
    ungraded = [
        each
        for each in outcomes
        if each.status == "ungraded" and not _may_go_ungraded(each, suite.gate)
    ]
    findings += _ungraded(ungraded, suite)
    # Missing every query is a score. Answering none is not.
    is_silent = suite.kind == "retrieval" and not any(
        outcome.is_answer for outcome in outcomes
    )
    if is_whole and is_silent and not findings:
        message = f"the searcher failed on every query: {_why(outcomes[0])}"
        findings.append(
            Finding("nothing-measured", "error", message, hint=outcomes[0].hint)
        )
    return findings


def of_comparison(suite: SuiteResult, is_whole: bool) -> list[Finding]:
    findings = list(suite.doubts or ())
    findings += _unknown_cases(suite)
    findings += _unsettled_cases(suite)
    findings += _broken_head(suite)
    if is_whole and suite.gate.unavailable != "warn":
        findings += _nothing_measured(suite)
    return findings


def too_few_repeats(limit: Limit, suite: SuiteResult) -> Finding:
    stopped_by = suite.repeats and suite.repeats.stopped_by
    hint = _set_in_gate(suite, f"rounds = {_ENOUGH_ROUNDS}")
    if stopped_by:
        hint = (
            stopped_by.hint or "Run it again once the code under test gets its answers."
        )
    message = (
        f"the flaky cases may have got worse, but {_why_no_more_repeats(limit, suite)}"
    )
    return Finding(UNDECIDED, "error", message, hint=hint)


def repeats_cut_short(limit: Limit, suite: SuiteResult) -> str:
    return f"The flaky cases show a small loss (z = {limit.z:.1f}), and {_why_no_more_repeats(limit, suite)}."


def _why_no_more_repeats(limit: Limit, suite: SuiteResult) -> str:
    stopped_by = suite.repeats and suite.repeats.stopped_by
    cause = _why(stopped_by) if stopped_by else f"`gate.rounds` is {suite.gate.rounds}"
    return f"the repeats were cut short after {limit.repeats}: {cause}"


def _unknown_cases(suite: SuiteResult) -> Iterator[Finding]:
    """Those whose first run could not be compared."""
    gate = suite.gate
    blockers: list[Outcome] = []
    let_through: list[Outcome] = []
    for case in suite.cases:
        assert case.base is not None
        if (
            is_unsettled(case)
            or classify(case, gate) != "unknown"
            or _is_excused(case, gate)
        ):
            continue
        if (
            gate.unavailable == "warn"
            and case.base.cause == case.head.cause == "unavailable"
        ):
            let_through.append(case.head)
        else:
            blockers.append(
                case.head if case.head.status in ("error", "ungraded") else case.base
            )
    lacking = [each for each in blockers if each.cause == "unavailable"]
    yield from _unavailable(lacking, "error")
    yield from _ungraded(
        [each for each in blockers if each.status == "ungraded"], suite
    )
    broken = [
        each
        for each in blockers
        if each.status == "error" and each.cause != "unavailable"
    ]
    for first, cases in _grouped(broken):
        message = f"{cases} may have regressed, but could not be run: {_why(first)}"
        hint = f"Where only the base is broken, and this change repairs it, run {accept_command(suite)}."
        yield Finding(
            "not-run", "error", message, hint=" ".join(filter(None, (first.hint, hint)))
        )
    yield from _unavailable(let_through, "warning")


def _is_excused(case: Case, gate: Gate) -> bool:
    """Whether it does not matter that the case could not be compared."""
    assert case.base is not None
    if case.base.cause == "unavailable":
        return has_full_marks(case.head, gate)
    if case.head.status == "ungraded":
        return _may_go_ungraded(case.head, gate)
    return case.head.status == "pass"


def _may_go_ungraded(outcome: Outcome, gate: Gate) -> bool:
    # Version 1.0 did not save why a case was ungraded.
    return gate.ungraded == "warn" and outcome.error in (*JUDGE_AWAY, None)


def _unavailable(outcomes: list[Outcome], severity: Severity) -> Iterator[Finding]:
    for first, cases in _grouped(outcomes):
        yield Finding(
            "unavailable",
            severity,
            f"{cases} got no answer: {_why(first)}",
            hint=first.hint,
        )


def _ungraded(outcomes: list[Outcome], suite: SuiteResult) -> Iterator[Finding]:
    for first, cases in _grouped(outcomes):
        fallback = "Run it again."
        if suite.base:
            fallback = f"Run it again. If the judge cannot grade them, run {accept_command(suite)}."
        message = f"{cases} could not be graded: {_why(first)}"
        yield Finding("ungraded", "error", message, hint=first.hint or fallback)


def _unsettled_cases(suite: SuiteResult) -> Iterator[Finding]:
    """Those that moved, and whose reruns could not tell whether by chance."""
    gate, accepted = suite.gate, accepted_ids(suite)
    has_bounds = bool(gate.min or gate.max)
    counted = [
        case
        for case in (suite.cases if has_bounds else watched_cases(suite))
        if case.id not in accepted
    ]
    unsettled = [case for case in counted if is_unsettled(case)]
    may_pay = (gate.by == "metric" or has_bounds) and any(
        lost_ground(case, gate) and classify(case, gate) != "flaky" for case in counted
    )
    if not may_pay:
        unsettled = [case for case in unsettled if lost_ground(case, gate)]
    stops = [
        case.reruns.stopped_by
        for case in unsettled
        if case.reruns and case.reruns.stopped_by
    ]
    for first, cases in _grouped(stops):
        message = f"{cases} moved, and could not be rerun to confirm it: {_why(first)}"
        hint = first.hint or "Run it again once the code under test gets its answers."
        yield Finding("unconfirmed", "error", message, hint=hint)


def _broken_head(suite: SuiteResult) -> Iterator[Finding]:
    """No allowance in a gate covers code that does not start."""
    gate = suite.gate
    covered = accepted_ids(suite)
    if gate.by != "metric":  # these fail the gate
        covered |= {case.id for case in watched_cases(suite)}
    broken = [
        case.head
        for case in suite.cases
        if case.head.status == "error"
        and case.id not in covered
        and classify(case, gate) == "regressed"
    ]
    for first, cases in _grouped(broken):
        message = f"the head could not run {cases}: {_why(first)}"
        yield Finding(
            "not-run",
            "error",
            message,
            hint=first.hint or "Repair it. The base does run them.",
        )


def _nothing_measured(suite: SuiteResult) -> Iterator[Finding]:
    """One error that stops most cases on both sides is a fault of the surroundings."""
    stopped = [case.head for case in suite.cases if _ends_alike(case)]
    if not stopped:
        return
    [(error, number)] = Counter(outcome.error for outcome in stopped).most_common(1)
    size = len(suite.cases)
    is_whole_suite = number == size >= _SMALLEST_SUITE
    is_most_of_it = number > size / 2 and number >= _MANY_CASES
    if not (is_whole_suite or is_most_of_it):
        return
    first = next(outcome for outcome in stopped if outcome.error == error)
    message = f"{number:,} of {count(size, 'case')} gave no answer on either side: {_why(first)}"
    remedy = "Give the code what it lacks, or repair it."
    if first.cause == "timeout":
        remedy = "Raise `timeout` in evalharness.toml."
    lenient = _set_in_gate(suite, 'unavailable = "warn"')
    hint = (
        f"{first.hint or remedy} A target that is not written yet may raise NotImplementedError. "
        f"To let this pass, in a change that touches nothing else: {lenient}"
    )
    yield Finding("nothing-measured", "error", message, hint=hint)


def _ends_alike(case: Case) -> bool:
    assert case.base is not None
    if case.head.cause not in ("raised", "crashed", "timeout"):
        return False
    return (case.base.cause, case.base.error) == (case.head.cause, case.head.error)


def _grouped(outcomes: Iterable[Outcome]) -> Iterator[tuple[Outcome, str]]:
    """The first of each kind, and their number in words. The commonest come first."""
    groups: dict[tuple[str | None, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        # A service words each refusal anew, but two failed imports are two faults.
        is_own_fault = outcome.status == "error" and outcome.cause != "unavailable"
        groups[
            outcome.error, outcome.hint, outcome.reason if is_own_fault else None
        ].append(outcome)
    for group in sorted(groups.values(), key=len, reverse=True):
        yield group[0], count(len(group), "case")


def _why(outcome: Outcome) -> str:
    return shorten(outcome.reason or outcome.status, 250)


def accept_command(suite: SuiteResult) -> str:
    return f'`evalharness accept {shlex.quote(suite.name)} --reason "…"`'


def _set_in_gate(suite: SuiteResult, setting: str) -> str:
    return f"Set `gate.{setting}` under `[suites.{suite.name}]` in evalharness.toml."

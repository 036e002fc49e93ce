"""What keeps a suite from having been measured, each with its cause and its remedy."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from evalharness.findings import Finding, Severity, count, has_errors, shorten
from evalharness.gate.changes import (
    classify,
    has_full_marks,
    lost_ground,
    merit,
    was_compared,
)
from evalharness.gate.rules import accepted_ids, watched_cases
from evalharness.gate.trends import Trend
from evalharness.metrics import METRICS, custom_metrics
from evalharness.results import (
    EMPTY_ANSWER,
    JUDGE_AWAY,
    JUDGE_BUDGET,
    OUTAGE,
    Case,
    Outcome,
    SuiteResult,
    pass_env_hint,
)
from evalharness.terms import Gate

# The rules of the findings that the gate makes. A merge of shards makes them anew.
RULES = {
    "checkout-differs",
    "dependencies-shared",
    "home-shared",
    "leftover-files",
    "not-run",
    "sealed-unmeasured",
    "unavailable",
    "undecided",
    "ungraded",
    "unmeasured",
    "unstable-run",
}

_FEWEST = 3  # fewer cases that go wrong may well be hard ones
_ENOUGH_ROUNDS = 10
_HIDDEN_ERROR = "If the code hides an error, such as a refused key, let it through."
_IF_APPROVED = "which a maintainer must approve"
_RUN_AGAIN = "Run it again once the code under test gets its answers."


class _Fault(NamedTuple):
    """Outcomes that ended alike."""

    cases: str  # their number, in words
    why: str
    hint: str | None


def is_unanswered(outcome: Outcome) -> bool:
    """Whatever its error says. Code that is yet to be written is exempt."""
    if outcome.is_answer:
        return outcome.error == EMPTY_ANSWER
    return outcome.cause != "missing"


def are_too_many(unanswered: int, size: int, gate: Gate) -> bool:
    return unanswered >= min(_FEWEST, size) and unanswered / size > gate.max_unanswered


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
    # Tests with no floor fail by themselves.
    is_scored = gate.min or gate.max or not suite.traits.cases_must_pass
    if findings or not (is_whole and is_scored and outcomes):
        return findings
    # Where nothing is written yet, there is no score to give.
    if any(outcome.is_answer for outcome in outcomes):
        outcomes = list(filter(is_unanswered, outcomes))
    return list(_too_many_unanswered(outcomes, suite))


def of_comparison(suite: SuiteResult, is_whole: bool) -> list[Finding]:
    findings = list(suite.doubts or ())
    findings += _uncompared_cases(suite)
    findings += _unsettled_cases(suite)
    findings += _broken_head(suite)
    stopped_by = suite.repeats and suite.repeats.stopped_by
    if stopped_by and stopped_by.error == JUDGE_BUDGET:
        findings.append(too_few_repeats(suite))
    if is_whole and suite.cases and not has_errors(findings):
        findings += islice(_unmeasured(suite), 1)  # each may explain the next
    return findings


def too_few_repeats(suite: SuiteResult) -> Finding:
    if suite.repeats and suite.repeats.stopped_by:
        hint = suite.repeats.stopped_by.hint or _RUN_AGAIN
    else:
        hint = f"Set {_in_gate(suite, f'rounds = {_ENOUGH_ROUNDS}')}."
    message = f"the flaky cases may have got worse, but {_why_no_more(suite)}"
    return Finding("undecided", "error", message, hint=hint)


def repeats_cut_short(trend: Trend, suite: SuiteResult) -> str:
    loss = f"The flaky cases show a small loss (z = {trend.z:.1f})"
    return f"{loss}, and {_why_no_more(suite)}."


def accept_command(suite: SuiteResult) -> str:
    command = f'evalharness accept {shlex.quote(suite.name)} --reason "…"'
    return f"`{command}`, {_IF_APPROVED}"


def _why_no_more(suite: SuiteResult) -> str:
    repeats = suite.repeats
    cause = f"`gate.rounds` is {suite.gate.rounds}"
    if repeats and repeats.stopped_by:
        cause = _why(repeats.stopped_by)
    runs = count(1 + (repeats.rounds if repeats else 0), "run")
    return f"the test was cut short after {runs}: {cause}"


def _unmeasured(suite: SuiteResult) -> Iterator[Finding]:
    """Where cases that fail on both sides may do so for want of something."""
    if suite.gate.unavailable != "warn":
        yield from _lacks_withheld(suite)
        # Where the base passed, the head's silence was measured, as a loss.
        heads = [head for base, head in _pairs(suite) if base.status != "pass"]
        yield from _too_many_unanswered(list(filter(is_unanswered, heads)), suite)
    yield from _silent_base(suite)
    if suite.gate.unavailable != "warn":
        yield from _nothing_to_lose(suite)


def _pairs(suite: SuiteResult) -> list[tuple[Outcome, Outcome]]:
    return [(case.base, case.head) for case in suite.cases if case.base]


def _lacks_withheld(suite: SuiteResult) -> Iterator[Finding]:
    """One look-up may serve many cases, as where the code keeps its client."""
    pairs = _pairs(suite)
    names = [side.withheld for pair in pairs for side in pair if side.withheld]
    failing = sum(map(_fails_on_both, pairs))
    if names and failing:
        message = (
            f"{count(failing, 'case')} failed on both sides, "
            f"and the code looked up {names[0]}"
        )
        yield Finding("unavailable", "error", message, hint=pass_env_hint(names[0]))


def _fails_on_both(pair: tuple[Outcome, Outcome]) -> bool:
    return all(side.status == "fail" and side.cause != "missing" for side in pair)


def _too_many_unanswered(
    outcomes: list[Outcome], suite: SuiteResult
) -> Iterator[Finding]:
    size = len(suite.cases)
    if not are_too_many(len(outcomes), size, suite.gate):
        return
    fault = next(_faults(outcomes))
    message = f"{len(outcomes):,} of {count(size, 'case')} gave no answer: {fault.why}"
    remedy = "Give the code what it lacks, or repair it."
    if all(outcome.cause == "timeout" for outcome in outcomes):
        remedy = f"Raise `timeout` in evalharness.toml, {_IF_APPROVED}."
    elif all(outcome.error == EMPTY_ANSWER for outcome in outcomes):
        remedy = f"The answers were empty. {_HIDDEN_ERROR}"
    allowed = _allowing(len(outcomes) / size, suite)
    hint = f"{fault.hint or remedy} If that many are known to fail so, set {allowed}."
    yield Finding("unmeasured", "error", message, hint=hint)


def _silent_base(suite: SuiteResult) -> Iterator[Finding]:
    """A head with full marks has lost nothing, whatever the base would have said."""
    gate, size = suite.gate, len(suite.cases)
    silent = [(base, head) for base, head in _pairs(suite) if is_unanswered(base)]
    if not are_too_many(len(silent), size, gate):
        return
    doubtful = sum(
        not _end_alike(base, head) and not has_full_marks(head, gate)
        for base, head in silent
    )
    if gate.by == "metric":  # what the base left unanswered would pay for these
        losers = [case for case in suite.cases if lost_ground(case, gate)]
        doubtful += sum(classify(case, gate) != "flaky" for case in losers)
    if not doubtful:
        return
    fault = next(_faults(base for base, _ in silent))
    message = (
        f"{count(doubtful, 'case')} may have regressed, since the base gave no answer "
        f"in {len(silent):,} of {size:,}: {fault.why}"
    )
    hint = (
        "If the base lacks an untracked file, have git ignore it, and `borrow` it. "
        f"If this change repairs the base, run {accept_command(suite)}."
    )
    yield Finding("unmeasured", "error", message, hint=hint)


def _end_alike(base: Outcome, head: Outcome) -> bool:
    return (base.cause, base.error) == (head.cause, head.error)


def _nothing_to_lose(suite: SuiteResult) -> Iterator[Finding]:
    """Code that hides its errors gets every case wrong, and no change can fail."""
    pairs, gate = _pairs(suite), suite.gate
    # The suite may be what is wrong, and then a revision is the repair.
    if len(pairs) < _FEWEST or gate.max_unanswered == 1 or suite.revision:
        return
    # All of them, or a new rule could lift this.
    metrics = [*METRICS.values(), *custom_metrics(gate)]
    has_score = any(merit(base, each) > 0 for base, _ in pairs for each in metrics)
    if all(map(_fails_on_both, pairs)) and not has_score:
        message = f"no case passes on either side: {_why(pairs[0][1])}"
        hint = f"{_HIDDEN_ERROR} If all are known to fail, set {_allowing(1, suite)}."
        yield Finding("unmeasured", "error", message, hint=hint)


def _allowing(share: float, suite: SuiteResult) -> str:
    rounded_up = math.ceil(round(share * 20, 6)) / 20
    setting = _in_gate(suite, f"max_unanswered = {rounded_up:g}")
    return f"{setting}, {_IF_APPROVED}"


def _uncompared_cases(suite: SuiteResult) -> Iterator[Finding]:
    """Those whose first run may hide a regression."""
    blockers: list[Outcome] = []
    let_through: list[Outcome] = []
    for case in suite.cases:
        assert case.base is not None
        if not _may_hide_a_regression(case, suite.gate):
            continue
        if _is_let_through(case, suite.gate):
            let_through.append(case.head)
        elif not _failed_to_start(case.head):  # `_broken_head` tells of those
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


def _is_let_through(case: Case, gate: Gate) -> bool:
    """Code that lacks its key may fail at import, in words of its own."""
    assert case.base is not None
    lacks_on_both = case.base.cause == case.head.cause == "unavailable"
    return gate.unavailable == "warn" and (lacks_on_both or _base_fails_alike(case))


def _may_hide_a_regression(case: Case, gate: Gate) -> bool:
    return not was_compared(case) and not _is_excused(case, gate)


def _blocker(case: Case, suite: SuiteResult) -> Outcome:
    """The outcome that keeps the case from being compared."""
    base, head = case.base, case.head
    assert base is not None
    if head.error == base.error == OUTAGE:  # a service may choke on one input for good
        setting = _in_gate(suite, 'unavailable = "warn"')
        lenient = f"If they never get an answer, set {setting}, {_IF_APPROVED}."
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
    return gate.ungraded == "warn" and outcome.error in JUDGE_AWAY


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
        yield Finding("undecided", "error", message, hint=fault.hint or _RUN_AGAIN)


def _broken_head(suite: SuiteResult) -> Iterator[Finding]:
    """No allowance in a gate covers code that does not start."""
    covered = accepted_ids(suite)
    if suite.gate.by == "case":  # these fail the gate
        covered |= {case.id for case in watched_cases(suite)}
    broken = []
    for case in suite.cases:
        if not _failed_to_start(case.head) or _is_let_through(case, suite.gate):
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


def _in_gate(suite: SuiteResult, setting: str) -> str:
    return f"`gate.{setting}` under `[suites.{suite.name}]` in evalharness.toml"

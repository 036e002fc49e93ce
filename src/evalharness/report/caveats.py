"""What a result did not see. Each goes into the first line, with its cause in the open."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from evalharness.compare.totals import base_did_not_run
from evalharness.findings import count, shorten
from evalharness.results import Case, Outcome, Result, SuiteResult

# Warnings that limit what was measured, in the words of the first line.
BLINDING_RULES = {
    "borrow-added": None,  # its message is short, and names the path
    "dependencies-shared": "dependencies changed, and both sides used the same (`dependencies-shared`)",
    "same-searcher": "both sides ran the same searcher",
    "submodule-missing": "a submodule is missing",
}


@dataclass(frozen=True)
class Caveat:
    summary: str
    cause: str | None = None  # None where a finding or the summary gives it
    hint: str | None = None


def caveats(result: Result) -> list[Caveat]:
    found: list[Caveat] = []
    for suite in result.suites:
        if not suite.gates:
            found += _base_not_run(suite, is_named=True)
        elif suite.verdict != "incomplete":  # there, an error says all of this
            found += _of_suite(suite, is_named=len(result.suites) > 1)
    for finding in result.findings:
        if finding.rule in BLINDING_RULES and finding.severity != "error":
            found.append(
                Caveat(BLINDING_RULES[finding.rule] or shorten(finding.message, 150))
            )
    return list(dict.fromkeys(found))


def is_unanswered(case: Case) -> bool:
    """On every side that it ran on."""
    return not case.head.is_answer and not (case.base and case.base.is_answer)


def _of_suite(suite: SuiteResult, *, is_named: bool) -> Iterator[Caveat]:
    where = f" in `{suite.name}`" if is_named else ""
    heads = [case.head for case in suite.cases]
    if suite.base:
        yield from _of_comparison(suite, where, is_named)
    elif lacking := [head for head in heads if head.cause == "unavailable"]:
        yield _caveat(f"{len(lacking):,} unanswered{where}", lacking)
    if ungraded := [head for head in heads if head.status == "ungraded"]:
        yield _caveat(f"{len(ungraded):,} ungraded{where}", ungraded)
    if deprived := [head for head in heads if head.status == "fail" and head.hint]:
        yield _caveat(
            f"{len(deprived):,} failed while a variable was withheld{where}", deprived
        )


def _of_comparison(suite: SuiteResult, where: str, is_named: bool) -> Iterator[Caveat]:
    unanswered = [case.head for case in suite.cases if is_unanswered(case)]
    if unanswered:
        yield _caveat(
            f"{len(unanswered):,} unanswered on both sides{where}", unanswered
        )
    if len(unanswered) == len(suite.cases):
        return
    yield from _base_not_run(suite, is_named=is_named)
    answered_now = [
        case.base for case in suite.cases if case.base and case.head.is_answer
    ]
    not_run = [base for base in answered_now if base.status == "error"]
    if not_run and not base_did_not_run(suite):
        yield _caveat(
            f"the base did not run {count(len(not_run), 'case')}{where}", not_run
        )
    one_sided = [
        case
        for case in suite.cases
        if case.change == "unchanged" and not is_unanswered(case)
    ]
    if silent := [case.head for case in one_sided if not case.head.is_answer]:
        yield _caveat(
            f"{len(silent):,} went from a wrong answer to none{where}", silent
        )
    bases = (
        case.base for case in one_sided if case.base and case.base.cause != "missing"
    )
    if silent := [base for base in bases if not base.is_answer]:
        yield _caveat(
            f"{len(silent):,} went from no answer to a wrong one{where}", silent
        )
    if not any(_may_pass(case) for case in suite.cases):  # so none could regress
        yield Caveat(f"no case of `{suite.name}` passes on either side")


def _base_not_run(suite: SuiteResult, *, is_named: bool) -> Iterator[Caveat]:
    if base_did_not_run(suite):
        name = f" `{suite.name}`" if is_named else ""
        yield _caveat(
            f"the base did not run{name}",
            [case.base for case in suite.cases if case.base],
        )


def _may_pass(case: Case) -> bool:
    return any(
        side and side.status in ("pass", "ungraded") for side in (case.base, case.head)
    )


def _caveat(summary: str, outcomes: list[Outcome]) -> Caveat:
    """The commonest kind of error speaks for them all."""
    [(error, number)] = Counter(outcome.error for outcome in outcomes).most_common(1)
    first = next(outcome for outcome in outcomes if outcome.error == error)
    cause = first.reason or first.status
    if others := len(outcomes) - number:
        cause += f" ({others:,} ended in another way)"
    return Caveat(summary, cause, first.hint)

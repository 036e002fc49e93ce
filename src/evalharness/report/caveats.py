"""What a result did not see. Each is in the first line, with its cause in the open."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalharness.findings import count, shorten
from evalharness.gate.changes import main_metrics, steady_gain
from evalharness.gate.totals import base_did_not_run
from evalharness.results import Case, Outcome, Result, SuiteResult

# Warnings that limit what was measured, in the words of the first line. None stands
# for the warning's own message, where that is short and names a path or a variable.
BLINDING_RULES = {
    "branch-behind": None,
    "same-searcher": "both sides ran the same searcher",
    "same-service": "both sides asked the same service",
    "submodule-missing": "a submodule is missing",
    "target-renamed": None,
    "variable-unset": None,
    "wider-lines": "gains came with results that span far more lines (`wider-lines`)",
}
# A score that rose with no better code matters more than any of those.
REVISION_RULES = (
    "revision-unmeasured",
    "revision-misses-limit",
    "revision-stale",
    "revision-flatters",
    "corpus-replaced",
)


class Caveat(NamedTuple):
    summary: str
    cause: str | None = None  # None where a finding or the summary gives it
    hint: str | None = None


def caveats(result: Result) -> list[Caveat]:
    found = list(_of_revisions(result))
    has_several = len(result.suites) > 1
    for suite in result.suites:
        if not suite.gates:
            found += _base_not_run(suite, is_named=True)
        elif suite.verdict != "incomplete":  # there, an error says all of this
            found += _of_suite(suite, is_named=has_several)
    found += _leaked_fixes(result)
    for finding in result.findings:
        if finding.rule in BLINDING_RULES and finding.severity != "error":
            summary = BLINDING_RULES[finding.rule] or shorten(finding.message, 150)
            found.append(Caveat(summary))
    return list(dict.fromkeys(found))


def is_unseen(case: Case) -> bool:
    """Whether a compared case could have regressed without showing it."""
    assert case.base is not None
    if case.head.status == "pass":
        return False
    return case.change == "unknown" or not case.base.is_answer


def _leaked_fixes(result: Result) -> Iterator[Caveat]:
    gains = []
    for suite in result.suites:
        leaked = set(suite.leaked or ())
        cases = [case for case in suite.cases if case.id in leaked]
        gains += [case for case in cases if _improved(case, suite)]
    if gains:
        are_fixed = all(case.change == "fixed" for case in gains)
        which = "fixed" if are_fixed else "improved"
        summary = f"the code may know {len(gains):,} of the {which} cases"
        yield Caveat(f"{summary} (`case-leaked`)")


def _improved(case: Case, suite: SuiteResult) -> bool:
    if case.change == "fixed":
        return True
    return any(steady_gain(case, metric) > 0 for metric in main_metrics(suite.gate))


def _of_revisions(result: Result) -> Iterator[Caveat]:
    warnings = [each for each in result.findings if each.severity != "error"]
    for rule in REVISION_RULES:
        messages = [each.message for each in warnings if each.rule == rule]
        if messages:
            yield Caveat(f"{shorten('; '.join(messages), 200)} (`{rule}`)")


def _of_suite(suite: SuiteResult, *, is_named: bool) -> Iterator[Caveat]:
    where = f" in `{suite.name}`" if is_named else ""
    heads = [case.head for case in suite.cases]
    if suite.base:
        yield from _of_comparison(suite, where)
    else:
        lacking = [head for head in heads if head.cause == "unavailable"]
        yield from _counted(lacking, f"unanswered{where}")
    ungraded = [head for head in heads if head.status == "ungraded"]
    yield from _counted(ungraded, f"ungraded{where}")

    # On a case that ran, a hint can only be about a variable that we withheld.
    deprived = [head for head in heads if head.hint and head.status in ("pass", "fail")]
    if deprived:
        summary = f"{len(deprived):,} ran while a variable was withheld{where}"
        cause = "the code looked it up, and may have done without"
        yield Caveat(summary, cause, deprived[0].hint)


def _of_comparison(suite: SuiteResult, where: str) -> Iterator[Caveat]:
    on_both, at_head, at_base, not_run = [], [], [], []
    for case in suite.cases:
        base, head = case.base, case.head
        assert base is not None
        if not base.is_answer and not head.is_answer:
            on_both.append(head)
        elif base.status == "error":
            not_run.append(base)
        elif case.change != "unchanged":
            continue
        elif not head.is_answer:
            at_head.append(head)
        elif not base.is_answer and base.cause != "missing":
            at_base.append(base)

    yield from _counted(on_both, f"unanswered on both sides{where}")
    if len(on_both) == len(suite.cases):
        return
    if base_did_not_run(suite):
        yield from _base_not_run(suite, is_named=bool(where))
        return
    if not_run:
        summary = f"the base did not run {count(len(not_run), 'case')}{where}"
        yield _caveat(summary, not_run)
    yield from _counted(at_head, f"went from a wrong answer to none{where}")
    yield from _counted(at_base, f"went from no answer to a wrong one{where}")
    has_score_to_lose = suite.base and suite.base.metrics.get(suite.gate.metric)
    if not has_score_to_lose and not any(_may_pass(case) for case in suite.cases):
        yield Caveat(f"no case of `{suite.name}` passes on either side")


def _base_not_run(suite: SuiteResult, *, is_named: bool) -> Iterator[Caveat]:
    if base_did_not_run(suite):
        name = f" `{suite.name}`" if is_named else ""
        bases = [case.base for case in suite.cases if case.base]
        yield _caveat(f"the base did not run{name}", bases)


def _may_pass(case: Case) -> bool:
    assert case.base is not None
    return not {case.base.status, case.head.status}.isdisjoint({"pass", "ungraded"})


def _counted(outcomes: list[Outcome], words: str) -> Iterator[Caveat]:
    if outcomes:
        yield _caveat(f"{len(outcomes):,} {words}", outcomes)


def _caveat(summary: str, outcomes: list[Outcome]) -> Caveat:
    """The commonest kind of error speaks for them all."""
    [(error, number)] = Counter(outcome.error for outcome in outcomes).most_common(1)
    first = next(outcome for outcome in outcomes if outcome.error == error)
    cause = first.reason or first.status
    if others := len(outcomes) - number:
        cause += f" ({others:,} ended in another way)"
    return Caveat(summary, cause, first.hint)

"""What a result did not see. Each is in the first line, with its cause in the open."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalharness.findings import distinct, pass_env_hint, shorten
from evalharness.gate.changes import main_metrics, steady_gain
from evalharness.gate.totals import base_did_not_run
from evalharness.gate.unanswered import is_unanswered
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
    return distinct(found)


def is_unseen(case: Case) -> bool:
    """Whether a compared case could have regressed without showing it."""
    base, head = case.pair
    return not head.passed and (case.change == "unknown" or not base.is_answer)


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
    heads = suite.heads
    if suite.base:
        yield from _of_comparison(suite, where)
    else:
        lacking = [head for head in heads if head.is_unavailable]
        yield from _counted(lacking, f"unanswered{where}")
    ungraded = [head for head in heads if head.status == "ungraded"]
    yield from _counted(ungraded, f"ungraded{where}")

    if names := [head.withheld for head in heads if head.withheld]:
        summary = f"{len(names):,} ran while a variable was withheld{where}"
        cause = "the code looked it up, and may have done without"
        yield Caveat(summary, cause, pass_env_hint(names[0]))


def _of_comparison(suite: SuiteResult, where: str) -> Iterator[Caveat]:
    """The gate allows a few cases that say nothing of the change."""
    pairs = [case.pair for case in suite.cases]
    if base_did_not_run(suite) and any(head.is_answer for _, head in pairs):
        yield from _base_not_run(suite, is_named=bool(where))
        return
    unanswered = []
    for base, head in pairs:
        if base.passed or head.passed:
            continue
        if not head.is_answer or is_unanswered(head):
            unanswered.append(head)
        elif is_unanswered(base):
            unanswered.append(base)
    yield from _counted(unanswered, f"unanswered{where}")
    has_score_to_lose = suite.base and suite.base.metrics.get(suite.gate.metric)
    may_pass = any(run.status in ("pass", "ungraded") for pair in pairs for run in pair)
    if not (unanswered or has_score_to_lose or may_pass):
        yield Caveat(f"no case of `{suite.name}` passes on either side")


def _base_not_run(suite: SuiteResult, *, is_named: bool) -> Iterator[Caveat]:
    if base_did_not_run(suite):
        name = f" `{suite.name}`" if is_named else ""
        bases = [case.base for case in suite.cases if case.base]
        yield _caveat(f"the base did not run{name}", bases)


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

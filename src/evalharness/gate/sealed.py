"""All that leaves a suite's sealed cases: one word, and whether a gain was tuned.

Their outcomes become a `Tally`, and that a `Sealed`, which has no place for a text.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalharness.findings import Finding, Severity, count, has_errors
from evalharness.gate import unmeasured
from evalharness.gate.changes import first_run_gain, was_compared
from evalharness.gate.statistics import Z95, sign_p
from evalharness.gate.unanswered import are_too_many, is_unanswered
from evalharness.metrics import metric_in
from evalharness.results import Case, Sealed, SuiteResult

CHANCE = 0.025  # of each of `better` and `worse`, where nothing has changed


class Tally(NamedTuple):
    """How some cases moved on the gate's quality. Those of shards add up."""

    compared: float = 0
    gained: float = 0
    lost: float = 0
    total: float = 0  # of the gains, less the losses
    squares: float = 0
    unanswered: float = 0
    gaps: float = 0  # such as an outage, of which one is too many

    @property
    def mean(self) -> float:
        return self.total / self.compared

    @property
    def is_possible(self) -> bool:
        counts = self._replace(total=abs(self.total))
        return all(0 <= number < 1e100 for number in counts)


def tally_of(suite: SuiteResult) -> Tally:
    metric = metric_in(suite.gate, suite.gate.quality)
    cases = list(filter(was_compared, suite.cases))
    gains = [first_run_gain(case, metric) for case in cases]
    return Tally(
        compared=len(cases),
        gained=sum(gain > 0 for gain in gains),
        lost=sum(gain < 0 for gain in gains),
        total=math.fsum(gains),
        squares=math.fsum(gain**2 for gain in gains),
        unanswered=sum(map(_is_unanswered, suite.cases)),
        gaps=has_errors(unmeasured.of_comparison(suite, is_whole=False)),
    )


def in_one_word(tally: Tally, cases: int, open_suite: SuiteResult) -> Sealed:
    is_worse = _is_clear(tally.lost, tally.gained)
    gate = open_suite.gate
    too_many = cases and are_too_many(int(tally.unanswered), cases, gate)
    is_unmeasured = tally.gaps or (too_many and gate.unavailable != "warn")
    if is_unmeasured and not is_worse:
        return Sealed(cases, unmeasured="unanswered")
    sealed = Sealed(cases, "unclear")
    if is_worse:
        sealed.change = "worse"
    elif _is_clear(tally.gained, tally.lost):
        sealed.change = "better"
    sealed.overfit = _is_overfit(tally_of(open_suite), tally) or None
    return sealed


def fewest_to_show() -> int:
    """How many cases must move, all one way, for a word other than `unclear`."""
    return math.ceil(-math.log2(CHANCE))


def merged(
    parts: Sequence[Sealed],
    open_suite: SuiteResult,
    unlock: Callable[[str], Tally | None],
) -> Sealed:
    """From each shard's locked tally. `unlock` gives None where there is no key."""
    tallies = []
    for part in parts:
        if not part.locked:
            return part  # it was not measured, and says why
        tallies.append(unlock(part.locked))
    cases = parts[0].cases
    if None in tallies:
        return Sealed(cases, unmeasured="no-key")
    return in_one_word(_sum(filter(None, tallies)), cases, open_suite)


def failures(suite: SuiteResult) -> Iterator[str]:
    if suite.sealed and suite.sealed.change == "worse":
        yield f"its {count(suite.sealed.cases, 'sealed case')} got worse"


def findings(suite: SuiteResult) -> Iterator[Finding]:
    if suite.sealed is None:
        return
    cases = f"its {count(suite.sealed.cases, 'sealed case')}"
    if suite.sealed.overfit:
        message = f"the open cases gained clearly more than {cases}"
        hint = (
            "The change may be tuned to the cases that its author could see, so its "
            "score overstates it. Look for a rule that holds for any input."
        )
        yield Finding("overfit", "warning", message, hint=hint)
    if suite.sealed.unmeasured == "unanswered":
        message = f"too many of {cases} got no answer or no grade"
        hint = (
            "Run it again. If that does not help, a key holder sees why with "
            f"`evalharness run --sealed {suite.name}`."
        )
        yield Finding("sealed-unmeasured", "error", message, hint=hint)
    elif suite.sealed.unmeasured:
        is_needed = suite.sealed.unmeasured == "no-key"
        finding = no_key(
            f"{cases} were not measured", is_needed, suite.gate.unavailable
        )
        yield replace(finding, rule="sealed-unmeasured")


def no_key(what: str, is_needed: bool, unavailable: str) -> Finding:
    severity: Severity = "note"
    hint = "Leave it to CI, or set EVALHARNESS_SEAL_KEY if you hold the key."
    if is_needed:
        severity = "warning" if unavailable == "warn" else "error"
        hint = (
            "Set EVALHARNESS_SEAL_KEY, or the Action's `seal-key`, in each job that "
            "compares or merges shards. A fork gets no secrets: a maintainer can read "
            "its change, and push it to a branch here."
        )
    message = f"{what}, since there is no key"
    return Finding("sealed-unchecked", severity, message, hint=hint)


def _is_unanswered(case: Case) -> bool:
    """Where the base passed, the head's silence was measured, as a loss."""
    if any(side.passed for side in case.pair):
        return False
    return any(map(is_unanswered, case.pair))


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(math.fsum, zip(*tallies, strict=True)))


def _is_clear(more: float, fewer: float) -> bool:
    return sign_p(int(more), int(fewer)) <= CHANCE


def _is_overfit(opened: Tally, sealed: Tally) -> bool:
    """Whether the open cases clearly gain, and by clearly more than the sealed ones."""
    if not sealed.compared or opened.total <= Z95 * math.sqrt(opened.squares):
        return False
    # Untuned, both sets are alike. So a few sealed cases that stay put prove nothing.
    both = _sum([opened, sealed])
    variance = max(0, both.squares / both.compared - both.mean**2)
    error = math.sqrt(variance / opened.compared + variance / sealed.compared)
    return opened.mean - sealed.mean > Z95 * error + 1e-9

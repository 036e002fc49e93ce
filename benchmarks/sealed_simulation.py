"""What the gate says of sealed cases, where we know what the change really did.

Only the code under test is simulated. The calls, the word and `overfit` are the
product's own.
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from evalharness.gate.journal import GatePlan, Journal, Observed
from evalharness.gate.procedure import measured, next_calls
from evalharness.gate.sealed import in_one_word, tally_of
from evalharness.results import Outcome, Scores, Sealed, SuiteResult
from evalharness.terms import Gate

PASSED, FAILED = Outcome("pass"), Outcome("fail", "wrong", cause="wrong")
COLUMNS = ("better", "worse", "overfit")
TOLERANCE = 3  # points

# Gives one case's outcomes, at the base and at the head.
Change = Callable[[random.Random], tuple[Outcome, Outcome]]


def steady(fixed: float, broken: float) -> Change:
    """The shares of all cases that the change fixes, and that it breaks."""
    pairs = [(FAILED, PASSED), (PASSED, FAILED), (PASSED, PASSED)]
    weights = [fixed, broken, 1 - fixed - broken]
    return lambda rng: rng.choices(pairs, weights)[0]


def noisy(gain: float) -> Change:
    """At the base, each case passes 65 to 85% of its calls."""

    def outcomes(rng: random.Random) -> tuple[Outcome, Outcome]:
        chance = rng.uniform(0.65, 0.85)
        base, head = rng.random() < chance, rng.random() < chance + gain
        return PASSED if base else FAILED, PASSED if head else FAILED

    return outcomes


def scores(gain: float) -> Change:
    """At the base, each call scores 0.7 ± 0.1."""

    def scored(score: float) -> Outcome:
        return Outcome("pass", scores={"quality": score})

    return lambda rng: (scored(rng.gauss(0.7, 0.1)), scored(rng.gauss(0.7 + gain, 0.1)))


class Situation(NamedTuple):
    name: str
    open: Change
    sealed: Change
    targets: tuple[float | None, ...] = (None, None, None)  # by column, in percent
    size: int = 100  # of each half
    metric: str = "pass_rate"


CHURN, GAIN, TUNED = steady(0.015, 0.015), steady(0.12, 0.02), steady(0.15, 0)

SITUATIONS = [
    Situation("Churn: 1.5% are fixed, and 1.5% break", CHURN, CHURN, (None, 0.4, 2.4)),
    Situation("A real gain: 12% are fixed, and 2% break", GAIN, GAIN, (75, None, 1.8)),
    Situation(
        "15 points tuned; the sealed cases churn", TUNED, CHURN, (None, None, 97)
    ),
    Situation("The same, with 30 cases a half", TUNED, CHURN, (None, None, 54), 30),
    Situation(
        "10 points tuned; of the sealed cases 1% are fixed, and 11% break",
        steady(0.1, 0),
        steady(0.01, 0.11),
        (None, 82, 99.6),
    ),
    Situation("Noisy: no change", noisy(0), noisy(0), (2.5, 2.5, 2.5)),
    Situation("Noisy: a real gain of 15 points", noisy(0.15), noisy(0.15)),
    Situation("Noisy: a real loss of 15 points", noisy(-0.15), noisy(-0.15)),
    Situation("Noisy: 15 points tuned", noisy(0.15), noisy(0)),
    Situation("The same, with 400 cases a half", noisy(0.15), noisy(0), size=400),
    *(
        Situation(f"Scores: {name}", scores(opened), scores(sealed), metric="quality")
        for name, opened, sealed in (
            ("no change", 0, 0),
            ("a real gain of 0.05", 0.05, 0.05),
            ("a real loss of 0.05", -0.05, -0.05),
            ("0.05 tuned", 0.05, 0),
        )
    ),
]


def measure(situation: Situation, change: Change, rng: random.Random) -> SuiteResult:
    """One run a side, which is all that `overfit` reads of the open cases too."""
    gate = Gate(situation.metric, by="metric", better={"quality": "higher"})
    size = situation.size
    blank = SuiteResult("s", "dataset", "", "", True, True, gate, size, base=Scores())
    ids = dict.fromkeys(map(str, range(size)), "medium")
    plan = GatePlan(blank, ids, is_sealed=True)
    journal: Journal = []
    for batch in next_calls(plan, journal):
        bases, heads = zip(*(change(rng) for _ in batch.ids), strict=True)
        journal.append(Observed([list(bases), list(heads)]))
    return measured(plan, journal)


def trial(situation: Situation, rng: random.Random) -> Sealed:
    opened = measure(situation, situation.open, rng)
    tally = tally_of(measure(situation, situation.sealed, rng))
    return in_one_word(tally, situation.size, opened)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    print("| Situation | `better` | `worse` | `overfit` |\n|---|--:|--:|--:|")
    all_met = True
    for number, situation in enumerate(SITUATIONS):
        rng = random.Random(number)
        said: Counter[str | None] = Counter()
        for _ in range(trials):
            sealed = trial(situation, rng)
            said.update([sealed.change, "overfit" if sealed.overfit else None])
        cells = [situation.name]
        for column, target in zip(COLUMNS, situation.targets, strict=True):
            percent = 100 * said[column] / trials
            is_met = target is None or abs(percent - target) <= TOLERANCE
            cells.append(f"{percent:.1f}%" + ("" if is_met else f" (not {target}%)"))
            all_met &= is_met
        print(f"| {' | '.join(cells)} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())

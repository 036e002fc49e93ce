"""How often the gate blocks, in situations where we know what it should do.

Only the code under test is simulated, and waits take no time. The turns, the retries,
the reruns, the check of the base and the verdict are the product's own.
"""

import argparse
import contextlib
import io
import math
import random
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace

from evalharness.execute.grading import Grader
from evalharness.execute.scheduler import Scheduler
from evalharness.execute.session import Session
from evalharness.gate import statistics
from evalharness.gate.concluding import conclude
from evalharness.gate.journal import GatePlan, Journal, Observed
from evalharness.gate.procedure import measured, next_calls
from evalharness.gate.shards import merge
from evalharness.results import (
    RATE_LIMIT,
    Method,
    Outcome,
    Result,
    Scores,
    SuiteResult,
)
from evalharness.scoring.scorer import Attempt, Scorer
from evalharness.suites.config import JudgeConfig
from evalharness.targets.target import Deliver, Target
from evalharness.terms import Drop, Gate, Shard

# Each case's chance of passing, or its mean score, at the base and at the head.
Chances = tuple[list[float], list[float]]

DURING_AN_OUTAGE = {
    "recognised": Outcome("error", "429", cause="unavailable", error=RATE_LIMIT),
    "unrecognised": Outcome("fail", "raised Oops", cause="raised", error="Oops"),
    "hidden": Outcome("fail", "wrong", cause="wrong"),
}


@dataclass(frozen=True)
class Outage:
    kind: str
    starts: tuple[int, int]  # the earliest and the latest call
    calls: float = math.inf


@dataclass(frozen=True)
class Situation:
    name: str
    chances: Callable[[random.Random], Chances]
    least: float = 0.0  # the target for the share that does not exit 0
    most: float = 1.0
    by: str = "case"
    has_scores: bool = False
    outage: Outage | None = None
    shards: int = 1
    most_calls: float = math.inf
    critical: int = 0  # the first so many cases are
    # By metric: its rule, and the head's mean as a multiple of the base's.
    costs: Mapping[str, tuple[Drop, float]] = field(default_factory=dict)


def noisy(rng: random.Random, size: int = 100) -> list[float]:
    return [rng.uniform(0.85, 0.98) for _ in range(size)]


def noisy_and_same(rng: random.Random) -> Chances:
    return (base := noisy(rng)), base


def coins(_rng: random.Random) -> Chances:
    return [0.5] * 300, [0.5] * 300


def same_scores(_rng: random.Random) -> Chances:
    return [0.7] * 100, [0.7] * 100


def lower_scores(_rng: random.Random) -> Chances:
    return [0.7] * 100, [0.67] * 100


def better_overall(_rng: random.Random) -> Chances:
    return [0.3] * 23 + [1.0] * 77, [0.9] * 23 + [0.0] * 8 + [1.0] * 69


def steady_break_among_coins(_rng: random.Random) -> Chances:
    return [1.0] * 80 + [0.5] * 20, [0.0] + [1.0] * 79 + [0.5] * 20


def noisy_case_breaks(rng: random.Random) -> Chances:
    base = noisy(rng)
    return base, [0.0, *base[1:]]


def all_fall_10(rng: random.Random) -> Chances:
    base = noisy(rng)
    return base, [chance - 0.1 for chance in base]


def all_of_200_fall_5(rng: random.Random) -> Chances:
    base = noisy(rng, 200)
    return base, [chance - 0.05 for chance in base]


def all_of_100_fall_3(rng: random.Random) -> Chances:
    base = noisy(rng)
    return base, [chance - 0.03 for chance in base]


def steady_become_noisy(_rng: random.Random) -> Chances:
    return [1.0] * 100, [0.95] * 100


def one_becomes_a_coin(_rng: random.Random) -> Chances:
    return [1.0] * 100, [0.5] + [1.0] * 99


def ten_fall_and_ten_fixed(_rng: random.Random) -> Chances:
    return [1.0] * 90 + [0.0] * 10, [0.5] * 10 + [1.0] * 90


def five_break(rng: random.Random) -> Chances:
    head = [0.0] * 5 + [1.0] * 95
    rng.shuffle(head)
    return [1.0] * 100, head


NOISY = Situation("No change: noisy", noisy_and_same, most=0.01, most_calls=2.25)
BREAK = Situation(
    "A steady case breaks, among 20 of 100 at 50%", steady_break_among_coins, least=1
)
FALL = Situation("Noisy, and all fall 10 points", all_fall_10, least=0.95)
MIDWAY = (60, 140)  # of the first 200 calls

SITUATIONS = [
    NOISY,
    replace(NOISY, name="The same, by metric", by="metric"),
    Situation("No change: 300 cases at 50%", coins, most=0.01),
    Situation(
        "No change: 100 scores of 0.7 ± 0.1, by metric",
        same_scores,
        0,
        0.01,
        "metric",
        True,
    ),
    Situation(
        "No change: noisy, and 150 calls get a 429, from the first half of the run on",
        noisy_and_same,
        most=0.02,
        outage=Outage("recognised", (0, 100), 150),
    ),
    Situation(
        "The same with an unknown error, from anywhere in the run on",
        noisy_and_same,
        most=0.02,
        outage=Outage("unrecognised", (0, 200), 150),
    ),
    Situation(
        "By metric: 23 cases rise from 30% to 90%, and 8 break",
        better_overall,
        0,
        0.02,
        "metric",
    ),
    BREAK,
    replace(BREAK, name="The same, by metric", by="metric", least=0.98),
    Situation("Noisy, and one case breaks for good", noisy_case_breaks, least=0.85),
    FALL,
    replace(FALL, name="The same, by metric", by="metric"),
    Situation("200 such cases, and all fall 5 points", all_of_200_fall_5, least=0.8),
    Situation(
        "100 steady cases now each fail 5% of the time", steady_become_noisy, least=0.95
    ),
    Situation(
        "Ten steady cases fall to 50%, and ten others are fixed",
        ten_fall_and_ten_fixed,
        least=0.99,
    ),
    Situation(
        "100 scores fall by 0.03, by metric", lower_scores, 0.9, 1, "metric", True
    ),
    Situation(
        "5 of 100 steady cases break, and 429s start midway and last",
        five_break,
        least=1,
        outage=Outage("recognised", MIDWAY),
    ),
    Situation(
        "The same with an unknown error",
        five_break,
        least=1,
        outage=Outage("unrecognised", MIDWAY),
    ),
    Situation(
        "The same, but the code hides the outage and answers wrongly",
        five_break,
        least=1,
        outage=Outage("hidden", MIDWAY),
    ),
    Situation(
        "One of 100 steady cases is critical, and falls to 50%",
        one_becomes_a_coin,
        least=0.9,
        critical=1,
    ),
    Situation(
        "No change: noisy, with ten critical cases",
        noisy_and_same,
        most=0.01,
        critical=10,
    ),
    Situation(
        "No change: noisy, and two noisy costs may not rise at all",
        noisy_and_same,
        most=0.01,
        by="metric",
        costs={"tokens": (Drop(), 1), "steps": (Drop(), 1)},
    ),
    Situation(
        "No change: noisy, and 150 calls get a 429, from the second half of the run on",
        noisy_and_same,
        most=0.05,
        outage=Outage("recognised", (100, 200), 150),
    ),
    Situation(
        "Noisy, and tokens (± 15%) rise 20%, against a limit of 10%",
        noisy_and_same,
        least=0.95,
        most_calls=3,
        costs={"tokens": (Drop(0.1, is_share=True), 1.2)},
    ),
    # These have no target. They show where the gate's powers end.
    Situation("No change: noisy, in 3 shards", noisy_and_same, shards=3),
    Situation("Noisy, and all fall 10 points, in 3 shards", all_fall_10, shards=3),
    Situation("Noisy, and all fall 3 points", all_of_100_fall_3),
    Situation("One of 100 steady cases falls to 50%", one_becomes_a_coin),
]


@dataclass
class Service:
    """What both sides call."""

    situation: Situation
    rng: random.Random
    calls: int = 0
    outage_start: float = field(init=False)

    def __post_init__(self) -> None:
        outage = self.situation.outage
        self.outage_start = self.rng.randint(*outage.starts) if outage else math.inf

    def answer(self, chance: float, is_head: bool) -> Outcome:
        outage = self.situation.outage
        self.calls += 1
        if (
            outage
            and self.outage_start < self.calls <= self.outage_start + outage.calls
        ):
            return replace(DURING_AN_OUTAGE[outage.kind])
        if self.situation.has_scores:
            return Outcome("pass", scores={"mrr": self.rng.gauss(chance, 0.1)})
        costs = {
            name: 1000 * (rise if is_head else 1) * self.rng.gauss(1, 0.15)
            for name, (_, rise) in self.situation.costs.items()
        }
        if self.rng.random() < chance:
            return Outcome("pass", scores=costs or None)
        return Outcome("fail", "wrong", cause="wrong", scores=costs or None)


class Code(Target[Outcome]):
    has_overlapped = True  # so that the gate checks whether cases disturb each other

    def __init__(self, chances: Sequence[float], service: Service, side: str) -> None:
        super().__init__()
        self._chances = chances
        self._service = service
        self._is_head = side == "head"

    def call(self, ids: Sequence[str], deliver: Deliver[Outcome]) -> None:
        for case_id in ids:
            outcome = self._service.answer(self._chances[int(case_id)], self._is_head)
            if not deliver(case_id, outcome):
                break


class AlreadyScored(Scorer[Outcome]):
    def score(self, case_id: str, answer: Outcome) -> Attempt:
        return Attempt(answer)


class Clock:
    """Each look at it takes a second, as a call of a model would. Sleep is free."""

    def __init__(self) -> None:
        self._now = 0.0

    def monotonic(self) -> float:
        self._now += 1
        return self._now

    def sleep(self, seconds: float) -> None:
        self._now += seconds


def compare(
    situation: Situation, chances: Chances, service: Service, shard: Shard | None
) -> Result:
    size = len(chances[0])
    ids = [str(number) for number in range(size)]
    if shard:
        ids = ids[shard.index - 1 :: shard.count]
    sessions = {
        side: Session(Code(its_chances, service, side), AlreadyScored())
        for side, its_chances in zip(("base", "head"), chances, strict=True)
    }
    grader = Grader(JudgeConfig())
    scheduler = Scheduler("simulation", sessions.__getitem__, grader, clock=Clock())
    gate = Gate("mrr" if situation.has_scores else "pass_rate", by=situation.by)
    if situation.costs:
        drops = {name: drop for name, (drop, _) in situation.costs.items()}
        gate.drops = gate.allowed_drops | drops
        gate.better = dict.fromkeys(drops, "lower")
    blank = SuiteResult(
        "simulation", "scenarios", "", "", True, True, gate, size, base=Scores()
    )
    priorities = dict.fromkeys(ids, "medium")
    priorities |= dict.fromkeys(ids[: situation.critical], "critical")
    plan = GatePlan(blank, priorities, is_shard=shard is not None)
    journal: Journal = []
    for batch in next_calls(plan, journal):
        has_control = "control" in batch.sides  # there is no checkout to be at fault
        journal.append(Observed([]) if has_control else scheduler.execute(batch))
    suite = measured(plan, journal)
    return conclude(
        Result(
            command="compare",
            verdict="pass",
            method=Method(shard=shard),
            suites=[suite],
        )
    )


def trial(situation: Situation, rng: random.Random) -> tuple[str, float]:
    """The verdict, and the calls as a multiple of one run a side."""
    chances = situation.chances(rng)
    service = Service(situation, rng)
    shards = [Shard(index + 1, situation.shards) for index in range(situation.shards)]
    parts = [
        compare(situation, chances, service, shard if len(shards) > 1 else None)
        for shard in shards
    ]
    return merge(parts).verdict, service.calls / (2 * len(chances[0]))


def simulate(number: int, trials: int) -> tuple[str, bool]:
    """A situation's row of the table, and whether it meets its targets."""
    situation, rng = SITUATIONS[number], random.Random(number)
    statistics.SAMPLES = 1  # the report's p-values are slow, and the gate uses none
    with contextlib.redirect_stderr(io.StringIO()):  # it announces its waits
        verdicts, costs = zip(
            *(trial(situation, rng) for _ in range(trials)), strict=True
        )
    blocked = (trials - verdicts.count("pass")) / trials
    calls = sum(costs) / trials
    is_met = (
        situation.least <= blocked <= situation.most and calls <= situation.most_calls
    )
    target = ""
    if situation.least:
        target = f"at least {situation.least:.0%}"
    elif situation.most < 1:
        target = f"at most {situation.most:.0%}"
    cells = [
        situation.name,
        f"{blocked:.1%}" + ("" if is_met else " (missed)"),
        target,
        f"{verdicts.count('incomplete') / trials:.1%}",
        f"{calls:.2f}",
    ]
    return f"| {' | '.join(cells)} |", is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument(
        "--row", type=int, action="append", help="only this row, from 0"
    )
    args = parser.parse_args()
    rows = args.row or range(len(SITUATIONS))
    print("| Situation | Blocked | Target | As `incomplete` | Calls |")
    print("|---|--:|--:|--:|--:|")
    all_met = True
    with ProcessPoolExecutor() as pool:
        for row, is_met in pool.map(simulate, rows, [args.trials] * len(rows)):
            print(row, flush=True)
            all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())

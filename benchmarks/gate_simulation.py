"""How often the gate blocks, on 100 scenarios of which 20 are noisy.

Only the code under test is simulated. Reruns, classification and the verdict are the product's own.
"""

import argparse
import random
from collections.abc import Callable, Sequence

from evalharness.compare.gate import judge_suite
from evalharness.compare.measuring import confirm_moves
from evalharness.compare.statistics import mcnemar_mid_p
from evalharness.results import Case, Gate, Outcome, Scores, SuiteResult
from evalharness.runner.session import Session

STEADY, NOISY = 80, 20

# Each side's chance of passing each case, and the least and the most that the gate may block.
SITUATIONS = {
    "nothing changed, noisy cases at 50%": (
        [1] * STEADY + [0.5] * NOISY,
        [1] * STEADY + [0.5] * NOISY,
        0,
        0.01,
    ),
    "the same, and one stable case broke": (
        [1] * STEADY + [0.5] * NOISY,
        [0] + [1] * (STEADY - 1) + [0.5] * NOISY,
        1,
        1,
    ),
    "noisy cases fell from 90% to 50%": ([1] * STEADY + [0.9] * NOISY, [1] * STEADY + [0.5] * NOISY, 0.9, 1),
}


class Dice(Session):
    def __init__(self, chances: Sequence[float], rng: random.Random) -> None:
        super().__init__()
        self._chances, self._rng = chances, rng

    def run(self, ids: Sequence[str], repeat: int, advance: Callable[[int], None]) -> list[Outcome]:
        return [Outcome("pass" if self._rng.random() < self._chances[int(each)] else "fail") for each in ids]

    def close(self) -> None:
        """There is no process."""


def trial(base: Dice, head: Dice) -> tuple[bool, bool, bool]:
    """Whether each of three rules blocks: any flip, McNemar's test, and ours."""
    ids = [str(number) for number in range(STEADY + NOISY)]
    first_runs = zip(ids, head.run(ids, 0, print), base.run(ids, 0, print), strict=True)
    cases = [Case(case_id, "", "unit", "medium", after, before) for case_id, after, before in first_runs]
    gate = Gate("pass_rate")
    confirm_moves(cases, gate, base, head, "simulation")
    suite = SuiteResult(
        "simulation", "scenarios", "", "", True, True, gate, len(cases), base=Scores(), cases=cases
    )
    judge_suite(suite)
    moves = [case.head.status for case in cases if case.base and case.base.status != case.head.status]
    gains, losses = moves.count("pass"), moves.count("fail")
    return losses > 0, losses > gains and mcnemar_mid_p(gains, losses) < 0.05, suite.verdict != "pass"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    trials = parser.parse_args().trials
    rng = random.Random(0)
    print("| Situation | Block on any flip | McNemar's test | evalharness |\n|---|--:|--:|--:|")
    met = True
    for name, (base, head, least, most) in SITUATIONS.items():
        outcomes = [trial(Dice(base, rng), Dice(head, rng)) for _ in range(trials)]
        rates = [sum(blocks) / trials for blocks in zip(*outcomes, strict=True)]
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |")
        met &= least <= rates[-1] <= most
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())

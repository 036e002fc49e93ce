"""How often `history --check` raises an alarm. Only the runs are simulated."""

import argparse
import random
from datetime import UTC, datetime

from evalharness.findings import has_errors
from evalharness.history.checking import check
from evalharness.history.stored import StoredCases, StoredRun
from evalharness.history.timelines import Timeline

CASES = [f"case-{number}" for number in range(100)]
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def simulated_run(rng: random.Random, chances: list[float], shift: float) -> StoredRun:
    endings = ["pass" if rng.random() < each + shift else "wrong" for each in chances]
    return StoredRun(
        format=1,
        name="noisy",
        digest="d" * 64,
        commit="c" * 40,
        subject="The same commit",
        committed=NOW,
        recorded=NOW,
        metric="pass_rate",
        metrics={"pass_rate": endings.count("pass") / len(endings)},
        cases=StoredCases(ids=CASES, digests=CASES, endings=endings),
    )


def alarms(trials: int, earlier: int, fall: float, by_day: float = 0.0) -> float:
    """Their share. `by_day` is the spread of a shift that a run's cases share."""
    rng = random.Random(0)
    raised = 0
    for _ in range(trials):
        chances = [rng.uniform(0.85, 0.98) for _ in CASES]
        shifts = [rng.gauss(0, by_day) for _ in range(earlier + 1)]
        shifts[-1] -= fall
        runs = [simulated_run(rng, chances, shift) for shift in shifts]
        raised += has_errors(check([Timeline.of(runs)]))
    return raised / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print("| Earlier runs | No change | A fall of 15 points | No change, uneven days |")
    print("|--:|--:|--:|--:|")
    for earlier in (1, 3, 5, 10, 20):
        shares = [
            alarms(trials, earlier, 0),
            alarms(trials, earlier, 0.15),
            alarms(trials, earlier, 0, by_day=0.03),
        ]
        print(f"| {earlier} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()

"""Runs a suite on both sides, and again until noise can be told from a change.

The steps are screen, confirm and repeat. What they find is stored in the suite's cases,
from which the gate decides.
"""

from collections.abc import Sequence
from itertools import count

from evalharness.compare.changes import (
    MAX_PAIRS,
    MIN_PAIRS,
    RunPair,
    counts_as_rerun,
    first_run_gain,
    is_evidence,
    is_noisy,
    lost_ground,
    moved_metrics,
    needs_second_ask,
    standing,
)
from evalharness.compare.gate import regressed_cases
from evalharness.compare.limits import FIXED_REPEATS, is_waived, limits_of, rule_on
from evalharness.results import (
    JUDGE_BUDGET,
    Case,
    Gate,
    Outcome,
    Repeats,
    Reruns,
    SuiteResult,
)
from evalharness.runner.calling import WAITS, Caller, is_transient

# Reruns end after this many pairs in a row that say nothing. It bounds the cost of an
# outage that we do not recognise as one.
MAX_FRUITLESS_PAIRS = 100


class PairedRuns:
    """One suite's runs on the base and the head, which are the caller's two sessions."""

    def __init__(self, caller: Caller, name: str, judge_calls_a_case: int = 0) -> None:
        self._caller = caller
        self._name = name
        self._judge_calls_a_pair = 2 * judge_calls_a_case
        # A judge varies too, so each rerun gets a grade of its own.
        self._gradings = count(1)

    def screen(self, ids: Sequence[str]) -> list[RunPair]:
        """One pair of outcomes for each case."""
        pairs = dict(zip(ids, self._run(ids, "both sides", 0), strict=True))
        unsure = [
            case_id for case_id, pair in pairs.items() if _is_worth_asking_again(*pair)
        ]
        # The second pair stands whatever it shows. Picking one would favour a side.
        pairs.update(zip(unsure, self._run(unsure, "asking again", 0), strict=True))
        return list(pairs.values())

    def confirm(self, suite: SuiteResult) -> None:
        """Rerun each case that moved, until its move is confirmed or dropped as noise."""
        gate = suite.gate
        moved = [case for case in suite.cases if moved_metrics(case, gate)]
        moved.sort(
            key=lambda case: (not lost_ground(case, gate), case.priority != "critical")
        )
        last_obstacle: dict[str, Outcome] = {}
        fruitless_rounds = fruitless_pairs = 0
        sorter = _Sorter(moved, gate)
        while batch := self._next_batch(sorter.open_cases()):
            obstacles = self._rerun(batch)
            last_obstacle.update(obstacles)
            if len(obstacles) < len(batch):
                fruitless_rounds = fruitless_pairs = 0
                continue
            fruitless_pairs += len(batch)
            if fruitless_pairs >= MAX_FRUITLESS_PAIRS or self._is_hopeless(
                list(obstacles.values())
            ):
                break
            if fruitless_rounds < len(WAITS):
                self._caller.pause(fruitless_rounds)
            fruitless_rounds += 1
        for case in sorter.open_cases():
            case.reruns = case.reruns or Reruns([], [])
            # A case that was never rerun was stopped by what stopped the others.
            case.reruns.stopped_by = (
                last_obstacle.get(case.id) or [*last_obstacle.values()][-1]
            )

    def repeat(self, suite: SuiteResult, *, is_shard: bool = False) -> None:
        """Run the whole suite again for as long as its noisy cases may have got worse."""
        if is_waived(suite) or not any(
            _has_noise(case, suite.gate) for case in suite.cases
        ):
            return
        repeats = Repeats(0)
        history: list[list[RunPair]] = []
        failed_rounds = 0
        while repeats.rounds < suite.gate.rounds and _wants_repeat(suite, is_shard):
            suite.repeats = repeats
            self._caller.restart()
            pairs = self._run(
                [case.id for case in suite.cases], "repeating", next(self._gradings)
            )
            if obstacle := _what_spoiled(suite.cases, pairs):
                if failed_rounds == len(WAITS) or self._is_hopeless([obstacle]):
                    repeats.stopped_by = obstacle
                    return
                self._caller.pause(failed_rounds)
                failed_rounds += 1
                continue
            history.append([(base.in_brief(), head.in_brief()) for base, head in pairs])
            repeats.rounds += 1
            _store_repeats(suite.cases, history)

    def _run(self, ids: Sequence[str], step: str, grading: int) -> list[RunPair]:
        base, head = self._caller.run(ids, f"{self._name} ({step})", grading)
        return list(zip(base, head, strict=True))

    def _next_batch(self, open_cases: list[Case]) -> list[Case]:
        batch = [case for case in open_cases if _pairs_asked(case) < MAX_PAIRS]
        if not self._judge_calls_a_pair:
            return batch
        # On a short budget, a few confirmed losses decide more than many begun.
        affordable = self._caller.grader.calls_left // (
            self._judge_calls_a_pair * MIN_PAIRS
        )
        return batch[: max(1, affordable)]

    def _rerun(self, cases: list[Case]) -> dict[str, Outcome]:
        """Add a pair to each case. Returns, by id, what kept a pair from counting."""
        if any(map(_may_leave_state, cases)):
            self._caller.restart()
        pairs = self._run(
            [case.id for case in cases], "confirming", next(self._gradings)
        )
        obstacles = {}
        for case, (base, head) in zip(cases, pairs, strict=True):
            case.reruns = case.reruns or Reruns([], [])
            case.reruns.base.append(base.in_brief())
            case.reruns.head.append(head.in_brief())
            if not counts_as_rerun(case, base, head):
                obstacles[case.id] = _obstacle_in(base, head)
        return obstacles

    def _is_hopeless(self, obstacles: list[Outcome]) -> bool:
        """Whether asking again would meet the same. The judge has had its own retries."""
        if self._caller.service_is_down:
            return True
        return all(
            each.cause == "unavailable" or each.status == "ungraded"
            for each in obstacles
        )


class _Sorter:
    """Tells which of the cases that moved need another pair."""

    def __init__(self, moved: list[Case], gate: Gate) -> None:
        self._gate = gate
        self._kept = moved
        self._dropped = 0

    def open_cases(self) -> list[Case]:
        kept = [case for case in self._kept if not self._is_all_noise(case)]
        self._dropped += len(self._kept) - len(kept)
        self._kept = kept
        # A case that has had no rerun yet may be noisy too.
        suspects = sum(
            case.reruns is None or _has_noise(case, self._gate) for case in kept
        )
        return [case for case in kept if self._is_open(case, self._dropped + suspects)]

    def _is_all_noise(self, case: Case) -> bool:
        return all(is_noisy(case, metric) for metric in moved_metrics(case, self._gate))

    def _is_open(self, case: Case, noisy_cases: int) -> bool:
        metrics = moved_metrics(case, self._gate)
        return any(standing(case, metric, noisy_cases) == "open" for metric in metrics)


def _is_worth_asking_again(base: Outcome, head: Outcome) -> bool:
    lacks = [side for side in (base, head) if side.cause == "unavailable"]
    if lacks:  # a key or a file that is absent stays absent
        return all(map(is_transient, lacks))
    return needs_second_ask(base, head)


def _has_noise(case: Case, gate: Gate) -> bool:
    return case.reruns is not None and any(
        is_noisy(case, metric) for metric in moved_metrics(case, gate)
    )


def _pairs_asked(case: Case) -> int:
    return 1 + (len(case.reruns.base) if case.reruns else 0)


def _may_leave_state(case: Case) -> bool:
    """A case that passes only once in a process would look like noise in a warm one."""
    if case.reruns is None or not first_run_gain(case, "pass_rate"):
        return False
    return case.reruns.base[0].status == case.reruns.head[0].status == "fail"


def _obstacle_in(base: Outcome, head: Outcome) -> Outcome:
    """The outcome that keeps a pair from being evidence."""
    head_is_at_fault = head.status == "ungraded" or head.cause == "unavailable"
    outcome = head if head_is_at_fault else base
    return Outcome(
        outcome.status,
        outcome.reason,
        cause=outcome.cause,
        error=outcome.error,
        hint=outcome.hint,
    )


def _wants_repeat(suite: SuiteResult, is_shard: bool) -> bool:
    if any(regressed_cases(suite)):
        return False
    if is_shard:  # only the merge can tell, and it can run nothing
        return suite.repeats is None or suite.repeats.rounds < FIXED_REPEATS
    rulings = {rule_on(limit) for limit in limits_of(suite)}
    return "repeat" in rulings and "fail" not in rulings


def _what_spoiled(cases: list[Case], pairs: list[RunPair]) -> Outcome | None:
    """Why a repeat does not count: over half of the cases that had an answer have none."""
    again = [
        pair
        for case, pair in zip(cases, pairs, strict=True)
        if case.base and is_evidence(case.base, case.head)
    ]
    spoiled = [pair for pair in again if not is_evidence(*pair)]
    # What the budget leaves graded is not a fair sample: the cache decides it.
    unaffordable = [
        pair for pair in spoiled if JUDGE_BUDGET in (pair[0].error, pair[1].error)
    ]
    if unaffordable:
        return _obstacle_in(*unaffordable[0])
    return _obstacle_in(*spoiled[0]) if len(spoiled) > len(again) / 2 else None


def _store_repeats(cases: list[Case], history: list[list[RunPair]]) -> None:
    for case, pairs in zip(cases, zip(*history, strict=True), strict=True):
        if any(base != head for base, head in pairs):
            case.repeats = Reruns(
                [base for base, _ in pairs], [head for _, head in pairs]
            )

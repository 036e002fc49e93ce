"""Runs a suite on both sides, and again until noise can be told from a change.

The steps are screen, confirm and repeat. What they find is stored in the suite's
cases, from which the gate decides.
"""

import itertools
from collections.abc import Sequence

from evalharness.gate.changes import (
    MAX_PAIRS,
    MIN_PAIRS,
    RunPair,
    cannot_be_traded,
    counts_as_rerun,
    first_run_gain,
    has_noise,
    is_evidence,
    is_noisy,
    lost_ground,
    moved_metrics,
    pairs_asked,
    state_of_move,
)
from evalharness.gate.verdicts import regressions
from evalharness.gate.limits import is_waived, losses_of, safely_bounded
from evalharness.gate.trends import FIXED_REPEATS, rule_on
from evalharness.metrics import PASS_RATE
from evalharness.metrics.metric import Metric
from evalharness.results import (
    JUDGE_BUDGET,
    Case,
    Outcome,
    Repeats,
    Reruns,
    SuiteResult,
)
from evalharness.execute.backlog import is_transient
from evalharness.execute.scheduler import WAITS, Caller

# Reruns end after this many pairs in a row that do not count. It bounds the cost of an
# outage that we do not recognise as one.
MAX_FRUITLESS_PAIRS = 100


class PairedRuns:
    """One suite's runs on the base and the head, the caller's two sessions."""

    def __init__(
        self, caller: Caller, name: str, judge_calls_per_case: int = 0
    ) -> None:
        self._caller = caller
        self._name = name
        self._judge_calls_a_pair = 2 * judge_calls_per_case
        # A judge varies too, so each rerun gets a grade of its own.
        self._rerun_numbers = itertools.count(1)

    def screen(self, ids: Sequence[str]) -> list[RunPair]:
        """One pair of outcomes for each case."""
        pairs = self._run(ids, "both sides", 0)
        return self.ask_again(dict(zip(ids, pairs, strict=True)))

    def ask_again(self, pairs: dict[str, RunPair]) -> list[RunPair]:
        """The pairs, with a new one wherever a passing fault may hide a move."""
        unsure = [case_id for case_id, pair in pairs.items() if _may_hide_a_move(*pair)]
        # The second pair stands whatever it shows. Picking one would favour a side.
        again = dict(zip(unsure, self._run(unsure, "asking again", 0), strict=True))
        return list((pairs | again).values())

    def confirm(self, suite: SuiteResult) -> None:
        """Rerun each case that moved, until it is confirmed or dropped as noise."""
        moved = _MovedCases(suite)
        obstacles: dict[str, Outcome] = {}  # the latest, by id
        latest: Outcome | None = None
        fruitless_rounds = fruitless_pairs = 0
        while batch := self._next_batch(moved.still_open()):
            met = self._rerun(batch)
            obstacles.update(met)
            latest = next(reversed(met.values()), latest)
            if len(met) < len(batch):
                fruitless_rounds = fruitless_pairs = 0
                continue
            fruitless_pairs += len(batch)
            if fruitless_pairs >= MAX_FRUITLESS_PAIRS:
                break
            if self._is_hopeless(list(met.values())):
                break
            if fruitless_rounds < len(WAITS):
                self._caller.pause(fruitless_rounds)
            fruitless_rounds += 1

        for case in moved.still_open():
            case.reruns = case.reruns or Reruns([], [])
            # A case that was never rerun was stopped by what stopped the others. With
            # no obstacle at all, its move has held for MAX_PAIRS pairs, and stands.
            case.reruns.stopped_by = obstacles.get(case.id, latest)

    def repeat(self, suite: SuiteResult, *, is_shard: bool = False) -> None:
        """Run the whole suite again while its noisy cases may have got worse."""
        rerun = [case for case in suite.cases if case.reruns]
        if is_waived(suite) or not any(has_noise(case, suite.gate) for case in rerun):
            return
        ids = [case.id for case in suite.cases]
        history: list[list[RunPair]] = []
        spoiled_rounds = 0
        while len(history) < suite.gate.rounds and _wants_repeat(suite, is_shard):
            self._caller.restart()
            pairs = self._run(ids, "repeating", next(self._rerun_numbers))
            obstacle = _what_spoiled(suite.cases, pairs)
            if obstacle is None:
                history.append([(b.in_brief(), h.in_brief()) for b, h in pairs])
                suite.repeats = Repeats(len(history))
                _store_repeats(suite.cases, history)
            elif spoiled_rounds == len(WAITS) or self._is_hopeless([obstacle]):
                suite.repeats = Repeats(len(history), stopped_by=obstacle)
                return
            else:
                self._caller.pause(spoiled_rounds)
                spoiled_rounds += 1

    def _run(self, ids: Sequence[str], step: str, number: int) -> list[RunPair]:
        base, head = self._caller.run(ids, f"{self._name} ({step})", number)
        scorer = self._caller.sessions[-1].scorer
        return [
            (before, scorer.beside_base(case_id, before, now))
            for case_id, before, now in zip(ids, base, head, strict=True)
        ]

    def _next_batch(self, open_cases: list[Case]) -> list[Case]:
        batch = [case for case in open_cases if pairs_asked(case) < MAX_PAIRS]
        if not self._judge_calls_a_pair:
            return batch
        # On a short budget, a few confirmed losses decide more than many begun.
        calls_a_case = self._judge_calls_a_pair * MIN_PAIRS
        affordable = self._caller.grader.calls_left // calls_a_case
        return batch[: max(1, affordable)]

    def _rerun(self, cases: list[Case]) -> dict[str, Outcome]:
        """Add a pair to each case. Returns, by id, what kept a pair from counting."""
        if any(_may_leave_state(case) for case in cases):
            self._caller.restart()
        ids = [case.id for case in cases]
        pairs = self._run(ids, "confirming", next(self._rerun_numbers))
        obstacles = {}
        for case, (base, head) in zip(cases, pairs, strict=True):
            case.reruns = case.reruns or Reruns([], [])
            case.reruns.base.append(base.in_brief())
            case.reruns.head.append(head.in_brief())
            if not counts_as_rerun(case, base, head):
                obstacles[case.id] = _obstacle_in(base, head)
        return obstacles

    def _is_hopeless(self, obstacles: list[Outcome]) -> bool:
        """Whether asking again would meet the same, since these were retried."""
        if self._caller.service_is_down:
            return True
        return all(_was_retried(obstacle) for obstacle in obstacles)


class _MovedCases:
    """The cases that moved in the first run, less those dropped as noise since."""

    def __init__(self, suite: SuiteResult) -> None:
        self._gate = suite.gate
        self._safe = safely_bounded(suite)
        self._kept = [case for case in suite.cases if self._to_confirm(case)]
        self._kept.sort(key=self._urgency)
        self._dropped = 0

    def still_open(self) -> list[Case]:
        """Those that need another pair, the most urgent first."""
        kept = [case for case in self._kept if not self._is_all_noise(case)]
        self._dropped += len(self._kept) - len(kept)
        self._kept = kept
        noisy_cases = self._dropped + sum(self._may_be_noisy(case) for case in kept)
        return [case for case in kept if self._is_open(case, noisy_cases)]

    def _to_confirm(self, case: Case) -> list[Metric]:
        return [
            metric
            for metric in moved_metrics(case, self._gate)
            if metric not in self._safe or cannot_be_traded(case, metric)
        ]

    def _urgency(self, case: Case) -> tuple[bool, bool]:
        """Losses sort first, and among them the critical ones."""
        return not lost_ground(case, self._gate), case.priority != "critical"

    def _is_all_noise(self, case: Case) -> bool:
        return all(is_noisy(case, each) for each in self._to_confirm(case))

    def _may_be_noisy(self, case: Case) -> bool:
        return case.reruns is None or has_noise(case, self._gate)

    def _is_open(self, case: Case, noisy_cases: int) -> bool:
        metrics = self._to_confirm(case)
        return any(state_of_move(case, each, noisy_cases) == "open" for each in metrics)


def _may_hide_a_move(base: Outcome, head: Outcome) -> bool:
    """Whether a passing fault may be all that hides a difference.

    Say the base timed out once, on the very case that the head gets wrong. Both
    sides failed, so the regression would read as "still failing".
    """
    lacking = [side for side in (base, head) if side.cause == "unavailable"]
    if lacking:  # a key or a file that is absent stays absent
        return all(is_transient(side) for side in lacking)
    if base.is_answer or base.cause == "missing":
        return False
    return head.status != "pass"


def _may_leave_state(case: Case) -> bool:
    """Whether its next rerun needs new processes.

    Say a case registers a user, and so passes only once in a process. It flipped in the
    first run, and then failed on both sides. In warm ones it would look like noise.
    """
    if case.reruns is None or not first_run_gain(case, PASS_RATE):
        return False
    return case.reruns.base[0].status == case.reruns.head[0].status == "fail"


def _was_retried(outcome: Outcome) -> bool:
    return outcome.cause == "unavailable" or outcome.status == "ungraded"


def _obstacle_in(base: Outcome, head: Outcome) -> Outcome:
    """The outcome that keeps a pair from counting, with what explains it."""
    outcome = head if _was_retried(head) else base
    obstacle = outcome.in_brief()
    obstacle.reason = outcome.reason
    obstacle.hint = outcome.hint
    return obstacle


def _wants_repeat(suite: SuiteResult, is_shard: bool) -> bool:
    if any(regressions(suite)):
        return False
    lacks_fixed_repeats = suite.repeats is None or suite.repeats.rounds < FIXED_REPEATS
    if is_shard:  # only the merge can tell, and it can run nothing
        return lacks_fixed_repeats
    if suite.gate.group_metrics and lacks_fixed_repeats:  # nor can its group
        return True
    rulings = {rule_on(loss.trend) for loss in losses_of(suite)}
    return "repeat" in rulings and "fail" not in rulings


def _what_spoiled(cases: list[Case], pairs: list[RunPair]) -> Outcome | None:
    """Why a repeat does not count, if it does not."""
    answered_at_first = 0
    obstacles = []
    for case, (base, head) in zip(cases, pairs, strict=True):
        if case.base and is_evidence(case.base, case.head):
            answered_at_first += 1
            if not is_evidence(base, head):
                obstacles.append(_obstacle_in(base, head))
    for obstacle in obstacles:
        # What a spent budget leaves graded is no fair sample: the cache picks it.
        if obstacle.error == JUDGE_BUDGET:
            return obstacle
    if len(obstacles) > answered_at_first / 2:
        return obstacles[0]
    return None


def _store_repeats(cases: list[Case], history: list[list[RunPair]]) -> None:
    by_case = zip(*history, strict=True)
    for case, pairs in zip(cases, by_case, strict=True):
        bases = [base for base, _ in pairs]
        heads = [head for _, head in pairs]
        if bases != heads:
            case.repeats = Reruns(bases, heads)

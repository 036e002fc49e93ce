"""The runs that tell noise from a change: of the cases that moved, and then of all."""

from dataclasses import replace
from itertools import chain

from evalharness.gate import changes
from evalharness.gate.journal import (
    WAITS,
    Batch,
    GatePlan,
    Observed,
    Pairs,
    Steps,
    pairs_by_id,
)
from evalharness.gate.rules import clearly_decided, decide, is_main, other_metrics
from evalharness.gate.trends import FIXED_REPEATS
from evalharness.gate.verdicts import regressions
from evalharness.metrics import PASS_RATE, Metric
from evalharness.results import (
    JUDGE_BUDGET,
    Case,
    Outcome,
    Repeats,
    Reruns,
    RunPair,
    SuiteResult,
)

# Reruns end after this many pairs in a row that do not count. It bounds the cost of an
# outage that we do not recognise as one.
MAX_FRUITLESS_PAIRS = 100
_OTHERS_STRICTNESS = 5


def confirm(plan: GatePlan, suite: SuiteResult) -> Steps[tuple[SuiteResult, int]]:
    """Reruns each case that moved or is critical, until a loss is confirmed or dropped.

    Also returns the number of rounds that it took.
    """
    if not any(case.base and case.base.is_answer for case in suite.cases):
        return suite, 0  # such a base has nothing to lose, however often it is asked
    watch = _Watch(suite)
    obstacles: dict[str, Outcome] = {}  # the latest, by id
    latest: Outcome | None = None
    rounds = fruitless_rounds = fruitless_pairs = 0
    wait = None
    while cases := (yield from _affordable(plan, watch.still_open())):
        rounds += 1
        ids = [case.id for case in cases]
        restart = any(map(_may_leave_state, cases))
        observed = yield Batch(
            "confirming", ids, round=rounds, restart=restart, wait=wait
        )
        met = watch.add(pairs_by_id(ids, observed))
        obstacles.update(met)
        latest = next(reversed(met.values()), latest)
        wait = None
        if len(met) < len(cases):
            fruitless_rounds = fruitless_pairs = 0
            continue
        fruitless_pairs += len(cases)
        if fruitless_pairs >= MAX_FRUITLESS_PAIRS:
            break
        if _is_hopeless(observed, *met.values()):
            break
        if fruitless_rounds < len(WAITS):
            wait = fruitless_rounds
        fruitless_rounds += 1

    for case in watch.still_open():
        # A case that was never rerun was stopped by what stopped the others. With no
        # obstacle at all, its move has held for MAX_PAIRS pairs, and stands.
        obstacle = obstacles.get(case.id, latest)
        reruns = replace(case.reruns or Reruns([], []), stopped_by=obstacle)
        watch.cases[case.id] = replace(case, reruns=reruns)
    cases = [_as_reported(watch.cases.get(case.id, case)) for case in suite.cases]
    return replace(suite, cases=cases), rounds


class _Watch:
    """The cases that moved at first or are critical, with their reruns so far."""

    def __init__(self, suite: SuiteResult) -> None:
        self._gate = suite.gate
        self._decided = clearly_decided(suite)
        self._critical = {case.id for case in suite.cases if changes.has_own_rate(case)}
        self._moved = {case.id for case in suite.cases if self._to_confirm(case)}
        self._dropped = 0  # those that had moved, and proved to be noise
        watched = self._moved | self._critical
        cases = [case for case in suite.cases if case.id in watched]
        cases.sort(key=self._urgency)
        self.cases = {case.id: case for case in cases}

    def still_open(self) -> list[Case]:
        """Those that need another pair, the most urgent first."""
        noisy = 0
        for case_id in list(self._moved):
            case = self.cases[case_id]
            if all(changes.is_noisy(case, each) for each in self._to_confirm(case)):
                self._moved.remove(case_id)
                self._dropped += 1
            elif case.reruns is None or changes.has_noise(case, self._gate):
                noisy += 1
        noisy += self._dropped
        return [case for case in self.cases.values() if self._is_open(case, noisy)]

    def add(self, pairs: Pairs) -> dict[str, Outcome]:
        """Returns, by id, what kept a pair from counting."""
        obstacles = {}
        for case_id, (base, head) in pairs.items():
            case = self.cases[case_id]
            earlier = case.reruns or Reruns([], [])
            reruns = Reruns([*earlier.base, base], [*earlier.head, head])
            self.cases[case_id] = replace(case, reruns=reruns)
            if not changes.counts_as_rerun(case, base, head):
                obstacles[case_id] = _obstacle_in(base, head)
        return obstacles

    def _to_confirm(self, case: Case) -> list[Metric]:
        moved = [
            metric
            for metric in changes.moved_metrics(case, self._gate)
            if metric not in self._decided or changes.cannot_be_traded(case, metric)
        ]
        return moved + changes.broken_assertions(case, self._gate)

    def _urgency(self, case: Case) -> tuple[bool, bool]:
        """Losses sort first, and among them the critical ones."""
        return not changes.lost_ground(case, self._gate), case.priority != "critical"

    def _is_open(self, case: Case, noisy_cases: int) -> bool:
        states = []
        if case.id in self._critical:
            states.append(changes.state_of_rate(case, len(self._critical)))
        if case.id in self._moved:
            for metric in self._to_confirm(case):
                rivals = noisy_cases * self._strictness(metric)
                states.append(changes.state_of_move(case, metric, rivals))
        return "open" in states

    def _strictness(self, metric: Metric) -> int:
        """Or each further metric would confirm as many false moves as the first."""
        if is_main(metric.name, self._gate) or metric.assertion is not None:
            return 1
        return _OTHERS_STRICTNESS * other_metrics(self._gate)


def _affordable(plan: GatePlan, open_cases: list[Case]) -> Steps[list[Case]]:
    """On a short budget, a few confirmed losses decide more than many begun."""
    cases = list(filter(changes.may_be_rerun, open_cases))
    if not cases or not plan.judge_calls_per_case:
        return cases
    # Other suites share the budget, so ask how it stands now.
    observed = yield Batch("confirming", [])
    calls_a_case = 2 * plan.judge_calls_per_case * changes.MIN_PAIRS
    return cases[: max(1, observed.judge_calls_left // calls_a_case)]


def _may_leave_state(case: Case) -> bool:
    """Whether its next rerun needs new processes.

    Say a case registers a user, and so passes only once in a process. It flipped in the
    first run, and then failed on both sides. In warm ones it would look like noise.
    """
    if case.reruns is None or not changes.first_run_gain(case, PASS_RATE):
        return False
    base, head = case.reruns.pairs[0]
    return base.failed and head.failed


def _as_reported(case: Case) -> Case:
    """Only the first pair keeps its details, so a fall's evidence is put first."""
    if case.reruns is None:
        return case
    pairs = [case.pair, *case.reruns.pairs]
    if changes.fails_more_often(case):
        for place, (base, head) in enumerate(pairs):
            is_loss = base.passed and not head.passed
            if is_loss and changes.counts_as_rerun(case, base, head):
                pairs[0], pairs[place] = pairs[place], pairs[0]
                break
    (base, head), *later = pairs
    reruns = _in_brief(later)
    reruns.stopped_by = case.reruns.stopped_by
    return replace(case, base=base, head=head, reruns=reruns)


def _in_brief(pairs: list[RunPair]) -> Reruns:
    bases = [base.as_rerun() for base, _ in pairs]
    heads = [head.as_rerun() for _, head in pairs]
    return Reruns(bases, heads)


def repeat(plan: GatePlan, suite: SuiteResult, first_round: int) -> Steps[SuiteResult]:
    """Runs the whole suite again while its noisy cases may have got worse."""
    gate = suite.gate
    is_noisy = any(changes.has_noise(case, gate) for case in suite.cases if case.reruns)
    if suite.is_waived or not (is_noisy or gate.is_timed):
        return suite
    # Only a merge of shards, or a group, can judge their noise, and it can run nothing.
    is_judged_later = plan.is_shard or gate.group_metrics
    least = FIXED_REPEATS if is_noisy and is_judged_later else 0
    ids = list(plan.priorities)
    history: list[Pairs] = []
    spoiled_rounds = 0
    wait = None
    while len(history) < gate.rounds and _wants_repeat(plan, suite, least):
        number = first_round + len(history) + spoiled_rounds
        observed = yield Batch("repeating", ids, round=number, restart=True, wait=wait)
        pairs = pairs_by_id(ids, observed)
        obstacle = _what_spoiled(suite.cases, pairs)
        if obstacle is None:
            history.append(pairs)
            cases = [_with_repeats(case, history) for case in suite.cases]
            suite = replace(suite, cases=cases, repeats=Repeats(len(history)))
            wait = None
        elif spoiled_rounds == len(WAITS) or _is_hopeless(observed, obstacle):
            return replace(suite, repeats=Repeats(len(history), stopped_by=obstacle))
        else:
            wait = spoiled_rounds
            spoiled_rounds += 1
    return suite


def _wants_repeat(plan: GatePlan, suite: SuiteResult, least: int) -> bool:
    if any(regressions(suite)):
        return False
    if suite.runs <= least:
        return True
    rulings = set()
    for decision in decide(suite.gate, [suite]):
        # A shard's further repeats would bias the merge, but for their times.
        if not plan.is_shard or suite.gate.is_latency(decision.rule.name):
            rulings.add(decision.ruling)
    return "repeat" in rulings and "fail" not in rulings


def _what_spoiled(cases: list[Case], pairs: Pairs) -> Outcome | None:
    """Why a repeat does not count, if it does not."""
    again = [pairs[case.id] for case in cases if changes.is_evidence(*case.pair)]
    obstacles = [
        _obstacle_in(*each) for each in again if not changes.is_evidence(*each)
    ]
    for obstacle in obstacles:
        # What a spent budget leaves graded is no fair sample: the cache picks it.
        if obstacle.error == JUDGE_BUDGET:
            return obstacle
    if len(obstacles) > len(again) / 2:
        return obstacles[0]
    return None


def _with_repeats(case: Case, history: list[Pairs]) -> Case:
    """They are left out where every run was alike."""
    pairs = [each[case.id] for each in history]
    first = case.head.in_brief()
    runs = chain(case.pair, *pairs)
    if all(run.in_brief() == first for run in runs):
        return case
    return replace(case, repeats=_in_brief(pairs))


def _is_hopeless(observed: Observed, *obstacles: Outcome) -> bool:
    """Whether asking again would meet the same, since these were retried."""
    return observed.service_is_down or all(map(_was_retried, obstacles))


def _was_retried(outcome: Outcome) -> bool:
    return outcome.is_unavailable or outcome.status == "ungraded"


def _obstacle_in(base: Outcome, head: Outcome) -> Outcome:
    """The outcome that keeps a pair from counting, with what explains it."""
    outcome = head if _was_retried(head) else base
    return replace(outcome.in_brief(), reason=outcome.reason, hint=outcome.hint)

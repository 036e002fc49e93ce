"""Screen, confirm and repeat: the runs that tell noise from a change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalharness.gate.changes import (
    MAX_CRITICAL_PAIRS,
    MAX_PAIRS,
    MIN_PAIRS,
    RunPair,
    broken_assertions,
    cannot_be_traded,
    counts_as_rerun,
    first_run_gain,
    has_noise,
    has_own_rate,
    is_evidence,
    is_noisy,
    lost_ground,
    moved_metrics,
    pairs_asked,
    state_of_move,
    state_of_rate,
)
from evalharness.gate.gaps import are_too_many, is_unanswered
from evalharness.gate.journal import (
    WAITS,
    Batch,
    GatePlan,
    Observed,
    Steps,
    is_transient,
)
from evalharness.gate.rules import clearly_decided, decide, is_waived, other_metrics
from evalharness.gate.trends import FIXED_REPEATS
from evalharness.gate.verdicts import regressions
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
from evalharness.terms import Gate

# Reruns end after this many pairs in a row that do not count. It bounds the cost of an
# outage that we do not recognise as one.
MAX_FRUITLESS_PAIRS = 100
_OTHERS_STRICTNESS = 5
_MORE_TRIES = 2


def screen(plan: GatePlan) -> Steps[SuiteResult]:
    """Each case runs once on each side."""
    ids = list(plan.priorities)
    observed = yield Batch("both sides", ids)
    pairs = yield from ask_again(pairs_by_id(ids, observed), plan.suite.gate)
    return with_pairs(plan, pairs)


def ask_again(pairs: dict[str, RunPair], gate: Gate) -> Steps[dict[str, RunPair]]:
    """The pairs, with a new one wherever a passing fault may hide a move."""
    unsure = [case_id for case_id, pair in pairs.items() if _may_hide_a_move(*pair)]
    if not unsure:
        return pairs
    # The second pair stands whatever it shows. Picking one would favour a side.
    observed = yield Batch("asking again", unsure)
    pairs = pairs | pairs_by_id(unsure, observed)
    # An outage that we do not recognise may end, and then need not stop the change.
    for _ in range(_MORE_TRIES):
        silent = [key for key in unsure if all(map(_failed_silently, pairs[key]))]
        if not are_too_many(len(silent), len(pairs), gate):
            break
        observed = yield Batch("asking again", silent, wait=0)
        pairs |= pairs_by_id(silent, observed)
    return pairs


def _failed_silently(outcome: Outcome) -> bool:
    return outcome.status == "fail" and is_unanswered(outcome)


def pairs_by_id(ids: Sequence[str], observed: Observed) -> dict[str, RunPair]:
    bases, heads = observed.outcomes
    return dict(zip(ids, zip(bases, heads, strict=True), strict=True))


def with_pairs(plan: GatePlan, pairs: Mapping[str, RunPair]) -> SuiteResult:
    cases = []
    for case_id, priority in plan.priorities.items():
        base, head = pairs[case_id]
        cases.append(Case(case_id, "", "", priority, head, base))
    return replace(plan.suite, cases=cases)


def confirm(plan: GatePlan, suite: SuiteResult) -> Steps[tuple[SuiteResult, int]]:
    """Reruns each case that moved or is critical, until a loss is confirmed or dropped.

    Also returns the number of rounds that it took.
    """
    if not any(case.base and case.base.is_answer for case in suite.cases):
        return suite, 0  # such a base has nothing to lose, however often it is asked
    moved = _MovedCases(suite)
    obstacles: dict[str, Outcome] = {}  # the latest, by id
    latest: Outcome | None = None
    rounds = fruitless_rounds = fruitless_pairs = 0
    wait = None
    while cases := (yield from _affordable(plan, moved.still_open())):
        rounds += 1
        ids = [case.id for case in cases]
        restart = any(map(_may_leave_state, cases))
        observed = yield Batch(
            "confirming", ids, round=rounds, restart=restart, wait=wait
        )
        met = moved.add(pairs_by_id(ids, observed))
        obstacles.update(met)
        latest = next(reversed(met.values()), latest)
        wait = None
        if len(met) < len(cases):
            fruitless_rounds = fruitless_pairs = 0
            continue
        fruitless_pairs += len(cases)
        if fruitless_pairs >= MAX_FRUITLESS_PAIRS:
            break
        if _is_hopeless(list(met.values()), observed):
            break
        if fruitless_rounds < len(WAITS):
            wait = fruitless_rounds
        fruitless_rounds += 1

    for case in moved.still_open():
        # A case that was never rerun was stopped by what stopped the others. With no
        # obstacle at all, its move has held for MAX_PAIRS pairs, and stands.
        moved.stop(case.id, obstacles.get(case.id, latest))
    cases = [moved.settled(case) for case in suite.cases]
    return replace(suite, cases=cases), rounds


def _affordable(plan: GatePlan, open_cases: list[Case]) -> Steps[list[Case]]:
    """On a short budget, a few confirmed losses decide more than many begun."""
    cases = [case for case in open_cases if pairs_asked(case) < _most_pairs(case)]
    if not cases or not plan.judge_calls_per_case:
        return cases
    # Other suites share the budget, so ask how it stands now.
    observed = yield Batch("confirming", [])
    calls_a_case = 2 * plan.judge_calls_per_case * MIN_PAIRS
    return cases[: max(1, observed.judge_calls_left // calls_a_case)]


def _most_pairs(case: Case) -> int:
    return MAX_CRITICAL_PAIRS if has_own_rate(case) else MAX_PAIRS


def repeat(plan: GatePlan, suite: SuiteResult, first_round: int) -> Steps[SuiteResult]:
    """Runs the whole suite again while its noisy cases may have got worse."""
    rerun = [case for case in suite.cases if case.reruns]
    is_noisy = any(has_noise(case, suite.gate) for case in rerun)
    if is_waived(suite) or not (is_noisy or suite.gate.is_timed):
        return suite
    # Only a merge of shards, or a group, can judge their noise, and it can run nothing.
    is_judged_later = plan.is_shard or suite.gate.group_metrics
    least = FIXED_REPEATS if is_noisy and is_judged_later else 0
    ids = list(plan.priorities)
    history: list[list[RunPair]] = []
    spoiled_rounds = 0
    wait = None
    while len(history) < suite.gate.rounds and _wants_repeat(plan, suite, least):
        number = first_round + len(history) + spoiled_rounds
        observed = yield Batch("repeating", ids, round=number, restart=True, wait=wait)
        pairs = list(pairs_by_id(ids, observed).values())
        obstacle = _what_spoiled(suite.cases, pairs)
        if obstacle is None:
            history.append([(b.as_rerun(), h.as_rerun()) for b, h in pairs])
            suite = _with_repeats(suite, history)
            wait = None
        elif spoiled_rounds == len(WAITS) or _is_hopeless([obstacle], observed):
            return replace(suite, repeats=Repeats(len(history), stopped_by=obstacle))
        else:
            wait = spoiled_rounds
            spoiled_rounds += 1
    return suite


def _is_hopeless(obstacles: list[Outcome], observed: Observed) -> bool:
    """Whether asking again would meet the same, since these were retried."""
    return observed.service_is_down or all(map(_was_retried, obstacles))


class _MovedCases:
    """The cases that moved at first or are critical, with their reruns so far."""

    def __init__(self, suite: SuiteResult) -> None:
        self._gate = suite.gate
        self._decided = clearly_decided(suite)
        self._critical = {case.id for case in suite.cases if has_own_rate(case)}
        moved = [case for case in suite.cases if self._to_confirm(case)]
        self._moved = len(moved)
        self._kept = {case.id for case in moved}  # less those dropped as noise
        watched = self._kept | self._critical
        cases = [case for case in suite.cases if case.id in watched]
        self.cases = {case.id: case for case in sorted(cases, key=self._urgency)}
        # By id, the first rerun that only the head failed: its place, and its pair.
        self._failures: dict[str, tuple[int, RunPair]] = {}

    def still_open(self) -> list[Case]:
        """Those that need another pair, the most urgent first."""
        cases = (self.cases[case_id] for case_id in self._kept)
        kept = [case for case in cases if not self._is_all_noise(case)]
        self._kept = {case.id for case in kept}
        noisy_cases = self._moved - len(kept) + sum(map(self._may_be_noisy, kept))
        return [
            case for case in self.cases.values() if self._is_open(case, noisy_cases)
        ]

    def add(self, pairs: Mapping[str, RunPair]) -> dict[str, Outcome]:
        """Returns, by id, what kept a pair from counting."""
        obstacles = {}
        for case_id, (base, head) in pairs.items():
            case = self.cases[case_id]
            earlier = case.reruns or Reruns([], [])
            bases = [*earlier.base, base.as_rerun()]
            heads = [*earlier.head, head.as_rerun()]
            self.cases[case_id] = replace(case, reruns=Reruns(bases, heads))
            if not counts_as_rerun(case, base, head):
                obstacles[case_id] = _obstacle_in(base, head)
            elif case_id in self._critical and base.status == "pass" != head.status:
                self._failures.setdefault(case_id, (len(earlier.base), (base, head)))
        return obstacles

    def settled(self, case: Case) -> Case:
        """A critical case that fell shows a run that failed, in place of its first."""
        case = self.cases.get(case.id, case)
        if case.id not in self._failures or first_run_gain(case, PASS_RATE) < 0:
            return case
        if state_of_rate(case) != "confirmed":
            return case
        assert case.base is not None
        assert case.reruns is not None
        place, (base, head) = self._failures[case.id]
        bases, heads = list(case.reruns.base), list(case.reruns.head)
        bases[place], heads[place] = case.base.as_rerun(), case.head.as_rerun()
        reruns = replace(case.reruns, base=bases, head=heads)
        return replace(case, base=base, head=head, reruns=reruns)

    def stop(self, case_id: str, obstacle: Outcome | None) -> None:
        case = self.cases[case_id]
        reruns = replace(case.reruns or Reruns([], []), stopped_by=obstacle)
        self.cases[case_id] = replace(case, reruns=reruns)

    def _to_confirm(self, case: Case) -> list[Metric]:
        moved = [
            metric
            for metric in moved_metrics(case, self._gate)
            if metric not in self._decided or cannot_be_traded(case, metric)
        ]
        return moved + broken_assertions(case, self._gate)

    def _urgency(self, case: Case) -> tuple[bool, bool]:
        """Losses sort first, and among them the critical ones."""
        return not lost_ground(case, self._gate), case.priority != "critical"

    def _is_all_noise(self, case: Case) -> bool:
        return all(is_noisy(case, each) for each in self._to_confirm(case))

    def _may_be_noisy(self, case: Case) -> bool:
        return case.reruns is None or has_noise(case, self._gate)

    def _is_open(self, case: Case, noisy_cases: int) -> bool:
        critical = self._critical
        if case.id in critical and state_of_rate(case, len(critical)) == "open":
            return True
        metrics = self._to_confirm(case) if case.id in self._kept else []
        return any(
            state_of_move(case, each, noisy_cases * self._strictness(each)) == "open"
            for each in metrics
        )

    def _strictness(self, metric: Metric) -> int:
        """Or each further metric would confirm as many false moves as the first."""
        is_main = metric.name in (PASS_RATE.name, self._gate.quality)
        if is_main or metric.assertion is not None:
            return 1
        return _OTHERS_STRICTNESS * other_metrics(self._gate)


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


def _wants_repeat(plan: GatePlan, suite: SuiteResult, least: int) -> bool:
    if any(regressions(suite)):
        return False
    if (suite.repeats.rounds if suite.repeats else 0) < least:
        return True
    decisions = decide(suite.gate, [suite])
    if plan.is_shard:  # more repeats would bias the merge, but for their times
        gate = suite.gate
        decisions = [each for each in decisions if gate.is_latency(each.rule.name)]
    rulings = {decision.ruling for decision in decisions}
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


def _with_repeats(suite: SuiteResult, history: list[list[RunPair]]) -> SuiteResult:
    cases = []
    for case, pairs in zip(suite.cases, zip(*history, strict=True), strict=True):
        bases = [base for base, _ in pairs]
        heads = [head for _, head in pairs]
        first = case.head.in_brief()
        is_steady = all(run.in_brief() == first for run in (*bases, *heads))
        if is_steady and case.base and case.base.in_brief() == first:
            cases.append(case)
        else:
            cases.append(replace(case, repeats=Reruns(bases, heads)))
    return replace(suite, cases=cases, repeats=Repeats(len(history)))

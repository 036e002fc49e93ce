"""What became of one case between the base and the head, and whether reruns bear it out."""

from statistics import median
from typing import Literal

from evalharness.compare.statistics import separation_p
from evalharness.results import LOWER_IS_BETTER, Case, Change, Gate, Outcome

MIN_PAIRS = 6  # the first run counts as one
MAX_PAIRS = 20
FALSE_MOVE_CHANCE = 0.001  # shared by all of a suite's noisy cases

Standing = Literal["confirmed", "noisy", "open"]
RunPair = tuple[Outcome, Outcome]  # the base's and the head's


def first_run_change(base: Outcome, head: Outcome) -> Change:
    if "unavailable" in (base.cause, head.cause):
        return "unknown"
    match base.status, head.status:
        case "pass", "fail" | "error":
            return "regressed"
        case "fail", "pass":
            return "fixed"
        case ("pass", "pass") | ("fail", "fail"):
            return "unchanged"
        case "ungraded", "ungraded" if base.digest and base.digest == head.digest:
            return "unchanged"
    return "unknown"


def merit(outcome: Outcome, metric: str) -> float:
    """The score, signed so that more is better."""
    score = outcome.score(metric) or 0.0
    if metric not in LOWER_IS_BETTER:
        return score
    # A searcher that crashes returns no test file, and that must not be a saving.
    return -score if outcome.is_answer else -1.0


def first_run_gain(case: Case, metric: str) -> float:
    """How much better the head did. 0 where the two cannot be compared."""
    if case.base is None or first_run_change(case.base, case.head) == "unknown":
        return 0.0
    return merit(case.head, metric) - merit(case.base, metric)


def moved_metrics(case: Case, gate: Gate) -> list[str]:
    watched = dict.fromkeys(("pass_rate", *gate.metrics))
    return [metric for metric in watched if first_run_gain(case, metric)]


def lost_ground(case: Case, gate: Gate) -> bool:
    return any(first_run_gain(case, metric) < 0 for metric in moved_metrics(case, gate))


def has_full_marks(outcome: Outcome, gate: Gate) -> bool:
    """Whether no base could have done better."""
    return outcome.status == "pass" and all(
        _is_best(outcome, metric) for metric in gate.metrics
    )


def _is_best(outcome: Outcome, metric: str) -> bool:
    best = 0.0 if metric in LOWER_IS_BETTER else 1.0
    return outcome.score(metric) in (None, best)


def needs_second_ask(base: Outcome, head: Outcome) -> bool:
    """Whether a passing fault may be all that hides a difference."""
    return not base.is_answer and base.cause != "missing" and head.status != "pass"


def is_evidence(base: Outcome, head: Outcome) -> bool:
    """Whether a later pair of runs says anything about the code."""
    if base.status in ("error", "ungraded") or head.status == "ungraded":
        return False
    return head.cause != "unavailable" and (base.is_answer or head.is_answer)


def counts_as_rerun(case: Case, base: Outcome, head: Outcome) -> bool:
    if not is_evidence(base, head):
        return False
    # A base that has stopped answering cannot excuse a head that fails again.
    has_stopped = case.base is not None and case.base.is_answer and not base.is_answer
    return head.status == "pass" or not has_stopped


def evidence(case: Case) -> list[RunPair]:
    """The first pair of runs, and the reruns that count."""
    assert case.base is not None
    pairs = [(case.base, case.head)]
    if case.reruns:
        reruns = zip(case.reruns.base, case.reruns.head, strict=False)
        pairs += [pair for pair in reruns if counts_as_rerun(case, *pair)]
    return pairs


def count_wins(better: list[float], worse: list[float]) -> int:
    """How many runs of one side beat every run of the other."""
    to_beat = max(worse)
    return sum(score > to_beat for score in better)


def is_noise(wins: int, pairs: int) -> bool:
    """The better side may miss about one run in four: a case can be noisy and broken."""
    return pairs - wins > (pairs + 2) / 4


def weigh(
    wins: int, pairs: int, noisy_cases: int, *, some_left_out: bool = False
) -> Standing:
    """The more cases are noisy, the likelier it is that one moves steadily by chance."""
    if is_noise(wins, pairs):
        return "noisy"
    # Leaving out the pairs with no answer favours a difference. A sign test allows for it.
    chance = 0.5**wins if some_left_out else separation_p(wins, pairs)
    is_unsteady = wins < pairs or some_left_out
    if pairs >= MIN_PAIRS and chance * (noisy_cases + is_unsteady) <= FALSE_MOVE_CHANCE:
        return "confirmed"
    return "open"


def standing(case: Case, metric: str, noisy_cases: int) -> Standing:
    """Of a case that moved on this metric."""
    pairs = evidence(case)
    base = [merit(base, metric) for base, _ in pairs]
    head = [merit(head, metric) for _, head in pairs]
    wins = count_wins(base, head) if base[0] > head[0] else count_wins(head, base)
    asked = 1 + (len(case.reruns.base) if case.reruns else 0)
    return weigh(wins, len(pairs), noisy_cases, some_left_out=len(pairs) < asked)


def is_noisy(case: Case, metric: str) -> bool:
    """Whether the case moved on this metric, and its reruns did not."""
    if case.reruns is None or not first_run_gain(case, metric):
        return False
    return standing(case, metric, 0) == "noisy"


def is_unsettled(case: Case) -> bool:
    """Whether its reruns had to stop before they confirmed its move or dropped it."""
    return case.reruns is not None and case.reruns.stopped_by is not None


def steady_gain(case: Case, metric: str) -> float:
    """The size of a move that was not dropped as noise. Else 0."""
    if not first_run_gain(case, metric) or is_noisy(case, metric):
        return 0.0
    pairs = evidence(case)
    return median(merit(head, metric) - merit(base, metric) for base, head in pairs)


def classify(case: Case, gate: Gate) -> Change:
    assert case.base is not None
    change = first_run_change(case.base, case.head)
    if case.reruns is None:
        return change
    if is_unsettled(case):
        return "unknown"
    telling = moved_metrics(case, gate) if change == "unchanged" else ["pass_rate"]
    return "flaky" if any(is_noisy(case, metric) for metric in telling) else change

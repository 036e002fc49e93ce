"""What became of one case between the base and the head, and whether that held when it was rerun."""

from evalharness.compare.totals import scores_on
from evalharness.results import Case, Change, Gate, Outcome

RERUNS = 5


def first_impression(base: Outcome, head: Outcome) -> Change:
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


def move(case: Case, metric: str) -> float:
    """Head less base in the first run; 0 where the two cannot be compared."""
    if case.base is None or first_impression(case.base, case.head) == "unknown":
        return 0.0
    return (case.head.score(metric) or 0.0) - (case.base.score(metric) or 0.0)


def needs_reruns(case: Case, gate: Gate) -> bool:
    return any(move(case, metric) for metric in ("pass_rate", *gate.metrics))


def passed_only_once(case: Case) -> bool:
    """Whether a side passed in the first run, and no rerun of either side did."""
    assert case.reruns is not None
    reruns = (*case.reruns.base, *case.reruns.head)
    return bool(move(case, "pass_rate")) and all(run.status != "pass" for run in reruns)


def holds(case: Case, metric: str) -> bool:
    """Whether every run of one side beat every run of the other."""
    if case.base is None or case.reruns is None:
        return True
    base = scores_on([case.base, *case.reruns.base], metric)
    head = scores_on([case.head, *case.reruns.head], metric)
    return not base or not head or max(head) < min(base) or max(base) < min(head)


def classify(case: Case, gate: Gate) -> Change:
    assert case.base is not None
    change = first_impression(case.base, case.head)
    if case.reruns is None:
        return change
    # A rerun that could not be run or graded is no evidence of noise, so it must not excuse a flip.
    base, head = ({run.status for run in runs} for runs in (case.reruns.base, case.reruns.head))
    if "error" in base or "ungraded" in base | head:
        return "unknown"
    watched = ["pass_rate"] if change != "unchanged" else [name for name in gate.metrics if move(case, name)]
    return change if all(holds(case, metric) for metric in watched) else "flaky"

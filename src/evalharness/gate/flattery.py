"""Whether a suite's next version gives the same code a better score."""

from statistics import fmean

from evalharness.findings import Finding, count, shorten
from evalharness.gate import reasons
from evalharness.gate.statistics import sign_flip_p
from evalharness.gate.trends import SLACK
from evalharness.metrics import PASS_RATE, custom_metrics, gated_metrics
from evalharness.metrics.metric import Metric
from evalharness.results import LOOSENS_IT, Outcome, RevisedCase, SuiteResult

_CHANCE = 0.05
_JUMP = 0.05  # of a score between 0 and 1, or as a share of a larger one


def flattery(suite: SuiteResult) -> list[Finding]:
    revision = suite.revision
    if revision is None:
        return []
    failed = [case for case in revision.cases if case.was == "fail"]
    removed = [case for case in failed if case.change == "removed"]
    flips = _gains(suite, revision.cases, PASS_RATE)
    turned = [case for case in failed if flips.get(case.old_id, 0) > 0]

    ways = []
    ids = [case.id for case in removed + turned]
    if removed:
        ways.append(f"drops {count(len(removed), 'failing case')}")
    if turned:
        ways.append(f"makes {count(len(turned), 'failing case')} pass")
    for metric in [*gated_metrics(suite.gate), *custom_metrics(suite.gate)]:
        lift, lifting = _lift(suite, revision.cases, metric)
        if metric != PASS_RATE and lift > _least_lift(suite, metric):
            ways.append(reasons.describe_lift(metric, lift))
            ids += lifting
            break
    # It need not flatter today's code to let a later regression through.
    if not ways and (ids := [case.id for case in revision.cases if _is_looser(case)]):
        ways.append(f"loosens {count(len(ids), 'case')}")
    if not ways:
        return []

    name = f"the new `{suite.name}`"
    if revision.how == "superseded":
        name = f"`{revision.name}`"
    message = f"{name} {' and '.join(ways)}"
    named = shorten(", ".join(f"`{each}`" for each in dict.fromkeys(ids)), 300)
    hint = (
        f"The code is no better for it. Check that the suite was wrong about {named}."
    )
    return [Finding("revision-flatters", "warning", message, suite.file, hint=hint)]


def _is_looser(case: RevisedCase) -> bool:
    return any(each.endswith(LOOSENS_IT) for each in case.differences)


def _least_lift(suite: SuiteResult, metric: Metric) -> float:
    """Any gain counts in a metric that gates, and only a jump in another."""
    if metric.name in suite.gate.metrics:
        return SLACK
    return _JUMP * max(1, abs(suite.head.metrics.get(metric.name, 0)))


def _lift(
    suite: SuiteResult, cases: list[RevisedCase], metric: Metric
) -> tuple[float, list[str]]:
    """What the mean gains, and by which cases. Added ones must not hide it."""
    before = _old_merits(suite, metric)
    gains = _gains(suite, cases, metric)
    removed = {case.old_id for case in cases if case.change == "removed"}
    kept = [id_ for id_ in before if id_ not in removed]
    if not kept:
        return 0.0, []
    old_mean = fmean(before.values())
    new_mean = fmean(before[id_] + gains.get(id_, 0) for id_ in kept)
    weak = {id_ for id_ in removed if before.get(id_, old_mean) < old_mean}
    raised = {id_ for id_, gain in gains.items() if gain > 0}
    lifting = weak | raised
    return new_mean - old_mean, [case.id for case in cases if case.old_id in lifting]


def _gains(
    suite: SuiteResult, cases: list[RevisedCase], metric: Metric
) -> dict[str | None, float]:
    """By old id. Moves that may be noise count if chance will not explain it."""
    before = _old_merits(suite, metric)
    flaky = {case.id for case in suite.cases if case.change == "flaky"}
    certain: dict[str | None, float] = {}
    doubtful: dict[str | None, float] = {}
    were_asked_again = False
    for case in cases:
        after = _merit(case.outcome, metric)
        if after is None or case.old_id not in before:
            continue
        # A score of the suite's own may differ with each answer, and not be flaky.
        may_vary = not case.same_answer and (case.old_id in flaky or metric.is_custom)
        gains = doubtful if may_vary or case.change == "rescored" else certain
        gains[case.old_id] = after - before[case.old_id]
        were_asked_again |= gains is doubtful and not case.same_answer

    moves = list(doubtful.values())
    if sum(moves) <= SLACK:
        return certain
    # Any other corpus shifts a mean a little, but a steady pass is no accident.
    is_steady = metric == PASS_RATE and not flaky
    # On the same answers only a scorer or the judge can vary, and would both ways.
    is_one_way = not were_asked_again and min(moves) >= 0
    if is_steady or is_one_way or sign_flip_p(moves) < _CHANCE:
        return certain | doubtful
    return certain


def _old_merits(suite: SuiteResult, metric: Metric) -> dict[str | None, float]:
    merits = {case.id: _merit(case.head, metric) for case in suite.cases}
    return {id_: merit for id_, merit in merits.items() if merit is not None}


def _merit(outcome: Outcome | None, metric: Metric) -> float | None:
    """The score, signed so that more is better. None where it was not measured."""
    if outcome is None or not outcome.is_measured:
        return None
    score = outcome.score(metric.name)
    return None if score is None else score * metric.direction

"""Whether a suite's next version gives the same code a better score."""

from statistics import fmean

from evalharness.findings import Finding, count, distinct, listed
from evalharness.gate.reasons import points
from evalharness.gate.statistics import sign_flip_p
from evalharness.gate.trends import SLACK
from evalharness.metrics import PASS_RATE, Metric, custom_metrics, gated_metrics
from evalharness.results import LOOSENS_IT, Outcome, RevisedCase, SuiteResult

_CHANCE = 0.05
_JUMP = 0.05  # of a score between 0 and 1, or as a share of a larger one

_Cases = list[RevisedCase]
_ByOldId = dict[str | None, float]


def flattery(suite: SuiteResult) -> list[Finding]:
    revision = suite.revision
    if revision is None:
        return []
    ways = _ways(suite, revision.cases)
    if not ways:
        return []
    name = f"the new `{suite.name}`"
    if revision.how == "superseded":
        name = f"`{revision.name}`"
    ids = [case.id for cases in ways.values() for case in cases]
    named = listed(distinct(ids), 300)
    message = f"{name} {' and '.join(ways)}"
    hint = (
        f"The code is no better for it. Check that the suite was wrong about {named}."
    )
    return [Finding("revision-flatters", "warning", message, suite.file, hint=hint)]


def _ways(suite: SuiteResult, cases: _Cases) -> dict[str, _Cases]:
    """What the new version does, in words, with the cases that it does so by."""
    ways = {}
    failed = [case for case in cases if case.was == "fail"]
    if removed := [case for case in failed if case.change == "removed"]:
        ways[f"drops {count(removed, 'failing case')}"] = removed
    flips = _gains(suite, cases, PASS_RATE)
    if turned := [case for case in failed if flips.get(case.old_id, 0) > 0]:
        ways[f"makes {count(turned, 'failing case')} pass"] = turned

    for metric in gated_metrics(suite.gate) + custom_metrics(suite.gate):
        lift, lifting = _lift(suite, cases, metric)
        if metric != PASS_RATE and lift > _least_lift(suite, metric):
            ways[f"improves {metric.label} by {points(metric, lift)}"] = lifting
            break
    # It need not flatter today's code to let a later regression through.
    looser = list(filter(_is_looser, cases))
    if looser and not ways:
        ways[f"may loosen {count(looser, 'case')}"] = looser
    return ways


def _is_looser(case: RevisedCase) -> bool:
    got_harder = case.was == "pass" and case.outcome and case.outcome.failed
    may_be = any(each.endswith(LOOSENS_IT) for each in case.differences)
    return may_be and not got_harder


def _least_lift(suite: SuiteResult, metric: Metric) -> float:
    """Any gain counts in a metric that gates, and only a jump in another."""
    if metric.name in suite.gate.metrics:
        return SLACK
    score = suite.head.metrics.get(metric.name, 0)
    return _JUMP * max(1, abs(score))


def _lift(suite: SuiteResult, cases: _Cases, metric: Metric) -> tuple[float, _Cases]:
    """What the mean gains, and by which cases. Added ones must not hide it."""
    before = _old_merits(suite, metric)
    if not before:
        return 0.0, []
    old_mean = fmean(before.values())
    gains = _gains(suite, cases, metric)
    after = dict(before)
    lifting = []
    for case in cases:
        if case.change == "removed":
            if after.pop(case.old_id, old_mean) < old_mean:
                lifting.append(case)
        elif gain := gains.get(case.old_id):
            after[case.old_id] += gain
            if gain > 0:
                lifting.append(case)
    if not after:
        return 0.0, []
    return fmean(after.values()) - old_mean, lifting


def _gains(suite: SuiteResult, cases: _Cases, metric: Metric) -> _ByOldId:
    """Moves that may be noise count if chance will not explain them."""
    before = _old_merits(suite, metric)
    flaky = {case.id for case in suite.cases if case.change == "flaky"}
    certain: _ByOldId = {}
    doubtful: _ByOldId = {}
    were_asked_again = False
    for case in cases:
        after = _merit(case.outcome, metric)
        if after is None or case.old_id not in before:
            continue
        gain = after - before[case.old_id]
        # A score of the suite's own may differ with each answer, and not be flaky.
        may_vary = not case.same_answer and (case.old_id in flaky or metric.is_custom)
        if may_vary or case.change == "rescored":
            doubtful[case.old_id] = gain
            were_asked_again |= not case.same_answer
        else:
            certain[case.old_id] = gain

    moves = doubtful.values()
    if sum(moves) <= SLACK:
        return certain
    # Any other corpus shifts a mean a little, but a steady pass is no accident.
    is_steady = metric == PASS_RATE and not flaky
    # On the same answers only a scorer or the judge can vary, and would both ways.
    is_one_way = not were_asked_again and min(moves) >= 0
    if is_steady or is_one_way or sign_flip_p(moves) < _CHANCE:
        return certain | doubtful
    return certain


def _old_merits(suite: SuiteResult, metric: Metric) -> _ByOldId:
    merits: _ByOldId = {}
    for case in suite.cases:
        merit = _merit(case.head, metric)
        if merit is not None:
            merits[case.id] = merit
    return merits


def _merit(outcome: Outcome | None, metric: Metric) -> float | None:
    """The score, signed so that more is better. None where it was not measured."""
    if outcome is None or not outcome.is_measured:
        return None
    score = outcome.score(metric.name)
    return None if score is None else score * metric.direction

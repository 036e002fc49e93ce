"""Whether a suite measured nothing, since its code lacked something on both sides."""

import math
from collections.abc import Iterator

from evalharness.findings import Finding, count, pass_env_hint
from evalharness.gate.changes import classify, has_full_marks, lost_ground, merit
from evalharness.gate.reasons import accept_command, by_fault, setting, why
from evalharness.gate.totals import scores_on
from evalharness.metrics import (
    METRICS,
    MODEL_METRICS,
    MODEL_USD,
    custom_metrics,
    makes_calls,
)
from evalharness.results import EMPTY_ANSWER, Case, Outcome, SuiteResult
from evalharness.terms import Gate

_FEWEST = 3  # fewer cases that go wrong may well be hard ones
_HIDDEN_ERROR = "If the code hides an error, such as a refused key, let it through."
_LONGER_TIMEOUT = (
    "Raise `timeout` in evalharness.toml, which a maintainer must approve."
)
_NO_CALLS = (
    "The code must take its address from a variable in `relay`. "
    "A service or a searcher also needs `jobs = 1`."
)
_NO_TOKENS = "Have a streamed request ask for its usage, with `stream_options`."
_NO_PRICE = "Upgrade genai-prices, or go by `model_tokens`."


def is_unanswered(outcome: Outcome) -> bool:
    """Whatever its error says. Code that is yet to be written is exempt."""
    if outcome.is_answer:
        return outcome.error == EMPTY_ANSWER
    return outcome.cause != "missing"


def are_too_many(unanswered: int, size: int, gate: Gate) -> bool:
    return unanswered >= min(_FEWEST, size) and unanswered / size > gate.max_unanswered


def of_one_side(suite: SuiteResult) -> Finding | None:
    """For `run`."""
    # Tests with no floor fail by themselves.
    if suite.traits.cases_must_pass and not (suite.gate.min or suite.gate.max):
        return None
    outcomes = suite.heads
    # Where nothing is written yet, there is no score to give.
    if any(outcome.is_answer for outcome in outcomes):
        outcomes = list(filter(is_unanswered, outcomes))
    return _too_many(outcomes, suite)


def of_comparison(suite: SuiteResult) -> Finding | None:
    """Only the first finding is given, since each may explain the next."""
    if suite.gate.unavailable == "warn":
        return _silent_base(suite)
    # Where the base passed, the head's silence was measured, as a loss.
    heads = [case.head for case in suite.cases if not case.pair[0].passed]
    return (
        _lacks_withheld(suite)
        or _too_many(list(filter(is_unanswered, heads)), suite)
        or _silent_base(suite)
        or _nothing_to_lose(suite)
    )


def unseen_model_use(suite: SuiteResult) -> Iterator[Finding]:
    """A rule on what model calls cost must not pass because none were seen."""
    answers = [head for head in suite.heads if head.is_answer]
    for name in suite.gate.metrics:
        # A ceiling of 0 asks for no calls.
        if name not in MODEL_METRICS or suite.gate.max.get(name) == 0:
            continue
        if answers and not any(scores_on(answers, name)):
            hint = _NO_PRICE if name == MODEL_USD else _NO_TOKENS
            if not makes_calls(answers):
                hint = _NO_CALLS
            message = f"the gate goes by `{name}`, but the relay saw none for any case"
            yield _unmeasured(message, hint)
            return


def _lacks_withheld(suite: SuiteResult) -> Finding | None:
    """One look-up may serve many cases, as where the code keeps its client."""
    outcomes = [side for case in suite.cases for side in case.pair]
    name = next((each.withheld for each in outcomes if each.withheld), None)
    failing = sum(map(_fails_on_both, suite.cases))
    if not name or not failing:
        return None
    cases = count(failing, "case")
    message = f"{cases} failed on both sides, and the code looked up {name}"
    return Finding("unavailable", "error", message, hint=pass_env_hint(name))


def _too_many(outcomes: list[Outcome], suite: SuiteResult) -> Finding | None:
    size = len(suite.cases)
    if not are_too_many(len(outcomes), size, suite.gate):
        return None
    usual = by_fault(outcomes)[0][0]
    if usual.hint:
        remedy = usual.hint
    elif all(outcome.cause == "timeout" for outcome in outcomes):
        remedy = _LONGER_TIMEOUT
    elif all(outcome.error == EMPTY_ANSWER for outcome in outcomes):
        remedy = f"The answers were empty. {_HIDDEN_ERROR}"
    else:
        remedy = "Give the code what it lacks, or repair it."
    allowed = _allowing(len(outcomes) / size, suite)
    return _unmeasured(
        f"{len(outcomes):,} of {count(size, 'case')} gave no answer: {why(usual)}",
        f"{remedy} If that many are known to fail so, set {allowed}.",
    )


def _silent_base(suite: SuiteResult) -> Finding | None:
    """A head with full marks has lost nothing, whatever the base would have said."""
    gate = suite.gate
    size = len(suite.cases)
    bases = []
    doubtful = 0
    for case in suite.cases:
        base, head = case.pair
        if is_unanswered(base):
            bases.append(base)
            end_alike = base.cause == head.cause and base.error == head.error
            doubtful += not end_alike and not has_full_marks(head, gate)
    if not are_too_many(len(bases), size, gate):
        return None
    if gate.by == "metric":  # what the base left unanswered would pay for these
        losers = [case for case in suite.cases if lost_ground(case, gate)]
        doubtful += sum(classify(case, gate) != "flaky" for case in losers)
    if not doubtful:
        return None
    usual = by_fault(bases)[0][0]
    return _unmeasured(
        f"{count(doubtful, 'case')} may have regressed, since the base gave no answer "
        f"in {len(bases):,} of {size:,}: {why(usual)}",
        "If the base lacks an untracked file, have git ignore it, and `borrow` it. "
        f"If this change repairs the base, run {accept_command(suite)}.",
    )


def _nothing_to_lose(suite: SuiteResult) -> Finding | None:
    """Code that hides its errors gets every case wrong, and no change can fail."""
    # The suite may be what is wrong, and then a revision is the repair.
    if len(suite.cases) < _FEWEST or suite.gate.max_unanswered == 1 or suite.revision:
        return None
    # All of them, or a new rule could lift this.
    metrics = [*METRICS.values(), *custom_metrics(suite.gate)]
    for case in suite.cases:
        base, _ = case.pair
        has_score = any(merit(base, each) > 0 for each in metrics)
        if has_score or not _fails_on_both(case):
            return None
    return _unmeasured(
        f"no case passes on either side: {why(suite.cases[0].head)}",
        f"{_HIDDEN_ERROR} If all are known to fail, set {_allowing(1, suite)}.",
    )


def _fails_on_both(case: Case) -> bool:
    return all(side.failed and side.cause != "missing" for side in case.pair)


def _allowing(share: float, suite: SuiteResult) -> str:
    rounded_up = math.ceil(round(share * 20, 6)) / 20
    return setting(suite, f"max_unanswered = {rounded_up:g}", needs_approval=True)


def _unmeasured(message: str, hint: str) -> Finding:
    return Finding("unmeasured", "error", message, hint=hint)

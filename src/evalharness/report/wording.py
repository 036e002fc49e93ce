"""What every report says about a suite, and about how a result was made.

The sentences may quote a user's text, and backticks mark code in them.
"""

import shlex
from collections.abc import Iterator

from evalharness.findings import count, shorten
from evalharness.gate.changes import was_compared
from evalharness.metrics import metric_in
from evalharness.report import figures, sealed
from evalharness.report.figures import trend_sentence
from evalharness.results import (
    SCORER_BROKEN,
    SCORER_FAILED,
    Acceptance,
    JudgeUsage,
    Latency,
    RelayUsage,
    Result,
    SuiteResult,
)

_TREE_STATES = {
    True: ", with uncommitted changes (dirty)",
    False: ", clean",
    None: "",
}


def gating(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if suite.gates]


def size(suite: SuiteResult) -> str:
    """Such as `8 queries`, or `3 of 8 queries` in a shard."""
    total = count(suite.size, suite.traits.noun, suite.traits.plural)
    if len(suite.cases) == suite.size:
        return total
    return f"{len(suite.cases):,} of {total}"


def standing(suite: SuiteResult) -> str:
    """Whether the suite is frozen, and whether it gates."""
    text = "not frozen"
    if suite.frozen:
        text = f"frozen {suite.frozen_on} as `{suite.tag}`"
    if not suite.gates:
        text += " · `not-frozen-at-base`, so it does not gate"
    return text


def remarks(suite: SuiteResult, *, with_reasons: bool = True) -> Iterator[str]:
    """What the tables leave unsaid."""
    if suite.reasons and with_reasons:
        yield f"{_verdict_in_words(suite)}: {'; '.join(suite.reasons)}."
    for acceptance in suite.accepted:
        yield _acceptance(acceptance)
    yield from _ungraded_cases(suite)
    yield from suite.remarks or ()
    yield from _overall_change(suite)
    if suite.spend and suite.base:
        costs = [f"{side} {figures.cost(each)}" for side, each in suite.spend.items()]
        yield f"Model cost of one run: {'; '.join(costs)}."
    yield from sealed.remark(suite)
    if suite.trend:
        yield trend_sentence(suite.trend, suite.gate.metric)


def _verdict_in_words(suite: SuiteResult) -> str:
    if not suite.gates:
        return "Would not pass the gate"
    if suite.verdict != "fail":
        return "Incomplete"
    if suite.base:
        return "Fails the gate"
    return "Not passed"


def _acceptance(acceptance: Acceptance) -> str:
    covered = "the whole suite"
    if acceptance.cases:
        ids = ", ".join(f"`{case_id}`" for case_id in acceptance.cases)
        covered = shorten(ids, 300)
    reason = acceptance.reason
    if not reason.endswith((".", "!", "?")):
        reason += "."
    return f"Accepted for {covered}: {reason}"


def _ungraded_cases(suite: SuiteResult) -> Iterator[str]:
    graded = ungraded = unscored = 0
    for case in suite.cases:
        if case.head.error in (SCORER_FAILED, SCORER_BROKEN):
            unscored += 1
        elif case.head.status == "ungraded":
            ungraded += 1
        elif case.head.grades:
            graded += 1
    if unscored:
        yield f"A scorer or a check failed on {count(unscored, 'case')}, left ungraded."
    if ungraded:
        yield (
            f"{graded:,} of {graded + ungraded:,} graded by the judge. "
            "Ungraded cases are not passes."
        )


def _overall_change(suite: SuiteResult) -> Iterator[str]:
    metric = metric_in(suite.gate, figures.main_metric(suite))
    if not suite.differences or metric.name not in suite.differences:
        return
    difference = suite.differences[metric.name]

    compared = sum(was_compared(case) for case in suite.cases)
    if compared < len(suite.cases):
        cases = count(compared, "case")
        yield f"The change is that of the {cases} that could be compared."
    if any(case.change == "regressed" and case.reruns for case in suite.cases):
        yield "Each regression held when it was rerun."

    if figures.is_zero(difference.change) or suite.verdict == "incomplete":
        return
    if suite.repeats:  # they are better evidence than this test of the first run
        return
    is_better = difference.change * metric.direction > 0
    direction = "better" if is_better else "worse"
    yield f"Overall, {metric.label} got {direction}, {_against_noise(difference.p)}."
    if is_better and suite.verdict == "fail" and suite.gate.by == "case":
        yield (
            "In this gate a fix does not pay for a regression. "
            'With `gate.by = "metric"` it does, if a maintainer approves that.'
        )


def _against_noise(p: float) -> str:
    if p < figures.SIGNIFICANT_P:
        return f"by more than noise ({figures.p_value(p)})"
    return f"but too few cases moved to say so of other inputs ({figures.p_value(p)})"


def method_of(result: Result) -> Iterator[tuple[str, str]]:
    for label, side in (("Base", result.base), ("Head", result.head)):
        if side and side.commit:
            yield label, f"`{side.commit[:12]}`{_TREE_STATES[side.dirty]}"
    method = result.method
    if method.project:
        yield "Project", f"`{method.project}`"
    if method.at:
        yield "Code", _other_commit(method.at, method.overlaid or [])
    if method.filters:
        yield "Filters", _filters(method.filters)
    if method.repeat:
        ran = f"each case ran {method.repeat} times"
        yield "Repeats", f"{ran}, and passes only if every run did"
    if method.shard:
        shard = f"{method.shard.index}/{method.shard.count}"
        yield "Shard", f"{shard}; drops and floors are judged once all are merged"
    if method.judge:
        yield "Judge", _judge_usage(method.judge)
    if method.relay:
        apart = ", not counting sealed cases" if _has_sealed(result) else ""
        yield "Models", _relay_usage(method.relay) + apart
    yield "Version", f"evalharness {method.version}"


def method_of_suite(suite: SuiteResult) -> Iterator[tuple[str, str]]:
    yield from suite.method.items()
    if suite.env:
        yield "Env", spelt_variables(suite.env)
    if suite.base and suite.base.latency:
        yield "Latency (base)", _latency(suite.base.latency)
    if suite.head.latency:
        yield "Latency", _latency(suite.head.latency)


def spelt_variables(env: dict[str, str]) -> str:
    """Such as `HEAT=0.2 MODEL=large`."""
    pairs = [f"{name}={shlex.quote(shorten(value))}" for name, value in env.items()]
    return " ".join(sorted(pairs))


def _other_commit(ref: str, overlaid: list[str]) -> str:
    todays = ["suites", "config", *(f"`{path}`" for path in overlaid)]
    return f"`{ref}`, with today's {', '.join(todays[:-1])} and {todays[-1]}"


def _filters(filters: dict[str, list[str]]) -> str:
    listed = [f"{name} {', '.join(values)}" for name, values in filters.items()]
    return "; ".join(listed)


def _judge_usage(usage: JudgeUsage) -> str:
    calls = count(usage.calls, "call")
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"`{usage.model}`, {calls}, {usage.cached:,} cached, {tokens}"


def _has_sealed(result: Result) -> bool:
    return any(suite.sealed and not suite.sealed.unmeasured for suite in result.suites)


def _relay_usage(usage: RelayUsage) -> str:
    paid = figures.cost(usage.paid)
    if usage.replay:
        return f"paid {paid}, and replayed {usage.shared:,} from an earlier run"
    if usage.shared:
        return f"paid {paid}, and shared {usage.shared:,} between the sides"
    return f"paid {paid}"


def _latency(latency: Latency) -> str:
    return f"p50 {latency.p50:,.1f} ms, p95 {latency.p95:,.1f} ms"

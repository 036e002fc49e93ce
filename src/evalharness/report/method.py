"""How a result was made, as pairs of a label and a value. Backticks mark code."""

import shlex
from collections.abc import Iterator

from evalharness.findings import count, shorten
from evalharness.report import figures
from evalharness.results import JudgeUsage, Latency, RelayUsage, Result, SuiteResult

_TREE_STATES = {
    True: ", with uncommitted changes (dirty)",
    False: ", clean",
    None: "",
}


def of_result(result: Result) -> Iterator[tuple[str, str]]:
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
        yield "Models", _relay_usage(method.relay)
    yield "Version", f"evalharness {method.version}"


def of_suite(suite: SuiteResult) -> Iterator[tuple[str, str]]:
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


def _relay_usage(usage: RelayUsage) -> str:
    paid = figures.cost(usage.paid)
    if usage.replay:
        return f"paid {paid}, and replayed {usage.shared:,} from an earlier run"
    if usage.shared:
        return f"paid {paid}, and shared {usage.shared:,} between the sides"
    return f"paid {paid}"


def _latency(latency: Latency) -> str:
    return f"p50 {latency.p50:,.1f} ms, p95 {latency.p95:,.1f} ms"

"""Merges shards into the result that one machine would have given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from evalharness.compare import gaps
from evalharness.compare.concluding import conclude
from evalharness.findings import Finding, shorten
from evalharness.results import (
    MAX_SHARDS,
    JudgeUsage,
    Latency,
    Repeats,
    Result,
    Scores,
    Shard,
    SuiteResult,
    worst,
)

_RERUN = "Run every shard once, on the same commits, and merge all of their results."


def merge(results: Sequence[Result]) -> Result:
    """A lone result that is no shard is returned as it is."""
    if len(results) == 1 and results[0].method.shard is None:
        return results[0]
    ordered = sorted(
        results, key=lambda result: (not result.suites, _shard(result).index)
    )
    first = ordered[0]
    kept: dict[int, Result] = {}
    problems = []
    for result in ordered:
        shard = _shard(result)
        name = (
            f"shard {shard.index}/{shard.count}"
            if result.method.shard
            else "a result that is no shard"
        )
        if differs := next(_differences(result, first), None):
            problems.append(
                _problem(
                    "shard-mismatch", f"{name} differs from the first in {differs}"
                )
            )
        elif kept.setdefault(shard.index, result) is not result:
            problems.append(
                _problem("shard-repeated", f"{name} was given more than once")
            )
    total = _shard(first).count
    if len(kept) < total:
        missing = [
            str(index)
            for index in range(1, min(total, MAX_SHARDS) + 1)
            if index not in kept
        ]
        problems.append(
            _problem(
                "shard-missing",
                f"no usable result for shard {shorten(', '.join(missing))} of {total}",
            )
        )
    shards = list(kept.values()) or [first]
    verdict = worst(
        "incomplete" if problems else "pass",
        *(
            result.verdict
            for result in results
            if result.verdict == "integrity" or not result.suites
        ),
    )
    # What the gate said of a part, it says anew of the whole.
    findings = (
        item
        for each in ordered
        for item in each.findings
        if item.rule not in gaps.RULES
    )
    return conclude(
        replace(
            first,
            verdict=verdict,
            method=replace(first.method, shard=None, judge=_total_usage(shards)),
            findings=list(dict.fromkeys([*problems, *findings])),
            suites=[
                _merge_suite(parts)
                for parts in zip(*(shard.suites for shard in shards), strict=True)
            ],
        ),
        merged=True,
    )


def _problem(rule: str, message: str) -> Finding:
    return Finding(rule, "error", message, hint=_RERUN)


def _shard(result: Result) -> Shard:
    return result.method.shard or Shard(1, 1)


def _differences(result: Result, first: Result) -> Iterator[str]:
    def facts(each: Result) -> dict[str, object]:
        return {
            "the number of shards": _shard(each).count,
            "its command": (
                each.command,
                each.method.filters,
                each.method.repeat,
                each.method.project,
            ),
            "its version of evalharness": each.method.version,
            "its commits": [side and side.commit for side in (each.base, each.head)],
            "its suites": [
                (s.name, s.sha256, s.size, s.gates, s.gate, s.accepted)
                for s in each.suites
            ],
        }

    theirs = facts(first)
    yield from (name for name, value in facts(result).items() if value != theirs[name])
    shard = _shard(result)
    in_range = 1 <= shard.index <= shard.count
    if not in_range or any(
        len(s.cases) != len(range(shard.index - 1, s.size, shard.count))
        for s in result.suites
    ):
        yield "its share of the cases"


def _merge_suite(parts: Sequence[SuiteResult]) -> SuiteResult:
    # Cases were dealt out in turn, so taking them back in turn restores the suite's order.
    cases = [
        case
        for turn in zip_longest(*(part.cases for part in parts))
        for case in turn
        if case
    ]
    order = [case.id for case in cases]

    def timings(sides: Sequence[Scores | None]) -> Scores:
        found = {
            k: v
            for side in sides
            if side and side.latency
            for k, v in side.latency.by_case.items()
        }
        return Scores(latency=Latency(found) if found else None)

    keyword = {
        case_id: outcome
        for part in parts
        for case_id, outcome in (part.keyword or {}).items()
    }
    return replace(
        parts[0],
        cases=cases,
        base=timings([part.base for part in parts]) if parts[0].base else None,
        head=timings([part.head for part in parts]),
        keyword={case_id: keyword[case_id] for case_id in order if case_id in keyword}
        or None,
        method={
            label: value
            for part in reversed(parts)
            for label, value in part.method.items()
        },
        repeats=_merge_repeats([part.repeats for part in parts if part.repeats]),
        doubts=[doubt for part in parts for doubt in part.doubts or ()] or None,
    )


def _merge_repeats(parts: list[Repeats]) -> Repeats | None:
    """A shard that saw no noise made none, and counts as steady."""
    if not parts:
        return None
    stops = (part.stopped_by for part in parts if part.stopped_by)
    return Repeats(max(part.rounds for part in parts), next(stops, None))


def _total_usage(shards: Sequence[Result]) -> JudgeUsage | None:
    usages = [shard.method.judge for shard in shards if shard.method.judge]
    counters = ("calls", "cached", "input_tokens", "output_tokens")
    totals = (sum(getattr(usage, name) for usage in usages) for name in counters)
    return JudgeUsage(usages[0].model, *totals) if usages else None

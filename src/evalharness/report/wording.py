"""The sentences that every report shares. They may quote a user's text, and backticks mark code in them."""

from collections import Counter
from collections.abc import Iterator

from evalharness.compare.changes import (
    first_run_gain,
    lost_ground,
    moved_metrics,
    was_compared,
)
from evalharness.findings import count, shorten
from evalharness.report.figures import main_metric, p_value
from evalharness.results import (
    LABELS,
    LOWER_IS_BETTER,
    PRIORITIES,
    Case,
    Outcome,
    Result,
    SuiteResult,
)

_MOST_DETAILS = 20


def gating(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if suite.gates]


def changes(result: Result) -> Counter[str | None]:
    return Counter(case.change for suite in gating(result) for case in suite.cases)


def is_accepted(case: Case, suite: SuiteResult) -> bool:
    return any(
        not acceptance.cases or case.id in acceptance.cases
        for acceptance in suite.accepted
    )


def size(suite: SuiteResult) -> str:
    nouns = (
        ("query", "queries") if suite.kind == "retrieval" else ("scenario", "scenarios")
    )
    return (
        count(suite.size, *nouns)
        if len(suite.cases) == suite.size
        else f"{len(suite.cases):,} of {count(suite.size, *nouns)}"
    )


def standing(suite: SuiteResult) -> str:
    """Whether the suite is frozen, and whether it counts."""
    frozen = (
        f"frozen {suite.frozen_on} as `{suite.tag}`" if suite.frozen else "not frozen"
    )
    return (
        frozen
        if suite.gates
        else f"{frozen} · `not-frozen-at-base`, so it does not gate"
    )


def remarks(suite: SuiteResult) -> Iterator[str]:
    """What the tables leave unsaid."""
    if suite.reasons:
        lead = (
            "Incomplete"
            if suite.verdict != "fail"
            else "Fails the gate"
            if suite.base
            else "Not passed"
        )
        yield f"{lead if suite.gates else 'Would not pass the gate'}: {'; '.join(suite.reasons)}."
    for acceptance in suite.accepted:
        cases = (
            shorten(", ".join(f"`{case}`" for case in acceptance.cases), 300)
            or "the whole suite"
        )
        stop = "" if acceptance.reason.endswith((".", "!", "?")) else "."
        yield f"Accepted for {cases}: {acceptance.reason}{stop}"
    if ungraded := sum(case.head.status == "ungraded" for case in suite.cases):
        graded = sum(
            case.head.status != "ungraded" and bool(case.head.grades)
            for case in suite.cases
        )
        yield f"{graded:,} of {graded + ungraded:,} graded by the judge. Ungraded cases are not passes."
    yield from suite.remarks or ()
    yield from _overall_change(suite)


def _overall_change(suite: SuiteResult) -> Iterator[str]:
    metric = main_metric(suite)
    difference = (suite.differences or {}).get(metric)
    if difference is None:
        return
    compared = sum(map(was_compared, suite.cases))
    if compared < len(suite.cases):
        yield f"The change is that of the {count(compared, 'case')} that could be compared."
    if any(case.change == "regressed" and case.reruns for case in suite.cases):
        yield "Each regression held when it was rerun."
    # The repeats are better evidence than this test of the first run.
    if abs(difference.change) < 1e-12 or suite.repeats or suite.verdict == "incomplete":
        return
    is_better = (difference.change > 0) != (metric in LOWER_IS_BETTER)
    direction = f"Overall, {LABELS.get(metric, metric)} got {'better' if is_better else 'worse'}"
    size_of = (
        "more than noise"
        if difference.p < 0.05
        else "within noise for a suite of this size"
    )
    yield f"{direction}, {'by ' if difference.p < 0.05 else ''}{size_of} ({p_value(difference.p)})."
    if is_better and suite.verdict == "fail" and suite.gate.by == "case":
        yield 'In this gate a fix does not pay for a regression. With `gate.by = "metric"` it does.'


def sections(suite: SuiteResult) -> dict[str, list[Case]]:
    """The cases worth listing under each title, the most urgent first."""
    found: dict[str, list[Case]] = {title: [] for title in SECTIONS}
    for case in suite.cases:
        if title := _section(case, suite):
            found[title].append(case)
    urgency = {priority: rank for rank, priority in enumerate(PRIORITIES)}
    return {
        title: sorted(
            cases,
            key=lambda case: (is_accepted(case, suite), urgency.get(case.priority, 0)),
        )
        for title, cases in found.items()
        if cases
    }


URGENT = ("Regressed", "Scored lower", "Unknown", "Failed", "Could not run")
SECTIONS = (*URGENT, "Flaky", "Ungraded", "Fixed", "Still failing")


def _section(case: Case, suite: SuiteResult) -> str | None:
    if case.base is None:
        return {"fail": "Failed", "error": "Could not run", "ungraded": "Ungraded"}.get(
            case.head.status
        )
    if case.change and case.change != "unchanged":
        return case.change.title()
    if lost_ground(case, suite.gate):
        return "Scored lower"
    return {"fail": "Still failing", "ungraded": "Ungraded"}.get(case.head.status)


def with_new_details(cases: list[Case], suite: SuiteResult) -> list[Case]:
    """The first to tell each story: one failed import, `setup` or searcher tells every case the same."""
    first: dict[str | None, Case] = {}
    for case in cases:
        if case.head.detail:
            first.setdefault(
                case.head.reason if suite.kind == "retrieval" else case.head.detail,
                case,
            )
    return list(first.values())[:_MOST_DETAILS]


def answer(outcome: Outcome | None) -> str | None:
    """The first file found, or the value returned."""
    if outcome is None:
        return None
    return outcome.ranking[0] if outcome.ranking else outcome.output


def why(case: Case, suite: SuiteResult) -> str:
    base, head = case.base, case.head
    if base and case.change == "flaky":
        return _why_flaky(case, suite)
    if base and case.change == "fixed":
        return f"before: {base.reason}"
    if base and case.change == "unknown":
        sides = (("base", base), ("head", head))
        said = [f"{name}: {side.reason or side.status}" for name, side in sides]
        if case.reruns:
            said.append("the reruns could not confirm it")
        return (
            f"both sides: {head.reason}"
            if head.reason and base.reason == head.reason
            else "; ".join(said)
        )
    moves = [
        f"`{name}` went from {base.score(name) or 0:.3g} to {head.score(name) or 0:.3g}"
        for name in moved_metrics(case, suite.gate)
        if base and case.change == "unchanged"
    ]
    repeats = [f"passed {head.passes} of {head.runs} runs"] if head.runs else []
    return "; ".join(filter(None, (*moves, *repeats, head.reason)))


def _why_flaky(case: Case, suite: SuiteResult) -> str:
    assert case.base is not None
    base, head = [case.base], [case.head]
    for later in filter(None, (case.reruns, case.repeats)):
        base += later.base
        head += later.head
    if first_run_gain(case, "pass_rate"):
        before, after = (
            [run.status for run in runs].count("pass") for runs in (base, head)
        )
        text = f"passed {before} of {len(base)} runs at the base, and {after} of {len(head)} now"
        return "; ".join(filter(None, (text, case.head.reason)))
    return "; ".join(
        f"`{metric}` was {_spread(base, metric)} at the base, and is {_spread(head, metric)} now"
        for metric in moved_metrics(case, suite.gate)
    )


def _spread(runs: list[Outcome], metric: str) -> str:
    scores = [run.score(metric) or 0 for run in runs]
    return " to ".join(dict.fromkeys((f"{min(scores):.3g}", f"{max(scores):.3g}")))


def method(result: Result) -> Iterator[tuple[str, str]]:
    """How the result was made, as labels and values."""
    for label, side in (("Base", result.base), ("Head", result.head)):
        if side and side.commit:
            state = {
                True: ", with uncommitted changes (dirty)",
                False: ", clean",
                None: "",
            }[side.dirty]
            yield label, f"`{side.commit[:12]}`{state}"
    used = result.method
    if used.project:
        yield "Project", f"`{used.project}`"
    if used.filters:
        yield (
            "Filters",
            "; ".join(
                f"{key} {', '.join(values)}" for key, values in used.filters.items()
            ),
        )
    if used.repeat:
        yield (
            "Repeats",
            f"each case ran {used.repeat} times, and passes only if every run did",
        )
    if used.shard:
        yield (
            "Shard",
            f"{used.shard.index}/{used.shard.count}; drops and floors are judged once all are merged",
        )
    if judge := used.judge:
        tokens = f"{judge.input_tokens:,} tokens in, {judge.output_tokens:,} out"
        yield (
            "Judge",
            f"`{judge.model}`, {count(judge.calls, 'call')}, {judge.cached:,} cached, {tokens}",
        )
    yield "Version", f"evalharness {used.version}"


def suite_method(suite: SuiteResult) -> Iterator[tuple[str, str]]:
    yield from suite.method.items()
    for label, scores in (("Latency (base)", suite.base), ("Latency", suite.head)):
        if scores and scores.latency and suite.kind == "retrieval":
            yield (
                label,
                f"p50 {scores.latency.p50:,.1f} ms, p95 {scores.latency.p95:,.1f} ms",
            )

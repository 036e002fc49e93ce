"""The sentences that every report shares. They may quote a user's text, and backticks mark code in them."""

from collections import Counter
from collections.abc import Iterator

from evalharness.compare.changes import move
from evalharness.findings import count, shorten
from evalharness.report.figures import main_metric, p_value
from evalharness.results import PRIORITIES, Case, Outcome, Result, SuiteResult

_MOST_DETAILS = 20


def gating(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if suite.gates]


def changes(result: Result) -> Counter[str | None]:
    return Counter(case.change for suite in gating(result) for case in suite.cases)


def headline(result: Result) -> str:
    """The answer, in one line."""
    errors = sum(finding.severity == "error" for finding in result.findings)
    parts = []
    if result.verdict == "integrity":
        parts.append(f"frozen content was changed ({count(errors, 'error')})")
    if result.verdict == "incomplete":
        parts.append("incomplete")
        parts += [shorten(item.message, 120) for item in result.findings if item.severity == "error"][:1]
    if gating(result):
        parts += _compared(result) if result.base else _scored(result)
    elif result.verdict == "pass" and result.command == "compare":
        parts.append("nothing gates yet, since no suite is frozen at the base")
    elif not parts:
        parts.append(result.summary or result.verdict)
    if result.method.filters:
        parts.append("filtered")
    if shard := result.method.shard:
        parts.append(f"shard {shard.index}/{shard.count} only")
    return " · ".join(parts)


def _scored(result: Result) -> Iterator[str]:
    statuses = Counter[str](case.head.status for suite in result.suites for case in suite.cases)
    words = {"error": "could not run", "ungraded": "ungraded"}
    others = [f"{statuses[status]:,} {word}" for status, word in words.items() if statuses[status]]
    yield ", ".join([f"{statuses['pass']:,} of {statuses.total():,} passed", *others])
    yield from [s.reasons[0] for s in result.suites if s.verdict == "fail" and (s.gate.min or s.gate.max)][:1]


def _compared(result: Result) -> Iterator[str]:
    tally, suites = changes(result), gating(result)
    moved = [f"{tally[name]:,} {name}" for name in ("regressed", "fixed", "flaky", "unknown") if tally[name]]
    if moved:
        yield ", ".join(moved)
    elif result.verdict == "pass":
        yield f"no regression in {count(tally.total(), 'case')}"
    if not tally["regressed"]:
        yield from [suite.reasons[0] for suite in suites if suite.verdict == "fail"][:1]
    accepted = dict.fromkeys(acceptance.reason for suite in suites for acceptance in suite.accepted)
    if accepted:
        extent = "only part accepted" if result.verdict == "fail" else "accepted"
        yield f"{extent}: {shorten('; '.join(accepted), 200)}"
    elif tally["regressed"] and result.verdict == "pass":
        yield "within the gate"
    if ungraded := sum(case.head.status == "ungraded" for suite in suites for case in suite.cases):
        yield f"{ungraded:,} ungraded"
    if dead := dead_suites(result):
        yield f"no case of {shorten(', '.join(dead))} passes on either side"


def dead_suites(result: Result) -> list[str]:
    """The gating suites in which no case passes on either side, so that none could regress."""

    def passes(case: Case) -> bool:
        return any(side and side.status == "pass" for side in (case.base, case.head))

    return [suite.name for suite in gating(result) if suite.cases and not any(map(passes, suite.cases))]


def is_accepted(case: Case, suite: SuiteResult) -> bool:
    return any(not acceptance.cases or case.id in acceptance.cases for acceptance in suite.accepted)


def size(suite: SuiteResult) -> str:
    nouns = ("query", "queries") if suite.kind == "retrieval" else ("scenario", "scenarios")
    return (
        count(suite.size, *nouns)
        if len(suite.cases) == suite.size
        else f"{len(suite.cases):,} of {count(suite.size, *nouns)}"
    )


def standing(suite: SuiteResult) -> str:
    """Whether the suite is frozen, and whether it counts."""
    frozen = f"frozen {suite.frozen_on} as `{suite.tag}`" if suite.frozen else "not frozen"
    return frozen if suite.gates else f"{frozen} · `not-frozen-at-base`, so it does not gate"


def remarks(suite: SuiteResult) -> Iterator[str]:
    """What the tables leave unsaid."""
    if suite.reasons:
        lead = "Incomplete" if suite.verdict != "fail" else "Fails the gate" if suite.base else "Not passed"
        yield f"{lead if suite.gates else 'Would not pass the gate'}: {'; '.join(suite.reasons)}."
    for acceptance in suite.accepted:
        cases = shorten(", ".join(f"`{case}`" for case in acceptance.cases), 300) or "the whole suite"
        stop = "" if acceptance.reason.endswith((".", "!", "?")) else "."
        yield f"Accepted for {cases}: {acceptance.reason}{stop}"
    if ungraded := sum(case.head.status == "ungraded" for case in suite.cases):
        graded = sum(case.head.status != "ungraded" and bool(case.head.grades) for case in suite.cases)
        yield f"{graded:,} of {graded + ungraded:,} graded by the judge. Ungraded cases are not passes."
    metric = main_metric(suite)
    difference = (suite.differences or {}).get(metric)
    if difference and abs(difference.change) > 1e-12 and not any(c.change == "unknown" for c in suite.cases):
        size_of = "more than noise" if difference.p < 0.05 else "within noise for a suite of this size"
        overall = f"overall change is {size_of} ({p_value(difference.p)})."
        if any(case.change == "regressed" and case.reruns for case in suite.cases):
            link = "and" if difference.p < 0.05 else "though"
            yield f"Each regression held in every rerun, {link} the {overall}"
        else:
            yield f"The {overall}"


def sections(suite: SuiteResult) -> dict[str, list[Case]]:
    """The cases worth listing under each title, the most urgent first."""
    found: dict[str, list[Case]] = {title: [] for title in SECTIONS}
    for case in suite.cases:
        if title := _section(case, suite):
            found[title].append(case)
    urgency = {priority: rank for rank, priority in enumerate(PRIORITIES)}
    return {
        title: sorted(cases, key=lambda case: (is_accepted(case, suite), urgency.get(case.priority, 0)))
        for title, cases in found.items()
        if cases
    }


URGENT = ("Regressed", "Scored lower", "Unknown", "Failed", "Could not run")
SECTIONS = (*URGENT, "Flaky", "Ungraded", "Fixed", "Still failing")


def _section(case: Case, suite: SuiteResult) -> str | None:
    if case.base is None:
        return {"fail": "Failed", "error": "Could not run", "ungraded": "Ungraded"}.get(case.head.status)
    if case.change and case.change != "unchanged":
        return case.change.title()
    if any(move(case, name) * (-1 if name == "contamination" else 1) < 0 for name in suite.gate.metrics):
        return "Scored lower"
    return {"fail": "Still failing", "ungraded": "Ungraded"}.get(case.head.status)


def with_new_details(cases: list[Case], suite: SuiteResult) -> list[Case]:
    """The first to tell each story: one failed import, `setup` or searcher tells every case the same."""
    first: dict[str | None, Case] = {}
    for case in cases:
        if case.head.detail:
            first.setdefault(case.head.reason if suite.kind == "retrieval" else case.head.detail, case)
    return list(first.values())[:_MOST_DETAILS]


def answer(outcome: Outcome | None) -> str | None:
    """The first file found, or the value returned."""
    if outcome is None:
        return None
    return outcome.ranking[0] if outcome.ranking else outcome.output


def why(case: Case, suite: SuiteResult) -> str:
    base, head = case.base, case.head
    if base and case.change == "flaky" and case.reruns:
        before, after = (
            [run.status == "pass" for run in runs] for runs in (case.reruns.base, case.reruns.head)
        )
        text = f"passed {sum(before)} of {len(before)} reruns at the base, {sum(after)} of {len(after)} now"
        steady = len({*before, base.status == "pass"}) == 1 and len({*after, head.status == "pass"}) > 1
        return text + ("; the base was steady" if steady else "")
    if base and case.change == "fixed":
        return f"before: {base.reason}"
    if base and case.change == "unknown":
        sides = (("base", base), ("head", head))
        said = [f"{name}: {side.reason or side.status}" for name, side in sides]
        if case.reruns:
            said.append("a rerun could not be run or graded")
        return f"both sides: {head.reason}" if head.reason and base.reason == head.reason else "; ".join(said)
    moves = [
        f"`{name}` went from {base.score(name) or 0:.3g} to {head.score(name) or 0:.3g}"
        for name in suite.gate.metrics
        if base and case.change == "unchanged" and move(case, name)
    ]
    repeats = [f"passed {head.passes} of {head.runs} runs"] if head.runs else []
    return "; ".join(filter(None, (*moves, *repeats, head.reason)))


def method(result: Result) -> Iterator[tuple[str, str]]:
    """How the result was made, as labels and values."""
    for label, side in (("Base", result.base), ("Head", result.head)):
        if side and side.commit:
            state = {True: ", with uncommitted changes (dirty)", False: ", clean", None: ""}[side.dirty]
            yield label, f"`{side.commit[:12]}`{state}"
    used = result.method
    if used.project:
        yield "Project", f"`{used.project}`"
    if used.filters:
        yield "Filters", "; ".join(f"{key} {', '.join(values)}" for key, values in used.filters.items())
    if used.repeat:
        yield "Repeats", f"each case ran {used.repeat} times, and passes only if every run did"
    if used.shard:
        yield (
            "Shard",
            f"{used.shard.index}/{used.shard.count}; drops and floors are judged once all are merged",
        )
    if judge := used.judge:
        tokens = f"{judge.input_tokens:,} tokens in, {judge.output_tokens:,} out"
        yield "Judge", f"`{judge.model}`, {count(judge.calls, 'call')}, {judge.cached:,} cached, {tokens}"
    yield "Version", f"evalharness {used.version}"


def suite_method(suite: SuiteResult) -> Iterator[tuple[str, str]]:
    yield from suite.method.items()
    for label, scores in (("Latency (base)", suite.base), ("Latency", suite.head)):
        if scores and scores.latency and suite.kind == "retrieval":
            yield label, f"p50 {scores.latency.p50:,.1f} ms, p95 {scores.latency.p95:,.1f} ms"

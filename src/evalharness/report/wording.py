"""What every report says about a suite, a group, a revision, and a result's method.

The sentences may quote a user's text, and backticks mark code in them.
"""

import shlex
from collections import Counter
from collections.abc import Iterator

from evalharness.findings import count, listed, shorten
from evalharness.gate.changes import was_compared
from evalharness.metrics import Metric, metric_in
from evalharness.report import figures
from evalharness.results import (
    SCORER_BROKEN,
    SCORER_FAILED,
    Acceptance,
    CaseEdit,
    GroupResult,
    JudgeUsage,
    NextGroup,
    NextVersion,
    RelayUsage,
    Result,
    Side,
    SuiteResult,
)

# What may flatter the score comes first.
CASE_EDITS: tuple[CaseEdit, ...] = ("removed", "corrected", "added")
SEALED_WORDS = {
    "better": "better",
    "unclear": "no clear change",
    "worse": "worse",
    None: "not measured",
}

_MOST_DIFFERENCES = 20


def named(name: str) -> str:
    """A suite's or a group's name, or a commit's, within a sentence."""
    return f"`{shorten(name, 60)}`"


def gating(result: Result) -> list[SuiteResult]:
    return [suite for suite in result.suites if suite.gates]


def failing_groups(result: Result) -> list[GroupResult]:
    """Or those that are incomplete."""
    groups = result.groups or ()
    return [group for group in groups if group.gates and group.verdict != "pass"]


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


def remarks(suite: SuiteResult) -> Iterator[str]:
    """What the tables leave unsaid."""
    has_errors_above = suite.gates and suite.verdict == "incomplete"
    if suite.reasons and not has_errors_above:
        yield _why_not_passed(suite)
    for acceptance in suite.accepted:
        yield _acceptance(acceptance)
    yield from _ungraded_cases(suite)
    yield from suite.remarks or ()
    yield from _overall_change(suite)
    if suite.spend and suite.base:
        costs = [f"{side} {figures.cost(each)}" for side, each in suite.spend.items()]
        yield f"Model cost of one run: {'; '.join(costs)}."
    if suite.sealed and not suite.sealed.locked:
        cases = count(suite.sealed.cases, "sealed case")
        yield f"{cases}: {SEALED_WORDS[suite.sealed.change]}."
        if suite.sealed.change == "worse":
            yield (
                "The tables show only the open cases. A key holder sees the sealed "
                f"ones with `evalharness run --sealed {suite.name}`, "
                "which uses them up. If the loss is meant, "
                f'run `evalharness accept {suite.name} --reason "…"`.'
            )
    if suite.trend:
        yield figures.trend_sentence(suite.trend, suite.gate.metric)


def _why_not_passed(subject: SuiteResult | GroupResult) -> str:
    if not subject.gates:
        verdict = "Would not pass the gate"
    elif subject.verdict == "fail":
        verdict = "Fails the gate"
    else:
        verdict = "Incomplete"
    return f"{verdict}: {'; '.join(subject.reasons)}."


def _acceptance(acceptance: Acceptance) -> str:
    covered = listed(acceptance.cases, 300) or "the whole suite"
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
    difference = figures.difference_in(suite, metric.name)
    if difference is None:
        return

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


def group_score(group: GroupResult) -> str:
    """Such as `nDCG@10 0.812 → 0.820 (+0.008)`."""
    metric = metric_in(group.gate, group.gate.metric)
    if metric.name not in group.head:
        return f"no {metric.label}"
    now = figures.value(metric.name, group.head)
    if not group.base or metric.name not in group.base:
        return f"{metric.label} {now}"
    before = figures.value(metric.name, group.base)
    amount = group.head[metric.name] - group.base[metric.name]
    return f"{metric.label} {before} → {now} ({figures.change(metric.name, amount)})"


def group_summary(group: GroupResult) -> str:
    members = count(group.suites, "suite")
    sentences = [f"{group_score(group)}, the mean of {members}."]
    if group.reasons:
        sentences.append(_why_not_passed(group))
    if group.revision:
        metric = metric_in(group.gate, group.gate.metric)
        sentences += _once_merged(group.revision, metric)
    if group.trend:
        sentences.append(figures.trend_sentence(group.trend, group.gate.metric))
    return " ".join(sentences)


def _once_merged(revision: NextGroup, metric: Metric) -> Iterator[str]:
    if not revision.suites:
        yield "Once this is merged, it has no member."
    elif score := figures.value(metric.name, revision.after or {}):
        mean = f"{metric.label} {score}"
        members = count(revision.suites, "suite")
        yield f"Once this is merged, the same code scores {mean} over {members}."


def revision_summary(suite: SuiteResult, revision: NextVersion) -> str:
    """Such as "`search` is revised: 5 added"."""
    if revision.how == "corpus-moved":
        what = f"the corpus of {named(suite.name)} moves"
    elif revision.how == "superseded":
        what = f"{named(suite.name)} is superseded by {named(revision.name)}"
    else:
        what = f"{named(suite.name)} is revised"

    edits = Counter(case.change for case in revision.cases)
    details = [f"{edits[edit]:,} {edit}" for edit in CASE_EDITS if edits[edit]]
    if edits["rescored"] and revision.before and revision.after:
        before, now = figures.passed(revision.before), figures.passed(revision.after)
        passes = f"{before} → {now} pass"
        if _may_be_chance(suite, revision):
            passes += " in one run each of code that varies"
        details.append(passes)
    return f"{what}: {', '.join(details)}" if details else what


def _may_be_chance(suite: SuiteResult, revision: NextVersion) -> bool:
    rescored = [case for case in revision.cases if case.change == "rescored"]
    were_asked_again = not all(case.same_answer for case in rescored)
    return were_asked_again and any(case.change == "flaky" for case in suite.cases)


def revision_facts(revision: NextVersion) -> Iterator[str]:
    for reason in revision.reasons[:_MOST_DIFFERENCES]:
        yield f"Reason: {reason}"
    for difference in revision.differences[:_MOST_DIFFERENCES]:
        yield f"Also: {difference}"
    if rest := revision.differences[_MOST_DIFFERENCES:]:
        yield f"Also: {count(rest, 'more change')}"
    outcomes = [case.outcome for case in revision.cases if case.outcome]
    if unmeasured := [each for each in outcomes if not each.is_measured]:
        cases = count(unmeasured, "case")
        yield f"Not measured on the new version: {cases} ({unmeasured[0].reason})"
    if same := sum(bool(case.same_answer) for case in revision.cases):
        yield f"Scored on the same answer under both versions: {count(same, 'case')}"
    new = "The new corpus" if revision.how == "corpus-moved" else f"`{revision.tag}`"
    yield f"{new} applies once this is merged. The old one gates this change."


def method_of(result: Result) -> Iterator[tuple[str, str]]:
    for label, side in (("Base", result.base), ("Head", result.head)):
        if side and side.commit:
            yield label, spelt_commit(side)
    method = result.method
    if method.project:
        yield "Project", f"`{method.project}`"
    if method.at:
        todays = ["suites", "config", *(method.overlaid or ())]
        yield "Code", f"`{method.at}`, with today's {', '.join(todays)}"
    if method.filters:
        yield "Filters", _filters(method.filters)
    if method.repeat:
        ran = f"each case ran {method.repeat} times"
        yield "Repeats", f"{ran}, and passes only if every run did"
    if method.shard:
        shard = f"{method.shard.index}/{method.shard.count}"
        yield "Shard", f"{shard}; drops and floors are judged once all are merged"
    if method.judge:
        yield "Judge", judge_usage(method.judge)
    if method.relay:
        apart = ", not counting sealed cases" if _has_sealed(result) else ""
        yield "Models", _relay_usage(method.relay) + apart
    yield "Version", f"evalharness {method.version}"


def method_of_suite(suite: SuiteResult) -> Iterator[tuple[str, str]]:
    yield from suite.method.items()
    if suite.env:
        yield "Env", spelt_variables(suite.env)
    for label, scores in (("Latency (base)", suite.base), ("Latency", suite.head)):
        if scores and (latency := scores.latency):
            yield label, f"p50 {latency.p50:,.1f} ms, p95 {latency.p95:,.1f} ms"


def spelt_commit(side: Side) -> str:
    state = ", with uncommitted changes (dirty)" if side.dirty else ""
    return f"`{side.commit:.12}`{state}"


def spelt_variables(env: dict[str, str]) -> str:
    """Such as `HEAT=0.2 MODEL=large`."""
    pairs = [f"{name}={shlex.quote(shorten(value))}" for name, value in env.items()]
    return " ".join(sorted(pairs))


def _filters(filters: dict[str, list[str]]) -> str:
    parts = [f"{name} {', '.join(values)}" for name, values in filters.items()]
    return "; ".join(parts)


def judge_usage(usage: JudgeUsage) -> str:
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

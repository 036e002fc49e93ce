"""Puts a suite's runs side by side, case by case. The gate fills in the rest."""

from evalharness.results import Case, Latency, Outcome, Scores, SuiteResult
from evalharness.plan.plans import Plan, SuiteCase
from evalharness.execute.session import Run
from evalharness.suites.digests import case_digest


def suite_result(
    plan: Plan, head: Run, base: Run | None, *, with_digests: bool
) -> SuiteResult:
    cases = []
    for case in plan.cases:
        if case.id in head.outcomes:  # a shard runs only some
            at_base = base.outcomes[case.id] if base else None
            result = _case_result(plan, case, head.outcomes[case.id], at_base)
            if with_digests:
                result.digest = case_digest(plan.suite, case)
            cases.append(result)
    suite = SuiteResult(
        name=plan.name,
        kind=plan.kind.name,
        file=plan.file,
        sha256=plan.suite.sha256,
        frozen=plan.record is not None,
        gates=plan.gates,
        gate=plan.gate,
        size=len(plan.cases),
        head=_timings(head),
        base=_timings(base) if base else None,
        method=_method(head, base),
        cases=cases,
    )
    if plan.suite.cases_file != plan.file:
        suite.rows_file = plan.suite.cases_file
    if record := plan.record:
        suite.sha256 = record.files[record.suite].sha256
        suite.tag = record.tag
        suite.frozen_on = record.revised_on or record.date
    return suite


def _case_result(
    plan: Plan, case: SuiteCase, head: Outcome, base: Outcome | None
) -> Case:
    passes = head.status == "pass" and (base is None or base.status == "pass")
    brief = plan.kind.brief(case, passes=passes)
    return Case(
        id=case.id,
        title=case.title,
        category=case.category,
        priority=case.priority,
        head=head,
        base=base,
        tags=list(case.tags) or None,
        expected=brief.expected,
        # Finding a line is slow, and a report points only at cases that fail.
        line=None if passes else plan.suite.line(case.id),
        input=brief.input,
        label=brief.label,
    )


def _timings(run: Run) -> Scores:
    if not run.latencies:
        return Scores()
    rounded = {case_id: round(time, 2) for case_id, time in run.latencies.items()}
    return Scores(latency=Latency(rounded))


def _method(head: Run, base: Run | None) -> dict[str, str]:
    """The head's, and the base's where it differs."""
    method = dict(head.method)
    if base:
        for label, value in base.method.items():
            if label in head.method and head.method[label] != value:
                method[f"{label} (base)"] = value
    return method

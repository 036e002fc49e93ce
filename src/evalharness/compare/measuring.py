"""The paired suites as they run: their order, their controls, and what they open."""

from dataclasses import replace
from typing import Any

from evalharness.compare.layout import Layout
from evalharness.compare.next_versions import measure_next_version
from evalharness.compare.opened_cases import OpenedCases
from evalharness.compare.pairing import PairedSuite
from evalharness.compare.reusing import keep_base, needs_no_base, stored_base
from evalharness.compare.sealed import measure_sealed
from evalharness.execute.session import AnswerLog
from evalharness.execute.suite_runner import RunContext, SidePlan, SuiteRunner, measure
from evalharness.findings import Finding, InputError
from evalharness.gate.journal import Batch, Observed, StoredBase
from evalharness.integrity.leaks import findings_of
from evalharness.plan.run_keys import CommittedCode, conditions_of, run_key
from evalharness.results import SuiteResult


def measure_suites(
    pairs: list[PairedSuite], layout: Layout, context: RunContext
) -> tuple[list[SuiteResult], list[Finding]]:
    """Sets both sides up, and runs every suite. Raises InputError."""
    stored = {pair: stored_base(pair, layout, context) for pair in pairs}
    base_waits = all(stored[pair] and needs_no_base(pair, layout) for pair in pairs)
    findings = layout.set_up(pairs, base_waits=base_waits)
    suites: dict[PairedSuite, SuiteResult] = {}
    answers = {}
    for batch in _in_batches(pairs):
        if not batch[0].plan.gates:
            layout.set_up_the_rest()
        try:
            started = [_Measurement(p, layout, context, stored[p]) for p in batch]
            measure({each.runner: each.execute for each in started})
        except InputError as error:
            if batch[0].plan.gates:
                raise
            # It does not gate, so it cannot stop the suites that do.
            findings += [replace(each, severity="warning") for each in error.findings]
            continue
        for pair, measurement in zip(batch, started, strict=True):
            suites[pair], of_suite = measurement.finish()
            answers[pair] = measurement.answers
            findings += of_suite
    # Next versions come last, so that they cannot use up the judge's budget.
    for pair in pairs:
        is_whole = len(pair.plan.cases) == len(pair.plan.suite.cases)
        if pair.succession and is_whole:
            suites[pair].revision, of_version = measure_next_version(
                pair, layout, context, answers[pair]
            )
            findings += of_version
    return [suites[pair] for pair in pairs if pair in suites], findings


def _in_batches(pairs: list[PairedSuite]) -> list[list[PairedSuite]]:
    """The gating suites that share the judge's budget go together, and go first."""
    judged = [p for p in pairs if p.plan.gates and p.plan.kind.judge_calls_per_case]
    alone = [[pair] for pair in pairs if pair not in judged]
    return [judged, *alone] if judged else alone


class _Measurement:
    """`measure` runs its `runner`, and `finish` then gives its result."""

    def __init__(
        self,
        pair: PairedSuite,
        layout: Layout,
        context: RunContext,
        stored: StoredBase | None,
    ) -> None:
        """Starts no process yet. Raises InputError."""
        self._pair = pair
        self._layout = layout
        self._context = context
        # By id, the head's first answers, if a next version needs them.
        self.answers: dict[str, Any] = {}
        log = AnswerLog(heard=self.answers, given={}) if pair.succession else None
        base_tree = layout.base_for(pair)
        chosen = layout.corpora.choose(pair, base_tree, layout.head)
        self._findings = [chosen.warning] if chosen.warning else []
        base = SidePlan(base_tree, pair.base, chosen.base)
        head = SidePlan(layout.head, pair.head, chosen.head, log=log)
        self._opened = OpenedCases(
            pair.plan.suite, base_tree, layout.head, context.leaks_if_opened
        )
        if pair.plan.gates:
            base = base._replace(reads=self._opened.base_log)
            head = head._replace(reads=self._opened.head_log)
        self.runner = SuiteRunner(
            pair.plan,
            {"base": base, "head": head},
            context,
            accepted=pair.accepted,
            stored=stored,
        )

    def execute(self, batch: Batch) -> Observed:
        """Adds what the gate must know of the trees."""
        if "control" in batch.sides:
            return self._execute_on_control(batch)
        if batch.purpose not in ("the head", "the base"):
            return self.runner.execute(batch)
        if batch.purpose == "the base":
            self.runner.close()  # or the base's `setup` would run beside the head
            self._layout.finish_base()
        observed = self.runner.execute(batch)
        opened_cases = bool(self._opened.leaks())
        lacking = self._layout.lacked_by_base(self._pair)
        return observed._replace(opened_cases=opened_cases, lacking=lacking)

    def finish(self) -> tuple[SuiteResult, list[Finding]]:
        pair, layout, plan = self._pair, self._layout, self._pair.plan
        suite, findings = self.runner.result()
        suite = self.runner.with_keyword_baseline(suite)
        leaks = self._opened.leaks()  # while the copies of the corpus are still there
        if plan.gates:
            opened = self._opened.base_log.opened(), self._opened.head_log.opened()
            doubts = [*(suite.doubts or ()), *layout.doubts(pair, suite, *opened)]
            suite = replace(suite, doubts=doubts or None)
        layout.corpora.remove_copies()
        keep_base(pair, suite, layout, self._context)

        repo, commits = layout.diff.repo, layout.commits
        judge = self._context.grader.model
        owner = commits.base if plan.gates else commits.head
        code = CommittedCode.at(repo, commits.head, layout.prefix)
        suite = replace(
            suite,
            sealed=measure_sealed(pair, suite, layout, self._context),
            leaked=[key for leak in leaks for key in leak.case_ids],
            retired=pair.is_retired or None,
            run_key=run_key(code, plan, pair.head, judge),
            conditions=conditions_of(plan, judge, repo, layout.head, owner),
        )
        return suite, [*self._findings, *findings, *findings_of(leaks)]

    def _execute_on_control(self, batch: Batch) -> Observed:
        pair, layout = self._pair, self._layout
        control = layout.control_for(pair)
        if control is None:
            return Observed([])
        if "control" not in self.runner.sides:
            # The head's corpus will not do: it may hold an index, or ignored files.
            corpus = layout.corpora.choose(pair, layout.base_for(pair), control.tree)
            side = SidePlan(control.tree, control.settings, corpus.head)
            self.runner.sides["control"] = side
        observed = self.runner.execute(batch)
        return observed._replace(lacking=control.lacking, remedy=control.remedy)

"""Takes paired suites through the steps of a comparison."""

import contextlib
from collections.abc import Callable
from typing import Any

from evalharness.gate.control import (
    checkout_differs,
    control_cases,
    find_checkout_fault,
)
from evalharness.compare.corpora import CorpusChooser
from evalharness.compare.doubts import find_doubts
from evalharness.gate.verdicts import Extent
from evalharness.compare.layout import Layout
from evalharness.compare.opened_cases import OpenedCases
from evalharness.compare.pairing import PairedSuite
from evalharness.gate.reruns import PairedRuns
from evalharness.findings import Finding
from evalharness.integrity.leaks import Leak, findings_of
from evalharness.results import SuiteResult
from evalharness.execute.context import RunContext
from evalharness.execute.opening import SidePlan, open_session
from evalharness.execute.session import AnswerLog, Run
from evalharness.execute.suite_runner import SuiteRunner


class Measurement:
    """One suite on both sides. `take_steps` runs it, and `finish` gives its result."""

    _suite: SuiteResult  # made by the first step, and added to by the others

    def __init__(
        self,
        pair: PairedSuite,
        layout: Layout,
        corpora: CorpusChooser,
        context: RunContext,
    ) -> None:
        """Starts no process yet. Raises InputError."""
        self._pair = pair
        self._layout = layout
        self._corpora = corpora
        self._context = context
        base_tree = layout.base_for(pair)
        chosen = corpora.choose(pair, base_tree, layout.head)
        self._findings = [chosen.warning] if chosen.warning else []
        self._base = SidePlan(base_tree, pair.base, chosen.base)
        log = AnswerLog(heard={}, given={}) if pair.succession else None
        self._head = SidePlan(layout.head, pair.head, chosen.head, log=log)
        self._opened: OpenedCases | None = None
        if pair.plan.gates:
            self._opened = OpenedCases(
                pair.plan.suite, base_tree, layout.head, context.leaks_if_opened
            )
            self._base = self._base._replace(reads=self._opened.base_log)
            self._head = self._head._replace(reads=self._opened.head_log)
        # By id, those that the head's outcomes are of, if a next version needs them.
        self.answers: dict[str, Any] = {}
        self._open()

    def _open(self) -> None:
        plan = self._pair.plan
        self._runner = SuiteRunner(plan, [self._base, self._head], self._context)
        self._caller = self._runner.caller
        self._paired = PairedRuns(
            self._caller, plan.name, plan.kind.judge_calls_per_case
        )

    @property
    def steps(self) -> list[Callable[[], None]]:
        return [self._screen, self._confirm, self._repeat, self._check]

    def close(self) -> None:
        """Stop its processes. The next step starts them again if it needs them."""
        self._runner.close()

    def finish(self) -> tuple[SuiteResult, list[Finding]]:
        suite = self._runner.with_keyword_baseline(self._suite)
        leaks = self._leaks()  # while the copies of the corpus are still there
        suite.leaked = sorted({key for leak in leaks for key in leak.case_ids}) or None
        self._corpora.remove_copies()
        return suite, self._findings + findings_of(leaks)

    def _leaks(self) -> list[Leak]:
        return self._opened.leaks() if self._opened else []

    def _screen(self) -> None:
        pairs = self._paired.screen(self._runner.ids)
        at_base = [base for base, _ in pairs]
        at_head = [head for _, head in pairs]
        base, head = self._runner.runs([at_base, at_head])
        self._assemble(base, head)

    def _assemble(self, base: Run, head: Run) -> None:
        self._suite = self._runner.result(base=base, head=head)
        self._suite.accepted = self._pair.accepted
        self._findings += head.findings  # the base's are of code that is gone
        if self._head.log:
            self.answers = dict(self._head.log.heard)  # before reruns replace them

    def _confirm(self) -> None:
        self._paired.confirm(self._suite)

    def _repeat(self) -> None:
        self._paired.repeat(self._suite, is_shard=self._context.shard is not None)

    def _check(self) -> None:
        suite = self._suite
        extent: Extent = "part" if self._context.shard else "whole"
        suite.doubts = find_doubts(
            suite, self._caller, extent, self._check_checkout, self._check_head
        )

    def _check_head(self) -> Finding | None:
        """Only where the head ran before the base, and not in turns with it."""
        return None

    def _check_checkout(self) -> Finding | None:
        pair, layout = self._pair, self._layout
        cases = control_cases(self._suite)
        if not cases:
            return None
        control = layout.control_for(pair)
        if control is None:
            return None
        # The head's corpus will not do: it may hold an index, or ignored files.
        corpus = self._corpora.choose(pair, layout.base_for(pair), control.tree).head
        side = SidePlan(control.tree, control.settings, corpus)
        self._caller.sessions[0].close()  # the control takes the base's place
        session = open_session(pair.plan, side, self._context.jobs)
        with contextlib.closing(session):
            case = find_checkout_fault(self._suite, cases, self._caller, session)
        if case is None:
            return None
        return checkout_differs(case, control.lacking, control.remedy)


def take_steps(measurements: list[Measurement]) -> None:
    """Each step for all of them before the next, so that they share the judge."""
    with contextlib.ExitStack() as stack:
        for measurement in measurements:
            stack.callback(measurement.close)
        for same_step in zip(*(each.steps for each in measurements), strict=True):
            for measurement, step in zip(measurements, same_step, strict=True):
                step()
                if len(measurements) > 1:  # they may be unable to run side by side
                    measurement.close()

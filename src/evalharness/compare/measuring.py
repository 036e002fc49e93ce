"""Takes the paired suites through the steps of a comparison."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from evalharness.compare.control import (
    checkout_differs,
    control_cases,
    find_checkout_fault,
)
from evalharness.compare.doubts import find_doubts
from evalharness.compare.gate import Extent
from evalharness.compare.layout import Layout
from evalharness.compare.pairing import Pair
from evalharness.compare.reruns import PairedRuns
from evalharness.findings import Finding
from evalharness.results import Scores, Shard, SuiteResult
from evalharness.runner.calling import Caller
from evalharness.runner.context import RunContext, describe_corpus, timings


class Measurement:
    """One suite on both sides. Call `steps` in their order, and then `finish`."""

    def __init__(
        self,
        pair: Pair,
        layout: Layout,
        corpora: tuple[Path | None, Path | None],
        bench: RunContext,
        shard: Shard | None,
    ) -> None:
        """Starts no process yet. Raises InputError."""
        self._pair = pair
        self._layout = layout
        self._corpus = corpora[1]
        self._bench = bench
        self._shard = shard
        plan = pair.plan
        self._base = bench.open(plan, layout.base_for(pair), pair.base, corpora[0])
        self._head = bench.open(plan, layout.head, pair.head, corpora[1])
        self._caller = Caller(
            [self._base, self._head],
            bench.grader,
            # Cases that must run one at a time may share a file or a database.
            whole_runs=1 in (pair.base.jobs, pair.head.jobs, bench.jobs),
            never_stop=plan.gate.unavailable == "warn",
        )
        self._runs = PairedRuns(self._caller, plan.name, plan.judge_calls_a_case)
        self._suite = plan.result([])
        self._suite.base = Scores()
        self._suite.accepted = pair.accepted

    @property
    def steps(self) -> list[Callable[[], None]]:
        return [self._screen, self._confirm, self._repeat, self._check]

    def close(self) -> None:
        """Stop its processes. The next step starts them again if it needs them."""
        self._caller.restart()

    def finish(self) -> tuple[SuiteResult, list[Finding]]:
        suite, plan = self._suite, self._pair.plan
        base, head = self._base, self._head
        suite.base, suite.head = timings(base), timings(head)
        suite.method |= head.method
        for label, value in base.method.items():
            if head.method.get(label, value) != value:
                suite.method[f"{label} (base)"] = value
        if self._corpus:
            suite.method["Corpus"] = describe_corpus(plan.settings.corpus)
        self._bench.add_keyword_baseline(suite, plan, self._layout.head, self._corpus)
        return suite, head.findings

    def _screen(self) -> None:
        plan = self._pair.plan
        share = plan.share(self._shard)
        pairs = self._runs.screen([case.id for case in share])
        self._suite.cases = [
            plan.case(case, head, base)
            for case, (base, head) in zip(share, pairs, strict=True)
        ]

    def _confirm(self) -> None:
        self._runs.confirm(self._suite)

    def _repeat(self) -> None:
        self._runs.repeat(self._suite, is_shard=self._shard is not None)

    def _check(self) -> None:
        extent: Extent = "part" if self._shard else "whole"
        self._suite.doubts = find_doubts(
            self._suite, self._caller, extent, self._check_checkout
        )

    def _check_checkout(self) -> Finding | None:
        cases = control_cases(self._suite)
        control = self._layout.control_for(self._pair, self._bench) if cases else None
        if control is None:
            return None
        self._base.close()
        corpus = self._layout.control_corpus(self._pair, control, self._bench)
        session = self._bench.open(
            self._pair.plan, control.tree, control.settings, corpus
        )
        with contextlib.closing(session):
            case = find_checkout_fault(self._suite, cases, self._caller, session)
        return checkout_differs(case, control.lacking, control.remedy) if case else None


def take_steps(measurements: list[Measurement]) -> None:
    """Each step for all of them before the next, so that they share the judge fairly."""
    with contextlib.ExitStack() as stack:
        for measurement in measurements:
            stack.callback(measurement.close)
        for steps in zip(*(each.steps for each in measurements), strict=True):
            for measurement, step in zip(measurements, steps, strict=True):
                step()
                if len(measurements) > 1:  # suites may not be able to run side by side
                    measurement.close()

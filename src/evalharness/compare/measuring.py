"""A paired suite as it runs: its corpora, its control, and the files that it opens."""

from typing import Any

from evalharness.compare.corpora import CorpusChooser
from evalharness.compare.layout import Layout
from evalharness.compare.opened_cases import OpenedCases
from evalharness.compare.pairing import PairedSuite
from evalharness.execute.session import AnswerLog
from evalharness.execute.suite_runner import RunContext, SidePlan, SuiteRunner
from evalharness.findings import Finding
from evalharness.gate.journal import Batch, Observed, StoredBase
from evalharness.integrity.leaks import Leak, findings_of
from evalharness.results import SuiteResult


class Measurement:
    """`measure` runs its `runner`, and `finish` then gives its result."""

    def __init__(
        self,
        pair: PairedSuite,
        layout: Layout,
        corpora: CorpusChooser,
        context: RunContext,
        stored: StoredBase | None,
    ) -> None:
        """Starts no process yet. Raises InputError."""
        self._pair = pair
        self._layout = layout
        self._corpora = corpora
        # By id, the head's first answers, if a next version needs them.
        self.answers: dict[str, Any] = {}
        log = AnswerLog(heard=self.answers, given={}) if pair.succession else None
        base_tree = layout.base_for(pair)
        chosen = corpora.choose(pair, base_tree, layout.head)
        self._findings = [chosen.warning] if chosen.warning else []
        base = SidePlan(base_tree, pair.base, chosen.base)
        head = SidePlan(layout.head, pair.head, chosen.head, log=log)
        self._opened: OpenedCases | None = None
        if pair.plan.gates:
            self._opened = OpenedCases(
                pair.plan.suite, base_tree, layout.head, context.leaks_if_opened
            )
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
        lacking = self._layout.lacked_by_base(self._pair)
        return observed._replace(opened_cases=bool(self._leaks()), lacking=lacking)

    def finish(self) -> tuple[SuiteResult, list[Finding]]:
        suite, findings = self.runner.result()
        suite = self.runner.with_keyword_baseline(suite)
        leaks = self._leaks()  # while the copies of the corpus are still there
        suite.leaked = sorted({key for leak in leaks for key in leak.case_ids}) or None
        self._corpora.remove_copies()
        return suite, [*self._findings, *findings, *findings_of(leaks)]

    def _leaks(self) -> list[Leak]:
        return self._opened.leaks() if self._opened else []

    def _execute_on_control(self, batch: Batch) -> Observed:
        pair, layout = self._pair, self._layout
        control = layout.control_for(pair)
        if control is None:
            return Observed([])
        if "control" not in self.runner.sides:
            # The head's corpus will not do: it may hold an index, or ignored files.
            corpus = self._corpora.choose(pair, layout.base_for(pair), control.tree)
            side = SidePlan(control.tree, control.settings, corpus.head)
            self.runner.sides["control"] = side
        observed = self.runner.execute(batch)
        return observed._replace(lacking=control.lacking, remedy=control.remedy)

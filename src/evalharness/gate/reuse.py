"""Spares the base its calls, where a stored run cannot change the verdict.

The head runs first. No base can beat a case with full marks, so a stored pass may stand
in for the base there, and the base runs the other cases. If the head lost nothing on
those, then it lost nothing at all, whatever the stored run says.

A stored pass could still hide a gain, which might have paid for a loss or shown it to
be noise. So after any loss or doubt the base runs the rest too, and the gate sees
nothing stored.
"""

from evalharness.gate.changes import (
    RunPair,
    gain_between,
    has_full_marks,
    watched_metrics,
)
from evalharness.compare.corpora import CorpusChooser
from evalharness.compare.layout import Layout
from evalharness.compare.measuring import Measurement
from evalharness.compare.pairing import PairedSuite
from evalharness.gate.stability import check_stability
from evalharness.compare.stored_bases import StoredBase, is_scored
from evalharness.findings import Finding, count
from evalharness.results import Outcome
from evalharness.execute.context import RunContext
from evalharness.execute.session import Run
from evalharness.execute.suite_runner import SuiteRunner

METHOD_LABEL = "Stored run"


class ReusingMeasurement(Measurement):
    """It opens the base only once a case needs it."""

    _heads: dict[str, Outcome]  # by id, from the first step

    def __init__(
        self,
        pair: PairedSuite,
        layout: Layout,
        corpora: CorpusChooser,
        context: RunContext,
        stored: StoredBase,
    ) -> None:
        self._stored = stored
        self._gate = pair.plan.gate
        self._has_base = False
        super().__init__(pair, layout, corpora, context)

    def _open(self) -> None:
        plan, context = self._pair.plan, self._context
        self._alone = SuiteRunner(plan, [self._head], context, self._base)
        self._runner = self._alone
        [self._head_session] = self._alone.caller.sessions

    def close(self) -> None:
        super().close()
        self._alone.close()

    def _screen(self) -> None:
        ids = self._alone.ids
        [heads] = self._alone.caller.run(ids, f"{self._pair.plan.name} (the head)")
        self._heads = dict(zip(ids, heads, strict=True))
        stand_ins = {key: pair for key in ids if (pair := self._stand_in(key))}
        live = self._ask_base([key for key in ids if key not in stand_ins])
        if stand_ins and self._leaks():  # the base may open the same, for any case
            live |= self._ask_base([stand_ins.popitem()[0]])

        doubt = self._doubt(live)
        if not doubt and (contradicted := self._contradicted(live)):
            # A short outage would look the same, and might hide a regression.
            live |= self._ask_base(contradicted)
            doubt = "the base failed a case that it had passed there"
        if doubt or not stand_ins:
            live |= self._ask_base(list(stand_ins))
            self._take(self._paired.ask_again({key: live[key] for key in ids}))
            why = doubt or "no case has full marks both there and at the head"
            self._suite.method[METHOD_LABEL] = f"not used, since {why}"
            return

        pairs = live | stand_ins
        self._take([pairs[key] for key in ids], is_live=False)
        self._suite.reused = len(stand_ins)
        share = f"{len(stand_ins):,} of {count(len(ids), 'case')}"
        used = f"from {self._stored.source}, for the base of {share}"
        self._suite.method[METHOD_LABEL] = used

    def _take(self, pairs: list[RunPair], *, is_live: bool = True) -> None:
        """Takes a pair for each case, in the suite's order."""
        bases = dict(zip(self._heads, (base for base, _ in pairs), strict=True))
        [head] = self._alone.runs([[head for _, head in pairs]])
        base = Run(bases, latencies={}, method={}, findings=[])
        if is_live:  # or its latency would be that of the hard cases alone
            base = self._caller.sessions[0].to_run(bases)
        self._assemble(base, head)

    def _cannot_be_beaten(self, case_id: str) -> bool:
        if self._head_session.scorer.depends_on_base(case_id):
            return False
        return has_full_marks(self._heads[case_id], self._gate)

    def _stand_in(self, case_id: str) -> RunPair | None:
        """For a case with full marks at the head, and in the stored run."""
        head, scores = self._heads[case_id], self._stored.passes.get(case_id)
        if scores is None or scores.keys() != (head.scores or {}).keys():
            return None
        base = Outcome("pass", scores=scores or None, label=head.label)
        if self._cannot_be_beaten(case_id) and has_full_marks(base, self._gate):
            return base, head
        return None

    def _ask_base(self, ids: list[str]) -> dict[str, RunPair]:
        if not ids:
            return {}
        if not self._has_base:
            self._alone.close()  # the sides may be unable to run side by side
            self._layout.finish_base()
            super()._open()
            self._has_base = True
        label = f"{self._pair.plan.name} (the base)"
        [bases] = self._caller.run(ids, label, sessions=self._caller.sessions[:1])
        beside_base = self._head_session.scorer.beside_base
        return {
            key: (base, beside_base(key, base, self._heads[key]))
            for key, base in zip(ids, bases, strict=True)
        }

    def _doubt(self, live: dict[str, RunPair]) -> str | None:
        """Why the gate has to see the whole of a live base, if it has to."""
        if self._leaks():
            return "the head opened a file that holds frozen cases"
        metrics = watched_metrics(self._gate)
        for base, head in live.values():
            if not (is_scored(base) and is_scored(head)):
                return "a case got no answer or no grade"
            if any(gain_between(base, head, metric) < 0 for metric in metrics):
                return "a case got worse"
        if all(map(self._cannot_be_beaten, live)):
            return None
        # It may take the base's other cases to show that its checkout is at fault.
        if lacking := self._layout.lacked_by_base(self._pair):
            return f"the base lacks the git-ignored `{lacking[0]}`, which may matter"
        return None

    def _contradicted(self, live: dict[str, RunPair]) -> list[str]:
        failed = [key for key, (base, _) in live.items() if base.status != "pass"]
        return [key for key in failed if key in self._stored.passes]

    def _confirm(self) -> None:
        if self._has_base:
            super()._confirm()

    def _repeat(self) -> None:
        if self._has_base:
            super()._repeat()

    def _check(self) -> None:
        if self._has_base:
            super()._check()

    def _check_head(self) -> Finding | None:
        """The head ran first, so only it can show an outage that has begun since."""
        self._runner.close()
        return check_stability(self._suite, self._alone.caller, side="head")

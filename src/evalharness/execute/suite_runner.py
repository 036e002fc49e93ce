"""Takes one suite from its plan to its result, on one side or on two."""

from collections.abc import Sequence
from dataclasses import replace

from evalharness.results import Outcome, SuiteResult
from evalharness.execute.assembling import suite_result
from evalharness.execute.scheduler import Caller
from evalharness.execute.context import RunContext
from evalharness.execute.opening import SidePlan, fewest, open_session
from evalharness.plan.plans import Plan
from evalharness.execute.session import Run


class SuiteRunner:
    def __init__(
        self,
        plan: Plan,
        sides: Sequence[SidePlan],
        context: RunContext,
        unopened_base: SidePlan | None = None,
    ) -> None:
        """`sides` is the head alone, or the base and the head. Raises InputError."""
        self._plan = plan
        self._head = sides[-1]
        self._context = context
        self.ids = [case.id for case in plan.share(context.shard)]
        sessions = [open_session(plan, side, context.jobs) for side in sides]
        jobs = [context.jobs, *(side.settings.jobs for side in sides)]
        # Scorers come with their suite, which is the base's if it gates.
        owner = (unopened_base or sides[0]) if plan.gates else self._head
        tree = owner.scorer_tree or owner.tree
        self.caller = Caller(
            sessions,
            context.grader,
            scorers=plan.kind.user_scorers(owner.settings, tree, fewest(*jobs)),
            # Cases that must run one at a time may share a file or a database.
            whole_runs=1 in jobs,
            # Cases that are let through must not hide the ones after them.
            never_stop=plan.gate.unavailable == "warn",
        )

    def warm_up(self) -> None:
        """May start each side's first process, but neither loads code nor waits."""
        if not self.ids:  # a shard may get none
            return
        for session in self.caller.sessions:
            session.warm_up(self.ids[0])

    def runs(self, outcomes: Sequence[Sequence[Outcome]]) -> list[Run]:
        """Each side's run, from its outcome for each of `ids`."""
        runs = []
        for session, of_side in zip(self.caller.sessions, outcomes, strict=True):
            runs.append(session.to_run(dict(zip(self.ids, of_side, strict=True))))
        return runs

    def result(self, *, head: Run, base: Run | None = None) -> SuiteResult:
        with_digests = self._context.with_digests
        suite = suite_result(self._plan, head, base, with_digests=with_digests)
        suite.env = dict(self._head.settings.env) or None
        if self._head.corpus:
            suite.method["Corpus"] = self._head.corpus.label
        return suite

    def close(self) -> None:
        """Stop all processes. They start again if more cases are run."""
        self.caller.restart()
        if self.caller.scorers:
            self.caller.scorers.close()

    def with_keyword_baseline(self, suite: SuiteResult) -> SuiteResult:
        """Runs the built-in searcher too, where the suite asks for that."""
        plan, corpus = self._plan, self._head.corpus
        settings = plan.kind.baseline_settings(plan.settings)
        if settings is None or corpus is None or not corpus.path.is_dir():
            return suite
        side = SidePlan(self._head.tree, settings, corpus)
        runner = SuiteRunner(plan, [side], self._context)
        try:
            [run] = runner.runs(runner.caller.run(self.ids, f"{plan.name} (keywords)"))
        finally:
            runner.close()
        searcher = run.method.get("Searcher", "not run")
        return replace(
            suite,
            keyword={key: outcome.in_brief() for key, outcome in run.outcomes.items()},
            method={**suite.method, "Keyword baseline": searcher},
        )

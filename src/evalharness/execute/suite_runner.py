"""Takes suites from their plans to their results. Every command's calls go this way."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, get_args

from evalharness.execute.answer_budget import (
    NO_ROOM,
    AnswerBudget,
    has_passed_throughout,
)
from evalharness.execute.grading import Grader
from evalharness.execute.journal_file import JournalFile, SideJournal
from evalharness.execute.scheduler import Scheduler
from evalharness.execute.session import AnswerLog, Session
from evalharness.findings import Finding, distinct, input_error
from evalharness.gate.journal import (
    Batch,
    GatePlan,
    Journal,
    Observed,
    Purpose,
    SideName,
    StoredBase,
)
from evalharness.gate.procedure import measured, next_calls
from evalharness.kinds.kind import RunSite
from evalharness.plan.plans import Plan
from evalharness.relay.starting import Relay
from evalharness.results import (
    Acceptance,
    Case,
    Latency,
    Outcome,
    Result,
    Scores,
    Spend,
    SuiteResult,
)
from evalharness.sides.corpora import CorpusFolder
from evalharness.sides.reads import ReadLog
from evalharness.sides.remedies import unbuilt_outcome
from evalharness.sides.trees import Tree, setup_failure
from evalharness.suites.config import SuiteConfig
from evalharness.suites.digests import case_digest
from evalharness.system.process import Workspace
from evalharness.targets.target import Router
from evalharness.terms import Shard

SLICE_SIZE = 1000  # cases. Whole answers stay in memory until they are graded
_STEPS = get_args(Purpose)  # in the order in which a suite takes them


class RunContext(NamedTuple):
    """What the suites of one command share."""

    grader: Grader  # with one budget and one cache
    jobs: int | None  # from the command line, which can only lower the config's
    shard: Shard | None
    journal: JournalFile | None = None
    relay: Relay | None = None
    budget: AnswerBudget = NO_ROOM
    with_digests: bool = True  # of the cases, and all else that no text report shows

    def added_to(self, result: Result) -> Result:
        """With what the judge and the relay have spent, and what they warn of."""
        findings = result.findings + self.grader.findings
        method = replace(result.method, judge=self.grader.usage)
        if self.relay:
            findings += self.relay.findings
            method.relay = self.relay.usage
        return replace(result, findings=distinct(findings), method=method)


class SidePlan(NamedTuple):
    """Where one side runs a suite, and with which settings."""

    tree: Tree
    settings: SuiteConfig
    corpus: CorpusFolder | None = None
    run_file: Path | None = None  # saved answers, in place of the code's
    scorer_tree: Tree | None = None  # where the suite is not that of `tree`
    log: AnswerLog | None = None
    reads: ReadLog | None = None  # gets the files that its code opens


def open_session(
    plan: Plan, name: SideName, side: SidePlan, context: RunContext
) -> Session:
    """Runs the side's `setup`, but starts no other process. Raises InputError."""
    side.tree.remember_secrets()
    failure = _set_up(plan, side)
    # Only now, since `setup` may have made the interpreter.
    workspace = side.tree.workspace(side.settings)
    if side.reads:
        workspace = workspace._replace(env=side.reads.added_to(workspace.env))
    tap = None
    if context.relay and side.settings.relay:
        # Replies go to disk only where outcomes may.
        kept_as = plan.name if context.journal else None
        tap = context.relay.tap(side.settings.relay, side.tree, workspace, kept_as)
        workspace = tap.wired(workspace) if tap else workspace
    failure = failure or _check_corpus(plan, side, workspace)
    site = RunSite(
        settings=side.tree.localized(side.settings),
        workspace=workspace,
        jobs=_fewest(context.jobs, side.settings.jobs),
        corpus=side.corpus.path if side.corpus else None,
        run_file=side.run_file,
    )
    scorer = plan.kind.scorer(site)
    if failure:
        routes = {case.id: failure for case in plan.cases}
        return Session(Router(routes), scorer)
    target = plan.kind.target(site)
    if unbuilt := _unbuilt_cases(plan, side):
        target = Router({case.id: unbuilt.get(case.id, target) for case in plan.cases})
    journal = None
    if context.journal and context.journal.is_open:
        identity = plan.name, plan.suite.sha256, name, side.settings.model_dump()
        journal = SideJournal(context.journal, repr(identity), scorer, side.reads)
    return Session(target, scorer, side.log, context.budget, journal, tap)


def _set_up(plan: Plan, side: SidePlan) -> Outcome | None:
    tree = side.tree
    settings = side.settings
    if plan.gates and tree.blocked:
        return tree.blocked
    if not side.run_file and (failure := tree.set_up(settings)):
        return failure
    if not tree.unfilled:  # spares a pass over all cases
        return None
    return tree.lacks(plan.kind.required_paths(settings))


def _check_corpus(plan: Plan, side: SidePlan, workspace: Workspace) -> Outcome | None:
    corpus = side.corpus
    if corpus is None:
        return None
    if corpus.failure or corpus.path.is_dir():
        return corpus.failure
    message = f"the corpus `{side.settings.corpus}` of `{plan.name}` is not a folder"
    hint = workspace.remedy_for_absent(str(corpus.path)) or (
        "Correct `corpus` in evalharness.toml, which is relative to the project's root."
    )
    # In a comparison the setting is the base's, so the change that corrects it must
    # get a verdict that it can accept.
    if plan.gates and side.tree.label != "working tree":
        return setup_failure(message, hint=hint)
    raise input_error("no-corpus", message, hint=hint)


def _unbuilt_cases(plan: Plan, side: SidePlan) -> dict[str, Outcome]:
    """The cases whose code lies in a git-ignored path that this side lacks."""
    if side.run_file:
        return {}
    outcomes: dict[str, Outcome] = {}
    for path, ids in plan.kind.entry_points(side.settings, side.tree).items():
        if failure := unbuilt_outcome(side.tree, path, side.settings):
            outcomes |= dict.fromkeys(ids, failure)
    return outcomes


def _fewest(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit), default=None)


class SuiteRunner:
    """One suite on the head alone, or on the base and the head."""

    def __init__(
        self,
        plan: Plan,
        sides: Mapping[SideName, SidePlan],
        context: RunContext,
        *,
        rounds: range = range(1),
        accepted: Sequence[Acceptance] = (),
        stored: StoredBase | None = None,
    ) -> None:
        """Starts no process yet. Raises InputError."""
        self.plan = plan
        self.context = context
        self.sides = dict(sides)
        self.journal: Journal = []
        self.gate_plan = GatePlan(
            _blank(plan, "base" in sides, accepted),
            {case.id: case.priority for case in plan.share(context.shard)},
            rounds,
            is_shard=context.shard is not None,
            judge_calls_per_case=plan.kind.judge_calls_per_case,
            stored=stored,
            is_sealed=plan.is_sealed,
        )
        jobs = [context.jobs, *(side.settings.jobs for side in sides.values())]
        # Scorers come with their suite, which is the base's if it gates.
        owner = sides.get("base" if plan.gates else "head", sides["head"])
        tree = owner.scorer_tree or owner.tree
        scorers = plan.kind.user_scorers(owner.settings, tree, _fewest(*jobs))
        # Cases that must run one at a time may share a file or a database.
        whole_runs = 1 in jobs and len(sides) > 1
        holds_answers = bool(scorers or plan.kind.judge_calls_per_case)
        self._scheduler = Scheduler(
            plan.name,
            self._open,
            context.grader,
            scorers=scorers,
            whole_runs=whole_runs,
            is_timed=plan.gate.is_timed,
            slice_size=SLICE_SIZE if holds_answers and not whole_runs else None,
            # Cases that are let through must not hide the ones after them.
            never_stop=plan.gate.unavailable == "warn",
        )
        for side in sides:
            if side == "head" or not stored:  # else it waits until a case needs it
                self._scheduler.session(side)

    def run(self) -> SuiteResult:
        measure([self])
        return self.result()

    def execute(self, batch: Batch) -> Observed:
        return self._scheduler.execute(batch)

    def close(self) -> None:
        self._scheduler.close()

    def result(self) -> SuiteResult:
        """Once it has been measured."""
        suite = measured(self.gate_plan, self.journal)
        for case in suite.cases:
            self._describe(case)
        head = self._scheduler.session("head")
        method = dict(head.target.method)
        spend = {"head": head.spend}
        # With a stored run, the base's latency would be that of the hard cases alone.
        if suite.base and not suite.reused:
            base = self._scheduler.session("base")
            suite.base = _timings(base)
            spend = {"base": base.spend} | spend
            for label, value in base.target.method.items():
                if method.get(label, value) != value:
                    method[f"{label} (base)"] = value
        side = self.sides["head"]
        if side.corpus:
            method["Corpus"] = side.corpus.label
        return replace(
            suite,
            head=_timings(head),
            method=method | suite.method,
            spend=_known(spend),
            env=dict(side.settings.env) or None,
        )

    def findings(self) -> list[Finding]:
        """The head's. The base's are of code that is gone."""
        return self._scheduler.session("head").findings()

    def with_keyword_baseline(self, suite: SuiteResult) -> SuiteResult:
        """Runs the built-in searcher too, where the suite asks for that."""
        plan = self.plan
        head = self.sides["head"]
        corpus = head.corpus
        if not (plan.settings.keyword_baseline and corpus and corpus.path.is_dir()):
            return suite
        settings = plan.settings.replaced(searcher="bm25", setup=None)
        context = self.context._replace(with_digests=False, journal=None)
        baseline = run_alone(plan, SidePlan(head.tree, settings, corpus), context)
        searcher = baseline.method.get("Searcher", "not run")
        return replace(
            suite,
            keyword={case.id: case.head.in_brief() for case in baseline.cases},
            method=suite.method | {"Keyword baseline": searcher},
        )

    def _open(self, side: SideName) -> Session:
        return open_session(self.plan, side, self.sides[side], self.context)

    def _describe(self, case: Case) -> None:
        """Adds what a report shows of it, which the gate does not need."""
        plan = self.plan
        source = plan.by_id[case.id]
        passes = has_passed_throughout(case)
        case.title = source.title
        case.category = source.category
        case.tags = list(source.tags) or None
        case.input, case.expected, case.label = plan.kind.brief(source, passes=passes)
        if not passes:
            case.line = plan.suite.line(case.id)  # which is slow to find
        if self.context.with_digests:
            case.digest = case_digest(plan.suite, source)
            self.context.budget.fill_in(case, *plan.kind.in_full(source))


def measure(runners: Sequence[SuiteRunner]) -> None:
    """The one loop. Each of the suites finishes a step before any begins the next.

    So they spend the judge's budget on reruns only after all have been screened.
    """
    calls = {runner: next_calls(runner.gate_plan, runner.journal) for runner in runners}
    waiting = {runner: next(calls[runner]) for runner in runners}
    with contextlib.ExitStack() as stack:
        for runner in runners:
            stack.callback(runner.close)
        while waiting:
            runner = min(waiting, key=lambda each: _STEPS.index(waiting[each].purpose))
            for other in set(runners) - {runner}:  # they may not run side by side
                other.close()
            runner.journal.append(runner.execute(waiting[runner]))
            if batch := next(calls[runner], None):
                waiting[runner] = batch
            else:
                del waiting[runner]


def run_alone(
    plan: Plan, side: SidePlan, context: RunContext, rounds: range = range(1)
) -> SuiteResult:
    """For a run whose findings are of no use. Raises InputError."""
    return SuiteRunner(plan, {"head": side}, context, rounds=rounds).run()


def _blank(plan: Plan, has_base: bool, accepted: Sequence[Acceptance]) -> SuiteResult:
    suite = SuiteResult(
        name=plan.name,
        kind=plan.kind.name,
        file=plan.file,
        sha256=plan.suite.sha256,
        frozen=plan.record is not None,
        gates=plan.gates,
        gate=plan.gate,
        size=len(plan.cases),
        base=Scores() if has_base else None,
        accepted=list(accepted),
    )
    if plan.suite.cases_file != plan.file:
        suite.rows_file = plan.suite.cases_file
    if record := plan.record:
        suite.sha256 = record.files[record.suite].sha256
        suite.tag = record.tag
        suite.frozen_on = record.revised_on or record.date
    return suite


def _known(spend: dict[str, Spend | None]) -> dict[str, Spend] | None:
    known = {side: each for side, each in spend.items() if each}
    return known if any(each.calls for each in known.values()) else None


def _timings(session: Session) -> Scores:
    rounded = {key: round(time, 2) for key, time in session.latencies().items()}
    return Scores(latency=Latency(rounded) if rounded else None)

"""The `run` command, up to its gate: today's suites, on any commit's code."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from evalharness.execute.answer_budget import AnswerBudget
from evalharness.execute.grading import Grader
from evalharness.execute.journal_file import JournalFile
from evalharness.execute.suite_runner import RunContext, SidePlan, SuiteRunner
from evalharness.plan.plans import JUDGE_TRIES, Plan, with_judge_budget
from evalharness.plan.run_keys import CommittedCode, conditions_of, run_key
from evalharness.plan.todays_suites import Planned, RunOptions, plan_run
from evalharness.relay.starting import Relay
from evalharness.results import Result, SuiteResult
from evalharness.sides.corpora import Corpora, CorpusFolder
from evalharness.sides.leftovers import Leftovers, TreeState
from evalharness.sides.sharing import watching_home
from evalharness.sides.trees import Tree
from evalharness.system.watchdog import scratch_folder


def score_working_tree(
    start: Path, options: RunOptions, journal: JournalFile | None = None
) -> Result:
    """With `options.at`, the working tree gives only the suites and the config."""
    planned = plan_run(start, options)
    repo, project, plans, result = planned
    if not plans:
        return result
    runs = JUDGE_TRIES * options.repeat
    grader = Grader(with_judge_budget(project.config.judge, plans, runs))
    relay = Relay(keep=not options.sealed, replay=options.replay)
    context = RunContext(
        grader,
        options.jobs,
        options.shard,
        journal,
        relay,
        AnswerBudget.of(options.shard),
        options.with_digests,
    )
    # The environment may have the project installed from another worktree.
    others = []
    if repo:
        others = [top for top in repo.worktrees() if top != repo.top]
    suites = []
    findings = list(result.findings)
    is_usual = not (options.at or options.corpus or options.overrides)
    top = project.top
    state = TreeState.of(repo) if repo else None
    # Nothing would show an edit of a corpus or a run from outside the tree.
    watched = None if options.corpus or options.run_file else state
    asked = options._replace(jobs=None, with_digests=False), result.head
    usual = state if is_usual else None
    with (
        scratch_folder() as scratch,
        watching_home(scratch, top),
        journal.opened(watched, scratch, asked) if journal else nullcontext(),
        Leftovers(usual, journal.interrupted_at if journal else 0),
        relay,
    ):
        today = Tree("working tree", top, project.prefix, top, others, scratch=scratch)
        side_for: Callable[[Plan], SidePlan]
        if options.at and repo and planned.commit:
            # It loads the parsers of lock files, which a plain `run` is spared.
            from evalharness.execute.old_commits import CommitCheckout

            overlaid = result.method.overlaid or ()
            old = CommitCheckout(
                repo, planned.commit, project.prefix, plans, scratch, overlaid
            )
            findings += old.findings
            side_for = old.side_for
        else:
            side_for = partial(_side_in, today, Corpora(scratch), options)
        rounds = range(options.repeat)
        for plan in plans:
            runner = SuiteRunner(plan, {"head": side_for(plan)}, context, rounds=rounds)
            suites.append(runner.with_keyword_baseline(runner.run()))
            findings += runner.findings()
    suites = _with_keys(suites, planned, today, options)
    return context.added_to(replace(result, suites=suites, findings=findings))


def _with_keys(
    suites: list[SuiteResult], planned: Planned, today: Tree, options: RunOptions
) -> list[SuiteResult]:
    """Only where a commit and the config say all of what was run."""
    repo, project, plans, result = planned
    if repo is None or planned.commit is None:
        return suites
    is_unusual = options.corpus or options.run_file or options.replay or options.sealed
    if is_unusual or not options.with_digests:
        return suites
    overlaid = result.method.overlaid or ()
    code = CommittedCode.at(repo, planned.commit, project.prefix, overlaid)
    model = project.config.judge.model
    return [
        replace(
            suite,
            conditions=conditions_of(plan, model, repo, today, "HEAD"),
            run_key=run_key(code, plan, plan.settings, model),
        )
        for plan, suite in zip(plans, suites, strict=True)
    ]


def _side_in(tree: Tree, corpora: Corpora, options: RunOptions, plan: Plan) -> SidePlan:
    corpora.remove_copies()  # those of the suite before
    corpus = None
    if plan.kind.needs_corpus and options.corpus:
        corpus = CorpusFolder(options.corpus.resolve(), str(options.corpus))
    elif plan.kind.needs_corpus and not options.run_file:
        corpus = corpora.of_tree(plan.settings.corpus, tree)
    return SidePlan(tree, plan.settings, corpus, options.run_file)

"""Opens a suite on one side, or finds out why its cases cannot run there."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalharness.execute.context import RunContext
from evalharness.execute.session import AnswerLog, Session
from evalharness.findings import input_error
from evalharness.gate.journal import SideName
from evalharness.kinds.kind import RunSite
from evalharness.plan.plans import Plan
from evalharness.process import Workspace
from evalharness.results import Outcome
from evalharness.sides.corpora import CorpusFolder
from evalharness.sides.reads import ReadLog
from evalharness.sides.trees import SetupFailure, Tree
from evalharness.suites.config import SuiteConfig
from evalharness.targets.target import Deliver, Target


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
    failure = failure or _check_corpus(plan, side, workspace)
    site = RunSite(
        settings=side.tree.localized(side.settings),
        workspace=workspace,
        jobs=fewest(context.jobs, side.settings.jobs),
        corpus=side.corpus.path if side.corpus else None,
        run_file=side.run_file,
    )
    scorer = plan.kind.scorer(site)
    if failure:
        ids = [case.id for case in plan.cases]
        return Session(_NoTarget(), scorer, dict.fromkeys(ids, _as_outcome(failure)))
    journal = None
    if context.journal:
        identity = plan.name, plan.suite.sha256, name, side.settings.model_dump()
        journal = context.journal.side(identity, scorer, side.reads)
    target, unbuilt = plan.kind.target(site), _unbuilt_cases(plan, side)
    return Session(target, scorer, unbuilt, side.log, context.budget, journal)


def _set_up(plan: Plan, side: SidePlan) -> SetupFailure | None:
    tree, settings = side.tree, side.settings
    if plan.gates and tree.blocked:
        return tree.blocked
    if not side.run_file:
        failure = tree.set_up(settings)
        if failure:
            return failure
    if not tree.unfilled:  # spares a pass over all cases
        return None
    return tree.lacks(plan.kind.required_paths(settings))


def _check_corpus(
    plan: Plan, side: SidePlan, workspace: Workspace
) -> SetupFailure | None:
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
        return SetupFailure(message, hint=hint)
    raise input_error("no-corpus", message, hint=hint)


def _unbuilt_cases(plan: Plan, side: SidePlan) -> dict[str, Outcome]:
    """The cases whose code lies in a git-ignored path that this side lacks."""
    if side.run_file:
        return {}
    outcomes: dict[str, Outcome] = {}
    for path, ids in plan.kind.entry_points(side.settings, side.tree).items():
        if failure := side.tree.unbuilt(path, side.settings):
            outcomes |= dict.fromkeys(ids, _as_outcome(failure))
    return outcomes


def fewest(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit), default=None)


def _as_outcome(failure: SetupFailure) -> Outcome:
    return Outcome(
        "error",
        failure.reason,
        failure.detail,
        cause=failure.cause,
        error=failure.error,
        hint=failure.hint,
    )


class _NoTarget(Target[None]):
    """For a side that could not be set up."""

    def call(self, ids: Sequence[str], deliver: Deliver[None]) -> None:
        raise AssertionError("every case is blocked")

"""Scores the working tree: the `run` command, up to its gate."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalharness.files import real_path
from evalharness.findings import Finding, InputError, has_errors, input_error
from evalharness.git import Repo
from evalharness.integrity.records import Record, read_records
from evalharness.integrity.verify import check_own_records
from evalharness.results import Method, Outcome, Result, Shard, Side, SuiteResult
from evalharness.runner.calling import Caller
from evalharness.runner.context import (
    RunContext,
    describe_corpus,
    scratch_folder,
    timings,
)
from evalharness.runner.grading import Grader
from evalharness.runner.plans import Filters, Plan, apply_filters
from evalharness.sides.trees import Tree
from evalharness.suites.config import GitCorpus
from evalharness.suites.project import Entry, Project


@dataclass(frozen=True)
class RunOptions:
    suites: Sequence[str] = ()
    filters: Filters = field(default_factory=dict)
    corpus: Path | None = None
    run_file: Path | None = None
    repeat: int = 1
    jobs: int | None = None
    shard: Shard | None = None


def score_working_tree(start: Path, options: RunOptions) -> Result:
    repo = Repo.find(start)
    project = Project.find(start, repo)
    records = read_records(project.root, project.prefix)
    entries = choose_entries(project, options.suites, records.files())
    files = {entry.settings.file for entry in entries}
    frozen = [record for record in records.active().values() if record.suite in files]
    violations = (
        check_own_records(repo, project.prefix, frozen) if repo and frozen else {}
    )
    findings = [finding for found in violations.values() for finding in found]
    intact = [
        record
        for record in frozen
        if repo and not has_errors(violations.get(record.name, ()))
    ]
    result = Result(
        command="run",
        verdict="integrity" if has_errors(findings) else "pass",
        head=Side(repo.commit("HEAD"), repo.is_dirty()) if repo else Side(),
        method=Method(
            project=project.prefix.rstrip("/") or None,
            filters=dict(options.filters) or None,
            repeat=options.repeat if options.repeat > 1 else None,
            shard=options.shard,
        ),
        findings=findings,
    )
    try:
        plans = apply_filters(
            [_plan(project, entry, intact) for entry in entries], options.filters
        )
    except InputError as error:
        if result.verdict != "integrity":
            raise
        findings += error.findings
        return result
    _check_options(plans, options)
    # The environment may have the project installed from another worktree.
    others = [top for top in repo.worktrees() if top != repo.top] if repo else []
    tree = Tree("working tree", project.top, project.prefix, project.top, others)
    with scratch_folder() as scratch:
        bench = RunContext(scratch, Grader(project.config.judge), options.jobs)
        result.suites = [_score(bench, plan, tree, options, findings) for plan in plans]
    result.method.judge = bench.grader.usage
    findings += bench.grader.findings
    return result


def choose_entries(
    project: Project, wanted: Sequence[str], frozen: dict[str, str]
) -> list[Entry]:
    if entries := project.select(wanted, frozen) if wanted else project.entries(frozen):
        return entries
    hint = "Name a suite's file, put one in fixtures/, or run `evalharness init`."
    raise input_error("no-suites", f"there is no suite in {project.root}", hint=hint)


def _plan(project: Project, entry: Entry, intact: list[Record]) -> Plan:
    """Entries that share a file may each have a record of their own."""
    on_file = (record for record in intact if record.suite == entry.settings.file)
    return replace(
        Plan.of(project, entry),
        record=min(on_file, key=lambda r: r.name != entry.name, default=None),
    )


def _check_options(plans: list[Plan], options: RunOptions) -> None:
    searches = sum(plan.suite.kind == "retrieval" for plan in plans)
    if options.run_file and (searches, len(plans)) != (1, 1):
        hint = "Name it: `evalharness run SUITE --run-file FILE`."
        raise input_error(
            "usage", "--run-file scores exactly one retrieval suite", hint=hint
        )
    if options.corpus and not searches:
        raise input_error(
            "usage",
            "--corpus needs a retrieval suite",
            hint="Leave it out for scenarios.",
        )
    if options.corpus and not options.corpus.is_dir():
        raise input_error(
            "no-corpus",
            f"--corpus `{options.corpus}` is not a folder",
            hint="Check the path.",
        )


def _score(
    bench: RunContext,
    plan: Plan,
    tree: Tree,
    options: RunOptions,
    findings: list[Finding],
) -> SuiteResult:
    cases = plan.share(options.shard)
    ids = [case.id for case in cases]
    corpus = _corpus(bench, plan, tree, options)
    with contextlib.closing(
        bench.open(plan, tree, plan.settings, corpus, options.run_file)
    ) as session:
        caller = Caller(
            [session], bench.grader, never_stop=plan.settings.gate.unavailable == "warn"
        )
        rounds = [
            caller.run(ids, plan.name, repeat)[0] for repeat in range(options.repeat)
        ]
    outcomes = (
        rounds[0]
        if options.repeat == 1
        else [_worst(runs) for runs in zip(*rounds, strict=True)]
    )
    result = plan.result(
        [
            plan.case(case, outcome)
            for case, outcome in zip(cases, outcomes, strict=True)
        ]
    )
    result.head = timings(session)
    result.method |= session.method
    if corpus:
        result.method["Corpus"] = describe_corpus(
            str(options.corpus) if options.corpus else plan.settings.corpus
        )
    bench.add_keyword_baseline(result, plan, tree, corpus)
    findings += session.findings
    return result


def _corpus(
    bench: RunContext, plan: Plan, tree: Tree, options: RunOptions
) -> Path | None:
    if options.corpus:
        return options.corpus.resolve() if plan.suite.kind == "retrieval" else None
    if plan.suite.kind != "retrieval" or options.run_file:
        return None
    corpus = plan.settings.corpus
    return (
        bench.fetch(corpus, tree)
        if isinstance(corpus, GitCorpus)
        else real_path(tree.root / corpus)
    )


def _worst(runs: Sequence[Outcome]) -> Outcome:
    """A repeated case passes only if every run does."""
    outcome = min(
        runs, key=lambda run: ("fail", "error", "ungraded", "pass").index(run.status)
    )
    return replace(
        outcome, runs=len(runs), passes=sum(run.status == "pass" for run in runs)
    )

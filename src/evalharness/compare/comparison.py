"""The `compare` command: verify, check both sides out, plan, measure, gate and mask."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from evalharness.compare.checkouts import Checkouts
from evalharness.compare.corpus_moves import CorpusMove
from evalharness.compare.measuring import measure_suites
from evalharness.compare.next_versions import plan_next_group
from evalharness.compare.sealed import check_sealed_files, sealed_cases
from evalharness.compare.skipping import untouched_suites
from evalharness.execute.answer_budget import AnswerBudget
from evalharness.execute.grading import Grader
from evalharness.execute.journal_file import JournalFile
from evalharness.execute.suite_runner import RunContext
from evalharness.findings import Finding, InputError, input_error, listed
from evalharness.gate.concluding import conclude
from evalharness.history.recalling import recall
from evalharness.integrity.leaks import Leaks
from evalharness.integrity.records import Records, records_at
from evalharness.integrity.verify import verify
from evalharness.plan.approval import edits_to_approve, pasted_cases
from evalharness.plan.change import GitDiff, ProjectChange
from evalharness.plan.commits_alone import to_approve_in_merge
from evalharness.plan.groups import as_member, check_members, plan_groups, with_members
from evalharness.plan.pairing import PairedSuite, pair_suites, select_pairs
from evalharness.plan.plans import Filters, selection_words, with_judge_budget
from evalharness.plan.projects import read_project, refuse_to_pass_over_projects
from evalharness.plan.side_settings import unfollowed_renames, unset_variables
from evalharness.privacy.readers import Reader, shown_to
from evalharness.relay.starting import Relay
from evalharness.results import GroupResult, Method, Result, Side
from evalharness.sides.commits import Commits, resolve_commits
from evalharness.sides.leftovers import Leftovers, TreeState
from evalharness.sides.sharing import watching_home
from evalharness.suites.config import JudgeConfig
from evalharness.system.git import Repo
from evalharness.system.watchdog import scratch_folder
from evalharness.terms import Shard


class CompareOptions(NamedTuple):
    base: str | None = None
    head: str | None = None  # None for the working tree
    jobs: int | None = None
    shard: Shard | None = None
    suites: Sequence[str] = ()
    filters: Filters = MappingProxyType({})

    @property
    def is_partial(self) -> bool:
        return bool(self.suites or self.filters)


class ChangePlan(NamedTuple):
    """All that is settled before any code runs."""

    pairs: list[PairedSuite]
    groups: list[GroupResult]
    skipped: list[str]
    judge: JudgeConfig
    leaks: Leaks
    findings: list[Finding]


def compare(
    start: Path, options: CompareOptions, journal: JournalFile | None = None
) -> Result:
    """`start` is a folder in the project. Raises InputError."""
    if options.shard and options.is_partial:
        message = "--shard splits the whole gate, so it takes no suite and no filter"
        raise input_error("usage", message, hint="Leave one of them out.")
    repo = Repo.require(start)
    commits = resolve_commits(repo, options.base, options.head)
    diff = GitDiff(repo, commits.base, commits.head, of_tree=not options.head)
    result = _verified(diff, commits.tip, options)
    asked = options._replace(base=diff.base, head=diff.head, jobs=None)
    state = TreeState.of(repo)
    with (
        scratch_folder() as scratch,
        watching_home(scratch, repo.top),
        journal.opened(state, scratch, asked) if journal else nullcontext(),
    ):
        interrupted_at = journal.interrupted_at if journal else 0.0
        try:
            with Leftovers(None if diff.head else state, interrupted_at) as leftovers:
                checkouts = Checkouts(diff, start, scratch, leftovers)
                plan = _plan_change(checkouts, commits, options)
                result = _measured(result, plan, checkouts, options, journal)
            recall(repo, result, diff.base)
        except InputError as error:
            if result.verdict != "integrity":
                raise
            result.findings += error.findings  # a broken file must not hide tampering
    return shown_to(Reader.LOG, conclude(result))


def _verified(diff: GitDiff, tip: str, options: CompareOptions) -> Result:
    """The result as it stands before any suite is read."""
    words = selection_words(options.suites, options.filters)
    words += ["--base", diff.base[:12]]
    if not diff.is_dirty:
        words += ["--head", diff.head_commit[:12]]
    verified = verify(diff.repo, base=tip, head=diff.head).to_result()
    return Result(
        command="compare",
        verdict=verified.verdict,
        base=Side(diff.base),
        head=Side(diff.head_commit, diff.is_dirty),
        method=Method(
            reproduce=shlex.join(["evalharness", "compare", *words]),
            filters=dict(options.filters) or None,
            shard=options.shard,
            partial=options.is_partial or None,
        ),
        findings=verified.findings,
    )


def _plan_change(
    checkouts: Checkouts, commits: Commits, options: CompareOptions
) -> ChangePlan:
    repo = checkouts.repo
    prefix = checkouts.prefix
    base = read_project(checkouts.base)
    head = read_project(checkouts.head)
    at_tip = base.records
    if commits.tip != commits.base:
        at_tip = records_at(repo, commits.tip, prefix)
    # A suite that was retired after the change forked off no longer gates it.
    change = ProjectChange(base, head, checkouts.diff, at_tip.retired)

    pairs, findings = pair_suites(change, options.suites)
    if not pairs:
        refuse_to_pass_over_projects(repo, commits.base, prefix)
    if options.is_partial:
        wanted = with_members(base.project, base.records, options.suites)
        pairs = select_pairs(pairs, wanted, options.filters, repo)
    groups = _groups_of(pairs, change)

    leaks = pasted_cases(change)
    findings += edits_to_approve(change) + leaks.findings
    if at_tip.frozen != base.records.frozen:
        findings += list(_frozen_since(change, commits, at_tip, findings))
    findings += unfollowed_renames(change)
    findings += check_sealed_files(change)
    for pair in pairs:
        pair.plan = as_member(pair.plan, groups)
        if not options.filters:  # which could ask about a few sealed cases at a time
            pair.sealed = sealed_cases(pair, change)
    judge = _judge(change, pairs)

    skipped: list[str] = []
    if not options.is_partial:
        skipped, of_paths = untouched_suites(pairs, groups, checkouts)
        findings += of_paths
    pairs = [pair for pair in pairs if pair.name not in skipped]
    groups = [group for group in groups if group.suites[0] not in skipped]
    for pair in pairs:
        if move := CorpusMove.of(pair, checkouts):
            findings += move.repair(pair)
    for group in groups:
        group.revision = plan_next_group(group, pairs, head.config)
    gating = [pair.head for pair in pairs if pair.gates]
    findings += unset_variables(gating, head.project)
    return ChangePlan(pairs, groups, skipped, judge, leaks, findings)


def _frozen_since(
    change: ProjectChange, commits: Commits, at_tip: Records, known: list[Finding]
) -> Iterator[Finding]:
    """What was frozen after the change forked off will meet it in the merge."""
    said = {finding.message for finding in known}
    repo = change.diff.repo
    for finding in to_approve_in_merge(repo, commits.tip, commits.head, change.prefix):
        if finding.message not in said:
            yield finding
    later = at_tip.active().keys() - change.base.records.frozen
    if later:
        names = listed(sorted(later))
        message = f"{names} did not gate: it was frozen after this branch forked off"
        hint = "Merge the base's branch into this one, or rebase."
        yield Finding("branch-behind", "warning", message, hint=hint)


def _groups_of(pairs: list[PairedSuite], change: ProjectChange) -> list[GroupResult]:
    plans = [pair.plan for pair in pairs]
    # Once merged, a group that does not fit would stop its own repair.
    check_members(change.head.project, change.head.records)
    plan_groups(change.head.project, plans)
    gating = {suite.plan.name for suite in change.gating}
    left_out = gating - {plan.name for plan in plans}
    return plan_groups(change.base.project, plans, left_out)


def _judge(change: ProjectChange, pairs: list[PairedSuite]) -> JudgeConfig:
    """The base's, but a change may raise the budget that would stop it."""
    plans = [pair.plan for pair in pairs]
    for pair in pairs:
        if isinstance(pair.sealed, list):
            plans += pair.sealed
    at_base = with_judge_budget(change.base.config.judge, plans)
    at_head = with_judge_budget(change.head.config.judge, plans)
    if not any(plan.gates for plan in plans):
        return at_head
    max_calls = max(at_base.max_calls, at_head.max_calls)
    return at_base.replaced(max_calls=max_calls)


def _measured(
    verified: Result,
    plan: ChangePlan,
    checkouts: Checkouts,
    options: CompareOptions,
    journal: JournalFile | None,
) -> Result:
    with Relay() as relay:
        context = RunContext(
            Grader(plan.judge),
            options.jobs,
            options.shard,
            journal,
            relay,
            AnswerBudget.of(options.shard),
        )
        suites, of_suites = measure_suites(plan.pairs, checkouts, context, plan.leaks)
    verified.method.project = checkouts.prefix.rstrip("/") or None
    result = replace(
        verified,
        findings=verified.findings + plan.findings + checkouts.findings + of_suites,
        skipped=plan.skipped or None,
        groups=plan.groups or None,
        suites=suites,
    )
    return context.added_to(result)

"""The `compare` command: verify, check both sides out, measure, gate and mask."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from evalharness.compare.corpora import CorpusChooser
from evalharness.compare.dependencies import shared_dependencies
from evalharness.compare.layout import Layout
from evalharness.compare.measuring import Measurement
from evalharness.compare.moved_corpora import repair_corpus
from evalharness.compare.next_versions import measure_next_version, plan_next_group
from evalharness.compare.pairing import PairedSuite, pair_suites
from evalharness.compare.remedies import judge_settings, with_remedies
from evalharness.compare.reuse_plan import ReusePlan
from evalharness.compare.selecting import select_pairs
from evalharness.compare.side_settings import unfollowed_renames, unset_variables
from evalharness.compare.skipping import Skipper, untouched_suites
from evalharness.execute.grading import Grader
from evalharness.execute.journal_file import JournalFile
from evalharness.execute.session import AnswerBudget
from evalharness.execute.suite_runner import RunContext, measure
from evalharness.findings import Finding, InputError, input_error
from evalharness.gate.concluding import conclude
from evalharness.git import Repo
from evalharness.history.recalling import recall
from evalharness.integrity.records import records_at
from evalharness.integrity.verify import verify
from evalharness.plan.approval import edits_to_approve, pasted_cases
from evalharness.plan.change import GitDiff, ProjectChange
from evalharness.plan.commits_alone import to_approve_in_merge
from evalharness.plan.conditions import conditions_of
from evalharness.plan.groups import (
    as_member,
    check_members,
    plan_groups,
    with_members,
)
from evalharness.plan.plans import Filters, selection_words
from evalharness.plan.projects import (
    read_project,
    refuse_to_pass_over_projects,
)
from evalharness.plan.run_keys import CommittedCode, run_key
from evalharness.readers import Reader, shown_to
from evalharness.results import Method, Result, Side, SuiteResult
from evalharness.sides.commits import resolve_commits
from evalharness.sides.scratch import scratch_folder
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


def compare(
    start: Path, options: CompareOptions, journal: JournalFile | None = None
) -> Result:
    """`start` is a folder in the project. Raises InputError."""
    if options.shard and options.is_partial:
        message = "--shard splits the whole gate, so it takes no suite and no filter"
        raise input_error("usage", message, hint="Leave one of them out.")
    comparison = _Comparison(start, options)
    with scratch_folder() as scratch:
        try:
            comparison.measure(scratch, journal)
        except InputError as error:
            if comparison.result.verdict != "integrity":
                raise
            # A broken file must not hide tampering.
            comparison.result.findings += error.findings
    measured = comparison.result
    measured.findings = list(dict.fromkeys(measured.findings))
    return shown_to(Reader.LOG, conclude(measured))


class _Comparison:
    """Builds `result` step by step, so that it keeps what was found before an error."""

    def __init__(self, start: Path, options: CompareOptions) -> None:
        self._start = start
        self._options = options
        self._repo = Repo.require(start)
        self._commits = resolve_commits(self._repo, options.base, options.head)
        # None stands for the working tree.
        self._head_commit = self._commits.head if options.head else None
        self._answers: dict[PairedSuite, dict[str, Any]] = {}  # the head's, by id
        self._diff = GitDiff(self._repo, self._commits.base, self._head_commit)
        self.result = self._verify()

    def measure(self, scratch: Path, journal: JournalFile | None) -> None:
        repo, result, options = self._repo, self.result, self._options
        if journal:
            asked = options._replace(base=None, head=self._head_commit, jobs=None)
            journal.open(repo, scratch, (asked, self._commits.base))
        layout = Layout(
            repo, self._start, self._commits, scratch, head_is_commit=bool(options.head)
        )
        result.findings += layout.findings
        result.method.project = layout.prefix.rstrip("/") or None

        base, head = read_project(layout.base), read_project(layout.head)
        change = ProjectChange(
            base, head, self._diff, self._retired_since(layout.prefix)
        )
        pairs = self._pair_suites(change)
        leaks = pasted_cases(change)
        result.findings += [*edits_to_approve(change), *leaks.findings]
        result.findings += self._edits_to_later_suites(layout.prefix)
        result.findings += unfollowed_renames(change)

        judge = judge_settings(base, head, pairs)
        pairs = self._skip_untouched(pairs, layout)
        corpora = CorpusChooser(repo, self._commits.base, scratch)
        pairs = self._repair_corpora(pairs, layout, corpora)
        for group in result.groups or ():
            group.revision = plan_next_group(group, pairs, head.project.config)
        grader = Grader(judge)
        context = RunContext(
            grader,
            options.jobs,
            options.shard,
            leaks_if_opened=leaks.if_opened,
            budget=AnswerBudget.of(options.shard),
            journal=journal,
        )
        reuse = ReusePlan(repo, self._commits.base, layout, pairs, context)
        result.findings += layout.set_up(
            pairs, self._diff.changed, base_waits=reuse.base_can_wait
        )
        result.findings += shared_dependencies(base.project, head.project, pairs)
        result.findings += unset_variables(p.head for p in pairs if p.plan.gates)

        result.suites = self._run_suites(pairs, layout, reuse, corpora, context)
        for suite in result.suites:
            pasted = leaks.case_ids.get(suite.file, ())
            suite.leaked = sorted({*pasted, *(suite.leaked or ())}) or None
        if any(pair.succession for pair in pairs):
            self._add_next_versions(pairs, layout, corpora, context)
        self._add_run_keys(pairs, layout.prefix, judge.model)
        self._add_conditions(pairs, layout, judge.model)
        result.findings += layout.leftover_files()
        result.findings += grader.findings
        result.method.judge = grader.usage
        recall(repo, result, self._commits.base)

    def _verify(self) -> Result:
        commits = self._commits
        is_dirty = self._head_commit is None and self._repo.is_dirty()
        verification = verify(self._repo, base=commits.tip, head=self._head_commit)
        verified = verification.to_result()
        return Result(
            command="compare",
            verdict=verified.verdict,
            base=Side(commits.base),
            head=Side(commits.head, is_dirty),
            method=self._method(is_dirty),
            findings=verified.findings,
        )

    def _method(self, is_dirty: bool) -> Method:
        options, commits = self._options, self._commits
        words = selection_words(options.suites, options.filters)
        words += ["--base", commits.base[:12]]
        if not is_dirty:
            words += ["--head", commits.head[:12]]
        return Method(
            reproduce=shlex.join(["evalharness", "compare", *words]),
            filters=dict(options.filters) or None,
            shard=options.shard,
            partial=options.is_partial or None,
        )

    def _retired_since(self, prefix: str) -> set[str]:
        """A suite that was retired after the change forked off no longer gates it."""
        if self._commits.tip == self._commits.base:
            return set()
        return set(records_at(self._repo, self._commits.tip, prefix).retired)

    def _edits_to_later_suites(self, prefix: str) -> list[Finding]:
        """What was frozen after the change forked off will meet it in the merge."""
        repo, (tip, base, head) = self._repo, self._commits
        if tip == base:
            return []
        at_tip, at_base = (records_at(repo, each, prefix) for each in (tip, base))
        if at_tip.frozen == at_base.frozen:
            return []
        said = {finding.message for finding in self.result.findings}
        findings = to_approve_in_merge(repo, tip, head, prefix)
        return [finding for finding in findings if finding.message not in said]

    def _pair_suites(self, change: ProjectChange) -> list[PairedSuite]:
        repo, base = self._repo, change.base
        pairs, findings = pair_suites(change, self._options.suites)
        if not pairs:
            refuse_to_pass_over_projects(repo, self._commits.base, change.prefix)
        self.result.findings += findings
        if self._options.is_partial:
            wanted = with_members(base.project, base.records, self._options.suites)
            pairs = select_pairs(pairs, wanted, self._options.filters, repo)
        pairs = self._form_groups(pairs, change)
        return with_remedies(pairs, change.head)

    def _form_groups(
        self, pairs: list[PairedSuite], change: ProjectChange
    ) -> list[PairedSuite]:
        base, head = change.base, change.head
        plans = [pair.plan for pair in pairs]
        # Once merged, a group that does not fit would stop its own repair.
        check_members(head.project, head.records)
        plan_groups(head.project, plans)

        gating = {suite.plan.name for suite in change.gating}
        left_out = gating - {plan.name for plan in plans}
        groups = plan_groups(base.project, plans, left_out)
        self.result.groups = groups or None
        return [replace(pair, plan=as_member(pair.plan, groups)) for pair in pairs]

    def _skip_untouched(
        self, pairs: list[PairedSuite], layout: Layout
    ) -> list[PairedSuite]:
        result, commits = self.result, self._commits
        if self._options.is_partial or not any(p.plan.settings.paths for p in pairs):
            return pairs
        changed = self._diff.changed
        if commits.base == commits.head and not changed:
            return pairs  # there is no change, so the run itself is what is wanted
        skipper = Skipper(layout.base, layout.head, changed)
        groups = result.groups or []
        skipped, findings = untouched_suites(pairs, groups, skipper)
        result.findings += findings
        result.skipped = skipped or None
        result.groups = [each for each in groups if each.suites[0] not in skipped]
        return [pair for pair in pairs if pair.plan.name not in skipped]

    def _repair_corpora(
        self, pairs: list[PairedSuite], layout: Layout, corpora: CorpusChooser
    ) -> list[PairedSuite]:
        repaired = [repair_corpus(pair, layout.head, corpora) for pair in pairs]
        self.result.findings += [each for _, findings in repaired for each in findings]
        return [pair for pair, _ in repaired]

    def _add_next_versions(
        self,
        pairs: list[PairedSuite],
        layout: Layout,
        corpora: CorpusChooser,
        context: RunContext,
    ) -> None:
        """They come last, so that they cannot use up the judge's budget."""
        by_name = {pair.plan.name: pair for pair in pairs}
        for suite in self.result.suites:
            pair = by_name[suite.name]
            is_filtered = len(pair.plan.cases) < len(pair.plan.suite.cases)
            if pair.succession is None or is_filtered:
                continue
            suite.revision, findings = measure_next_version(
                pair, layout.head, corpora, context, self._answers[pair]
            )
            self.result.findings += findings

    def _add_run_keys(
        self, pairs: list[PairedSuite], prefix: str, judge_model: str
    ) -> None:
        if self.result.head and self.result.head.dirty:
            return
        code = CommittedCode.at(self._repo, self._commits.head, prefix)
        by_name = {pair.plan.name: pair for pair in pairs}
        for suite in self.result.suites:
            pair = by_name[suite.name]
            suite.run_key = run_key(code, pair.plan, pair.head, judge_model)

    def _add_conditions(
        self, pairs: list[PairedSuite], layout: Layout, judge_model: str
    ) -> None:
        plans = {pair.plan.name: pair.plan for pair in pairs}
        for suite in self.result.suites:
            plan = plans[suite.name]
            owner = self._commits.base if plan.gates else self._commits.head
            suite.conditions = conditions_of(
                plan, judge_model, self._repo, layout.head, owner
            )

    def _run_suites(
        self,
        pairs: list[PairedSuite],
        layout: Layout,
        reuse: ReusePlan,
        corpora: CorpusChooser,
        context: RunContext,
    ) -> list[SuiteResult]:
        suites: dict[PairedSuite, SuiteResult] = {}
        for batch in _in_batches(pairs):
            if not batch[0].plan.gates:
                layout.set_up_the_rest()
            try:
                started = [
                    Measurement(pair, layout, corpora, context, reuse.stored(pair))
                    for pair in batch
                ]
                measure({each.runner: each.execute for each in started})
            except InputError as error:
                if batch[0].plan.gates:
                    raise
                # It does not gate, so it cannot stop the suites that do.
                for finding in error.findings:
                    self.result.findings.append(replace(finding, severity="warning"))
                continue
            for pair, measurement in zip(batch, started, strict=True):
                suites[pair], findings = measurement.finish()
                suites[pair].retired = pair.is_retired or None
                self._answers[pair] = measurement.answers
                reuse.keep(pair, suites[pair])
                self.result.findings += findings
        return [suites[pair] for pair in pairs if pair in suites]


def _in_batches(pairs: list[PairedSuite]) -> list[list[PairedSuite]]:
    """The gating suites that share the judge's budget go together, and go first."""
    judged = []
    alone = []
    for pair in pairs:
        if pair.plan.gates and pair.plan.kind.judge_calls_per_case:
            judged.append(pair)
        else:
            alone.append([pair])
    return [judged, *alone] if judged else alone

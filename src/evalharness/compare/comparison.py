"""The `compare` command: verify, lay out both sides, measure, gate."""

from dataclasses import dataclass, replace
from pathlib import Path

from evalharness.compare.concluding import conclude
from evalharness.compare.config_changes import config_changes, shared_dependencies
from evalharness.compare.corpora import corpora_for
from evalharness.compare.layout import Layout
from evalharness.compare.measuring import Measurement, take_steps
from evalharness.compare.pairing import Pair, Version, pair_suites
from evalharness.compare.remedies import (
    differ_only_in_gates,
    judge_settings,
    with_remedies,
)
from evalharness.files import CONFIG_FILE
from evalharness.findings import Finding, InputError, input_error, shorten
from evalharness.git import Repo
from evalharness.integrity.leaks import find_leaks
from evalharness.integrity.ledger import Ledger
from evalharness.integrity.records import read_records, records_at
from evalharness.integrity.snapshots import Commit, Store
from evalharness.integrity.verify import verify
from evalharness.masking import mask_result
from evalharness.results import Method, Result, Shard, Side, SuiteResult
from evalharness.runner.context import RunContext, scratch_folder
from evalharness.runner.grading import Grader
from evalharness.sides.commits import Commits, resolve_commits
from evalharness.sides.trees import Tree
from evalharness.suites.project import Project


@dataclass(frozen=True)
class CompareOptions:
    base: str | None = None
    head: str | None = None  # None for the working tree
    jobs: int | None = None
    shard: Shard | None = None


def compare(start: Path, options: CompareOptions) -> Result:
    repo = Repo.require(start)
    commits = resolve_commits(repo, options.base, options.head)
    dirty = options.head is None and repo.is_dirty()
    checked = verify(repo, base=commits.tip, head=options.head and commits.head)
    result = Result(
        command="compare",
        verdict=checked.verdict,
        base=Side(commits.base),
        head=Side(commits.head, dirty),
        method=Method(shard=options.shard),
        findings=checked.findings,
    )
    head_option = "" if dirty else f" --head {commits.head[:12]}"
    result.method.reproduce = (
        f"evalharness compare --base {commits.base[:12]}{head_option}"
    )
    with scratch_folder() as scratch:
        try:
            _score_both_sides(result, repo, start, commits, options, scratch)
        except InputError as error:
            if result.verdict != "integrity":
                raise
            result.findings += (
                error.findings
            )  # tampering must not hide behind a broken file
    result.findings = list(dict.fromkeys(result.findings))
    result = conclude(result)
    mask_result(result)
    return result


def _score_both_sides(
    result: Result,
    repo: Repo,
    start: Path,
    commits: Commits,
    options: CompareOptions,
    scratch: Path,
) -> None:
    findings = result.findings
    layout = Layout(repo, start, commits, scratch, head_is_commit=bool(options.head))
    findings += layout.findings
    prefix = layout.base.prefix
    result.method.project = prefix.rstrip("/") or None
    base, head = _read_version(layout.base), _read_version(layout.head)
    retired = (
        ()
        if commits.tip == commits.base
        else records_at(repo, commits.tip, prefix).retired
    )
    pairs, warnings = pair_suites(base, head, retired)
    if not pairs:
        _refuse_to_pass_over_projects(repo, commits.base, prefix)
    findings += warnings
    findings += config_changes(base.project, head.project, pairs)
    findings += _leaks(
        repo, pairs, (base, head), commits.base, options.head and commits.head
    )
    only_config = differ_only_in_gates(base, head) and _changed_files(
        repo, commits.base, options.head and commits.head
    ) == {prefix + CONFIG_FILE}
    pairs = [with_remedies(pair, head, only_config=only_config) for pair in pairs]
    judge = judge_settings(base, head, pairs)
    bench = RunContext(scratch, Grader(judge), options.jobs)
    findings += layout.set_up(pairs, bench)
    findings += shared_dependencies(base.project, head.project, pairs)
    measured: dict[int, SuiteResult] = {}
    for group in _groups(pairs):
        try:
            measurements = [
                Measurement(
                    pair,
                    layout,
                    _corpora(pair, layout, repo, commits, bench, findings),
                    bench,
                    options.shard,
                )
                for pair in group
            ]
            take_steps(measurements)
        except InputError as error:
            if group[0].plan.gates:
                raise
            findings += [
                replace(finding, severity="warning") for finding in error.findings
            ]
            continue
        for pair, measurement in zip(group, measurements, strict=True):
            measured[id(pair)], warnings = measurement.finish()
            findings += warnings
    result.suites = [measured[id(pair)] for pair in pairs if id(pair) in measured]
    result.method.judge = bench.grader.usage
    findings += bench.grader.findings


def _groups(pairs: list[Pair]) -> list[list[Pair]]:
    """The gating suites that share the judge's budget go together, and go first."""
    judged = [
        pair for pair in pairs if pair.plan.gates and pair.plan.judge_calls_a_case
    ]
    alone = [[pair] for pair in pairs if all(pair is not each for each in judged)]
    return [judged, *alone] if judged else alone


def _corpora(
    pair: Pair,
    layout: Layout,
    repo: Repo,
    commits: Commits,
    bench: RunContext,
    findings: list[Finding],
) -> tuple[Path | None, Path | None]:
    if pair.plan.suite.kind != "retrieval":
        return None, None
    return corpora_for(
        pair, layout.base_for(pair), layout.head, repo, commits.base, bench, findings
    )


def _changed_files(repo: Repo, base: str, head: str | None) -> set[str]:
    """`head` is None for the working tree."""
    diff = (
        "diff",
        "--name-only",
        "--no-renames",
        "--ignore-submodules=none",
        "-z",
        base,
    )
    if head:
        return set(repo.paths(*diff, head, "--"))
    untracked = repo.paths("ls-files", "--others", "--exclude-standard", "-z")
    return {*repo.paths(*diff, "--"), *untracked}


def _refuse_to_pass_over_projects(repo: Repo, commit: str, prefix: str) -> None:
    seals = Ledger(Commit(Store(repo), commit)).seals.values()
    if below := sorted(
        {seal.prefix for seal in seals if seal.prefix.startswith(prefix)} - {prefix}
    ):
        message = f"there is no suite here, but there are frozen ones in {shorten(', '.join(below), 200)}"
        hint = "Run `compare` in each project's folder. For the Action, set `working-directory`."
        raise input_error("no-suites", message, hint=hint)


def _read_version(tree: Tree) -> Version:
    try:
        return Version(
            Project.at(tree.root, tree.top), read_records(tree.root, tree.prefix)
        )
    except InputError as error:
        if tree.label != "base":
            raise
        hint = "The base says what gates, so nothing can be compared until a repair is merged there."
        broken = Finding(
            "base-broken", "error", "these errors are in the base's copy", hint=hint
        )
        raise InputError(*error.findings, broken) from error


def _leaks(
    repo: Repo,
    pairs: list[Pair],
    versions: tuple[Version, Version],
    base: str,
    head: str | None,
) -> list[Finding]:
    suites = {pair.plan.file: pair.plan.suite for pair in pairs if pair.plan.gates}
    ignore = {pair.plan.file for pair in pairs}
    for version in versions:
        records = version.records.frozen.values()
        ignore.update(
            version.project.prefix + path for record in records for path in record.files
        )
    return find_leaks(repo, list(suites.values()), base, head, ignore) if suites else []

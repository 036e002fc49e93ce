"""The commands that write records and tags."""

import argparse
import os
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from evalharness.cli.options import (
    BASE,
    REASON,
    SUITE,
    argument,
    command,
    flag,
    option,
    repeated,
)
from evalharness.cli.printing import print_findings, say
from evalharness.findings import count, has_errors, input_error
from evalharness.integrity.freeze import FrozenSuite, freeze
from evalharness.integrity.records import read_records
from evalharness.integrity.revise import RevisedSuite, revise
from evalharness.integrity.waivers import (
    acceptance_file,
    find_frozen_record,
    find_gating_suite,
    retirement_file,
)
from evalharness.integrity.writing import make_missing_tags, write_all_or_nothing
from evalharness.privacy.masking import mask
from evalharness.report.plain import listing, printable
from evalharness.results import EXIT_CODES
from evalharness.suites.project import Project
from evalharness.system.files import CONFIG_FILE
from evalharness.system.git import Repo

# Git keeps one of these while a merge, a cherry-pick or a revert awaits its commit.
_PENDING_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


@command(
    argument("files", "FILE", "a suite's file, or its name", nargs="+"),
    repeated(
        "--with PATH", "also freeze this file or folder", dest="extras", type=Path
    ),
    flag("--amend", "redo a freeze that is not merged yet"),
    option("--supersedes NAME", "also retire this suite; needs --reason"),
    option("--reason TEXT", "why it is superseded"),
    examples=[
        "evalharness freeze fixtures/search.json",
        "evalharness freeze fixtures/search.json --with fixtures/codebases/shop",
        "evalharness freeze fixtures/search-2.json --supersedes search "
        '--reason "Query 7 had a wrong label"',
    ],
)
def freeze_command(args: argparse.Namespace) -> int:
    """Tag a suite, and stage the record that holds every later change to it.

    It must be staged or committed. Its rows, scorers and rubrics are frozen too.
    """
    if (args.supersedes is None) != (args.reason is None):
        message = "`--supersedes` and `--reason` go together"
        raise input_error("usage", message, hint="Give both, or neither.")
    if args.supersedes and len(args.files) > 1:
        message = "a suite has one successor"
        raise input_error("usage", message, hint="Give `--supersedes` one FILE.")
    repo, project = open_project()
    frozen, paths, superseded = freeze(
        repo,
        project,
        args.files,
        extras=args.extras,
        amend=args.amend,
        supersedes=args.supersedes,
        reason=args.reason or "",
    )
    for suite in frozen:
        _say_frozen(suite)
    if superseded:
        say(f"{superseded} gates until this is merged, and may then be deleted.")
    if superseded and project.prefix + CONFIG_FILE in paths:
        successor = frozen[0].record.name
        say(f"{successor} takes its place in {CONFIG_FILE}, which is staged.")
    names = ", ".join(suite.record.name for suite in frozen)
    tags = [suite.record.tag for suite in frozen]
    say_next_steps(repo, f"Freeze {names}", paths, tags)
    return 0


def _say_frozen(suite: FrozenSuite) -> None:
    record = suite.record
    cases = count(suite.case_count, "case")
    files = count(record.files, "file")
    done = (
        f"Froze {record.name}" if suite.is_new else f"{record.name} is already frozen"
    )
    say(f"{done} as {record.tag} ({cases}, {files}).")
    for warning in suite.warnings:
        say(f"Warning: {warning.message}.")
    if suite.warnings:
        say(f"  {suite.warnings[0].hint}")


@command(
    argument("suites", "SUITE", "a suite's name or file", nargs="+"),
    REASON,
    BASE,
    examples=[
        'evalharness revise search --reason "Five queries from support tickets"',
        'evalharness revise search --base origin/release --reason "Correct query 7"',
    ],
)
def revise_command(args: argparse.Namespace) -> int:
    """Record a staged edit of a frozen suite as its next version.

    The default branch's evalharness.toml must allow it, with `revise = "add"` or
    "any". Running it again before the merge replaces the revision.
    """
    repo, project = open_project()
    suites, paths, refusals = revise(repo, project, args.suites, args.reason, args.base)
    if refusals:
        print(printable(mask(listing(refusals))), end="", file=sys.stderr)
        return EXIT_CODES["integrity"]

    for suite in suites:
        _say_revised(suite)
    names = ", ".join(suite.new.name for suite in suites)
    tags = [suite.new.tag for suite in suites if suite.new != suite.old]
    say_next_steps(repo, f"Revise {names}", paths, tags)
    return 0


def _say_revised(suite: RevisedSuite) -> None:
    old, new, case_count, warnings = suite
    if new == old:
        say(f"{old.name} is back at version {old.version}; its revision is withdrawn.")
        return
    cases = count(case_count, "case")
    say(f"Revised {new.name} to version {new.version}, as {new.tag} ({cases}).")
    say(f"Version {old.version} gates until this is merged.")
    for warning in warnings:
        say(f"Warning: {warning.message}.")


@command(
    SUITE,
    REASON,
    examples=['evalharness retire search --reason "The search service was removed"'],
)
def retire_command(args: argparse.Namespace) -> int:
    """Record that a frozen suite no longer gates.

    It takes effect once the record is on the default branch. After that the suite's
    files may be deleted; its tag keeps them.
    """
    repo, project = open_project()
    records = read_records(project.root, project.prefix)
    record = find_frozen_record(project, records, args.suite)
    path, text = retirement_file(project, records, record, args.reason)
    write_all_or_nothing(repo, files={path: text}, tags={})

    if record.name in records.retired:
        say(f"{record.name} is already retired.")
    else:
        say(f"Retired {record.name}.")
        say("It gates, and its files must stay, until this is approved and merged.")
    say_next_steps(repo, f"Retire {record.name}", [path])
    return 0


@command(
    SUITE,
    argument("cases", "CASE", "the cases' ids (default: the whole suite)", nargs="*"),
    REASON,
    examples=[
        "evalharness accept search 7 12 "
        '--reason "Tests now rank last, which these two queries relied on"',
        'evalharness accept billing --reason "The base no longer builds"',
    ],
)
def accept_command(args: argparse.Namespace) -> int:
    """Record that this change regresses a frozen suite on purpose.

    The record counts only in the change that adds it, which then needs a
    maintainer's approval. It never waives an integrity error.
    """
    repo, project = open_project()
    records = read_records(project.root, project.prefix)
    name, record = find_gating_suite(project, records, args.suite)
    path, text = acceptance_file(repo, project, name, record, args.cases, args.reason)
    write_all_or_nothing(repo, files={path: text}, tags={})

    scope = count(len(set(args.cases)), "case") if args.cases else "any case"
    say(f"Accepted a regression in {scope} of {name}, for this change only.")
    say("A maintainer must approve it on the pull request.")
    say_next_steps(repo, f"Accept a regression in {name}", [path])
    return 0


@command(
    flag("--push", "also push every record's tag to the remote"),
    examples=["evalharness tags", "evalharness tags --push"],
)
def tags_command(args: argparse.Namespace) -> int:
    """Make the tags that records name and this clone lacks.

    Every clone makes the same tag from the same record, so a later fetch never
    conflicts with it.
    """
    repo, _ = open_project()
    remote = repo.default_remote()
    if args.push and not remote:
        hint = "Add one with `git remote add`."
        raise input_error("no-remote", "there is no remote to push to", hint=hint)

    made, valid, findings = make_missing_tags(repo)
    print_findings(findings)
    for tag in made:
        say(f"Made {tag}")
    say(f"This clone has the tag of {count(valid, 'record')}.")
    if has_errors(findings):
        return EXIT_CODES["integrity"]

    if args.push and remote and valid:
        refs = [f"refs/tags/{tag}" for tag in valid]
        repo.run("push", "--", remote, *refs)
        say(f"Pushed {count(valid, 'tag')} to {remote}.")
    return 0


def open_project() -> tuple[Repo, Project]:
    repo = Repo.require(Path.cwd())
    if repo.bare:
        message = "this command needs a working tree"
        raise input_error("usage", message, hint="Run it in a clone.")
    return repo, Project.find(Path.cwd(), repo)


def say_next_steps(
    repo: Repo, subject: str, paths: Collection[str], tags: Collection[str] = ()
) -> None:
    lines = [_commit_line(repo, subject, paths)]
    if tags:
        remote = repo.default_remote() or "origin"
        lines.append(shlex.join(["git", "push", remote, *tags]))
    if any(lines):
        say("\n  ".join(["Next, run:", *filter(None, lines)]))


def _commit_line(repo: Repo, subject: str, paths: Collection[str]) -> str | None:
    """A command that commits these paths, and none of the user's other staged work.

    A staged config belongs with them, as may the code that it names, so it takes all.
    In the middle of a merge or the like, it is the one that concludes that.
    None if they are committed already.
    """
    staged = set(
        repo.nul_fields("diff", "--cached", "--name-only", "--no-renames", "-z")
    )
    ours = sorted(staged.intersection(paths))
    if not ours:
        return None
    if concluding := _concluding_line(repo):
        return concluding
    words = ["git", "commit", "-m", subject]
    others = {Path(path).name for path in staged.difference(ours)}
    if others and CONFIG_FILE not in others:
        words.append("--")
        words += [os.path.relpath(repo.top / path) for path in ours]
    return shlex.join(words)


def _concluding_line(repo: Repo) -> str | None:
    """Such a commit must take all that is staged, and has its message already."""
    git_dir = Path(repo.text("rev-parse", "--absolute-git-dir"))
    is_rebasing = any(git_dir.glob("rebase-*/onto"))
    if is_rebasing and (git_dir / "REBASE_HEAD").exists():
        return "git rebase --continue"
    if any((git_dir / name).exists() for name in _PENDING_HEADS):
        return "git commit --no-edit"
    return None

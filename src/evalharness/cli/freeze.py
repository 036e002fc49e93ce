"""Tag a suite, and stage the record that holds every later change to it.

It must be staged or committed. Its rows, scorers and rubrics are frozen with it."""

import argparse
from pathlib import Path

from evalharness.cli.recording import commit_command, open_project, push_command, say
from evalharness.findings import count, input_error
from evalharness.integrity.freeze import FrozenSuite, freeze
from evalharness.integrity.takeover import groups_to_join
from evalharness.suites.project import Project
from evalharness.system.files import CONFIG_FILE
from evalharness.system.git import Repo

EXAMPLES = [
    "evalharness freeze fixtures/search.json",
    "evalharness freeze fixtures/search.json --with fixtures/codebases/shop",
    "evalharness freeze fixtures/search-2.json --supersedes search "
    '--reason "Query 7 had a wrong label"',
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a suite's file, or its name"
    )
    parser.add_argument(
        "--with",
        dest="extras",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="also freeze this file or folder; may be repeated",
    )
    parser.add_argument(
        "--amend", action="store_true", help="redo a freeze that is not merged yet"
    )
    parser.add_argument(
        "--supersedes", metavar="NAME", help="also retire this suite; needs --reason"
    )
    parser.add_argument("--reason", metavar="TEXT", help="why it is superseded")


def run(args: argparse.Namespace) -> int:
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
        _say_superseded(project, superseded, frozen[0].record.name, paths)
    _say_next_steps(repo, frozen, paths)
    return 0


def _say_frozen(suite: FrozenSuite) -> None:
    record = suite.record
    cases = count(suite.case_count, "case")
    files = count(len(record.files), "file")
    if suite.is_new:
        say(f"Froze {record.name} as {record.tag} ({cases}, {files}).")
    else:
        say(f"{record.name} is already frozen as {record.tag} ({cases}, {files}).")
    for warning in suite.warnings:
        say(f"Warning: {warning.message}.")
    if suite.warnings:
        say(f"  {suite.warnings[0].hint}")


def _say_superseded(project: Project, old: str, new: str, paths: list[str]) -> None:
    say(f"{old} gates until this is merged; after that, its files may be deleted.")
    configured = project.config.suites
    is_edited = project.prefix + CONFIG_FILE in paths
    needs_entry = old in configured and new not in configured
    if needs_entry and is_edited:
        say(f"[suites.{old}] is now [suites.{new}] in {CONFIG_FILE}, which is staged.")
    elif needs_entry:
        say(f"Warning: {new} inherits no searcher, corpus or gate from [suites.{old}].")
        say(f"  Rename that entry in {CONFIG_FILE}, and give it the new `file`.")
    for group in groups_to_join(project, old, new):
        if is_edited:
            say(f"{new} replaces {old} in [groups.{group}]; {CONFIG_FILE} is staged.")
        else:
            say(f"Warning: {new} is not in the group {group}, as {old} was.")
            say(f"  Put it in the `suites` of [groups.{group}] in {CONFIG_FILE}.")


def _say_next_steps(repo: Repo, frozen: list[FrozenSuite], paths: list[str]) -> None:
    names = ", ".join(suite.record.name for suite in frozen)
    tags = [suite.record.tag for suite in frozen]
    if command := commit_command(repo, f"Freeze {names}", paths):
        say("Next, commit the record and push the tag:")
        say(f"  {command}")
    else:
        say("To share the tag:")
    say(f"  {push_command(repo, tags)}")

"""Tag a committed suite, and stage the record that holds every later change to it.

The rubric files that it names are frozen with it."""

import argparse
from pathlib import Path

from evalharness.cli.recording import commit_command, open_project, push_command, say
from evalharness.findings import count, input_error
from evalharness.integrity.freeze import freeze

EXAMPLES = [
    "evalharness freeze fixtures/search.json",
    "evalharness freeze fixtures/search.json --with fixtures/codebases/shop",
    'evalharness freeze fixtures/search-2.json --supersedes search --reason "Query 7 had a wrong label"',
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the suite's file, or its name")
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
        raise input_error(
            "usage",
            "`--supersedes` and `--reason` go together",
            hint="Give both, or neither.",
        )
    repo, project = open_project()
    frozen, paths = freeze(
        repo,
        project,
        args.file,
        extras=args.extras,
        amend=args.amend,
        supersedes=args.supersedes,
        reason=args.reason or "",
    )
    for record, cases, is_new in frozen:
        size = f"{count(cases, 'case')}, {count(len(record.files), 'file')}"
        opening = (
            f"Froze {record.name}" if is_new else f"{record.name} is already frozen"
        )
        say(f"{opening} as {record.tag} ({size}).")
    if args.supersedes:
        say(
            f"{args.supersedes} gates until this is merged; after that, its files may be deleted."
        )
        suites, name = project.config.suites, frozen[0].record.name
        if args.supersedes in suites and name not in suites:
            say(
                f"Warning: {name} inherits no searcher, corpus or gate from [suites.{args.supersedes}].",
                f"  Copy that entry to [suites.{name}] in evalharness.toml, with the new `file`.",
            )
    commit = commit_command(
        repo, f"Freeze {', '.join(each.record.name for each in frozen)}", paths
    )
    say("Next, commit the record and push the tag:" if commit else "To share the tag:")
    say(
        *(
            f"  {line}"
            for line in (
                commit,
                push_command(repo, [each.record.tag for each in frozen]),
            )
            if line
        )
    )
    return 0

"""Record that this change regresses a frozen suite on purpose.

The record counts only in the change that adds it, which then needs a maintainer's \
approval.
It never waives an integrity error."""

import argparse

from evalharness.cli.recording import commit_command, open_project, say
from evalharness.findings import count
from evalharness.integrity.records import read_records
from evalharness.integrity.waivers import acceptance_file, find_gating_suite
from evalharness.integrity.writing import write_all_or_nothing

EXAMPLES = [
    "evalharness accept search 7 12 "
    '--reason "Tests now rank last, which these two queries relied on"',
    'evalharness accept billing --reason "The base no longer builds"',
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="the suite's name, or its file")
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help="the cases' ids (default: the whole suite)",
    )
    parser.add_argument(
        "--reason", required=True, metavar="TEXT", help="why, for the reviewer"
    )


def run(args: argparse.Namespace) -> int:
    repo, project = open_project()
    records = read_records(project.root, project.prefix)
    name, record = find_gating_suite(project, records, args.suite)
    path, text = acceptance_file(repo, project, name, record, args.cases, args.reason)
    write_all_or_nothing(repo, files={path: text}, tags={})

    scope = "any case"
    if args.cases:
        scope = count(len(set(args.cases)), "case")
    say(f"Accepted a regression in {scope} of {name}, for this change only.")
    say("A maintainer must approve it on the pull request.")
    if command := commit_command(repo, f"Accept a regression in {name}", [path]):
        say("Next, commit the record:")
        say(f"  {command}")
    return 0

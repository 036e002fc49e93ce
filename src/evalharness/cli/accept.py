"""Record that this change regresses a frozen suite on purpose.

The record counts only in the change that adds it, and the report shows its reason. It never waives an
integrity error."""

import argparse

from evalharness.cli.recording import commit_command, open_project, say
from evalharness.findings import count
from evalharness.integrity.notes import acceptance, gating_suite
from evalharness.integrity.records import read_records
from evalharness.integrity.writing import write

EXAMPLES = [
    'evalharness accept search 7 12 --reason "Tests now rank last, which these two queries relied on"',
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
    name, record = gating_suite(
        project, read_records(project.root, project.prefix), args.suite
    )
    files = acceptance(repo, project, name, record, args.cases, args.reason)
    write(repo, files, {})
    scope = count(len(set(args.cases)), "case") if args.cases else "any case"
    say(f"Accepted a regression in {scope} of {name}, for this change only.")
    if commit := commit_command(repo, f"Accept a regression in {name}", files):
        say("Next, commit the record:", f"  {commit}")
    return 0

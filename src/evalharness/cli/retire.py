"""Record that a frozen suite no longer gates.

It takes effect once the record is on the default branch. After that the suite's files may be deleted; its
tag keeps them."""

import argparse

from evalharness.cli.recording import commit_command, open_project, say
from evalharness.integrity.notes import frozen_record, retirement
from evalharness.integrity.records import read_records
from evalharness.integrity.writing import write

EXAMPLES = ['evalharness retire search --reason "The search service was removed"']


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the suite's name, or its file")
    parser.add_argument(
        "--reason", required=True, metavar="TEXT", help="why, for the reviewer"
    )


def run(args: argparse.Namespace) -> int:
    repo, project = open_project()
    records = read_records(project.root, project.prefix)
    name = frozen_record(project, records, args.name).name
    files = retirement(project, records, name, args.reason)
    write(repo, files, {})
    say(
        f"{name} is already retired." if name in records.retired else f"Retired {name}."
    )
    if commit := commit_command(repo, f"Retire {name}", files):
        say(
            "It gates, and its files must stay, until this is merged. Next, commit the record:",
            f"  {commit}",
        )
    return 0

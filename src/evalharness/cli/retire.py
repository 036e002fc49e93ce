"""Record that a frozen suite no longer gates.

It takes effect once the record is on the default branch. After that \
the suite's files may be deleted; its
tag keeps them."""

import argparse

from evalharness.cli.recording import commit_command, open_project, say
from evalharness.integrity.records import read_records
from evalharness.integrity.waivers import find_frozen_record, retirement_file
from evalharness.integrity.writing import write_all_or_nothing

EXAMPLES = ['evalharness retire search --reason "The search service was removed"']


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the suite's name, or its file")
    parser.add_argument(
        "--reason", required=True, metavar="TEXT", help="why, for the reviewer"
    )


def run(args: argparse.Namespace) -> int:
    repo, project = open_project()
    records = read_records(project.root, project.prefix)
    record = find_frozen_record(project, records, args.name)
    path, text = retirement_file(project, records, record, args.reason)
    write_all_or_nothing(repo, files={path: text}, tags={})

    if record.name in records.retired:
        say(f"{record.name} is already retired.")
    else:
        say(f"Retired {record.name}.")
    if command := commit_command(repo, f"Retire {record.name}", [path]):
        say(
            "It gates, and its files must stay, until a maintainer approves and "
            "merges this. "
            "Next, commit the record:"
        )
        say(f"  {command}")
    return 0

"""Record a staged edit of a frozen suite as its next version.

The default branch's evalharness.toml must allow it, with `revise = "add"` or "any".
Running it again before the merge replaces the revision."""

import argparse
import sys

from evalharness.cli.recording import commit_command, open_project, push_command, say
from evalharness.findings import count
from evalharness.integrity.revise import RevisedSuite, revise
from evalharness.privacy.masking import mask
from evalharness.report.plain import listing, printable
from evalharness.results import EXIT_CODES

EXAMPLES = [
    'evalharness revise search --reason "Five queries from support tickets"',
    'evalharness revise search --base origin/release --reason "Correct query 7"',
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites", nargs="+", metavar="SUITE", help="a suite's name, or its file"
    )
    parser.add_argument(
        "--reason", required=True, metavar="TEXT", help="why, for the reviewer"
    )
    parser.add_argument(
        "--base",
        metavar="REF",
        help="the branch that this will merge into; default: the default branch",
    )


def run(args: argparse.Namespace) -> int:
    repo, project = open_project()
    suites, paths, refusals = revise(repo, project, args.suites, args.reason, args.base)
    if refusals:
        print(printable(mask(listing(refusals))), end="", file=sys.stderr)
        return EXIT_CODES["integrity"]

    for suite in suites:
        _say_revised(suite)
    names = ", ".join(suite.new.name for suite in suites)
    if command := commit_command(repo, f"Revise {names}", paths):
        say(f"Next, commit it:\n  {command}")
    if tags := [suite.new.tag for suite in suites if suite.new != suite.old]:
        say(f"To share the tag:\n  {push_command(repo, tags)}")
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

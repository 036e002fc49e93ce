"""Turn a suite's sealed cases into open ones, so that new ones can take their place.

It needs the private key. For a frozen suite this is a revision."""

import argparse

from evalharness.authoring.sealing import unseal
from evalharness.cli.recording import commit_command, open_project, say
from evalharness.findings import count

EXAMPLES = ["evalharness unseal search"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="the suite's name, or its file")


def run(args: argparse.Namespace) -> int:
    repo, project = open_project()
    plan, cases, paths, warnings = unseal(repo, project, args.suite)
    say(f"Opened {count(cases, 'case')} of {plan.name}, in {plan.suite.cases_file}.")
    for warning in warnings:
        say(f"Warning: {warning}")
    if plan.record and not warnings:
        command = commit_command(repo, f"Unseal {plan.name}", paths)
        say(f"A maintainer must approve this. Next, commit it:\n  {command}")
    return 0

"""Post or update the pull request's comment, and write the job summary.

Reads GITHUB_TOKEN, GITHUB_REPOSITORY, GITHUB_EVENT_PATH and GitHub's other usual
variables. Exits 0 once the report is out, whatever its verdict.
"""

import argparse
import os

from evalharness.cli.options import add_saved_results
from evalharness.github.approving import with_approval_from_github
from evalharness.github.job import Event
from evalharness.github.publishing import publish
from evalharness.report.saved import read_whole_gate

EXAMPLES = [
    "evalharness publish result.json",
    "evalharness publish shards/ --comment-key search",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_results(parser)
    parser.add_argument(
        "--comment-key",
        default=".",
        metavar="KEY",
        help="each key has one comment (default: .)",
    )


def run(args: argparse.Namespace) -> int:
    token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")
    result = read_whole_gate(args.results)
    event = Event.from_environment()
    result = with_approval_from_github(result, event, token)
    publish(result, event, token, args.comment_key)
    return 0

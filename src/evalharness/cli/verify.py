"""Check that nothing frozen has changed: suites, the files frozen with them, \
records and tags.

It covers every project in the repository, and runs none of your code."""

import argparse
from pathlib import Path

from evalharness.cli.options import add_result_options, print_document, prints_text_only
from evalharness.integrity.verify import verify
from evalharness.report.plain import printable
from evalharness.system.git import Repo

EXAMPLES = [
    "evalharness verify",
    "evalharness verify --staged",
    "evalharness verify --base origin/main --head HEAD",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    candidate = parser.add_mutually_exclusive_group()
    candidate.add_argument(
        "--staged", action="store_true", help="check the index, not the working tree"
    )
    candidate.add_argument(
        "--head", metavar="REF", help="check this commit, not the working tree"
    )
    parser.add_argument(
        "--base", metavar="REF", help="whose records bind (default: the default branch)"
    )
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    repo = Repo.require(Path.cwd())
    verified = verify(repo, base=args.base, head=args.head, staged=args.staged)
    if prints_text_only(args) and not verified.findings:
        print_document(printable(f"{verified.summary}\n"), "text")
        return 0
    from evalharness.cli.emitting import emit  # which a clean hook is spared

    return emit(verified.to_result(), args)

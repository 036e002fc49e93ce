"""Review a suite before you freeze it. Runs none of your code."""

import argparse
from pathlib import Path

from evalharness.authoring.audit.review import audit
from evalharness.cli.emitting import emit
from evalharness.cli.options import add_result_options

EXAMPLES = [
    "evalharness audit",
    "evalharness audit fixtures/search.json --corpus ../shop",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help="a suite's name or file (default: all)",
    )
    parser.add_argument(
        "--corpus",
        type=Path,
        metavar="DIR",
        help="check labels here, not in the configured one",
    )
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    result = audit(Path.cwd(), args.suites, args.corpus)
    return emit(result, args)

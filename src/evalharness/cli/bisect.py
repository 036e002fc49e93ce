"""Find the first commit at which a case fails, in temporary checkouts.

Today's suite and config judge every commit. If the case's status has not changed, it
looks for a fall on the gate's metric. Exits 4 where it cannot tell."""

import argparse
from pathlib import Path

from evalharness.cli.options import add_overlay_option, print_document
from evalharness.history.bisecting import BisectOptions, bisect
from evalharness.report.history import bisection
from evalharness.results import EXIT_CODES

EXAMPLES = [
    "evalharness bisect search 4 --good v1.2",
    "evalharness bisect auth login --good v1.2 --bad v1.3 --with evals/adapter.py",
]

_RENDERERS = {"text": bisection.as_text, "json": bisection.as_json}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite's name or file")
    parser.add_argument("case", metavar="CASE", help="the case's id")
    parser.add_argument(
        "--good", required=True, metavar="REF", help="a commit at which it did well"
    )
    parser.add_argument(
        "--bad",
        default="HEAD",
        metavar="REF",
        help="a later commit at which it does worse (default: HEAD)",
    )
    add_overlay_option(parser)
    parser.add_argument(
        "--format",
        choices=_RENDERERS,
        default="text",
        help="what to print (default: text)",
    )


def run(args: argparse.Namespace) -> int:
    options = BisectOptions(args.suite, args.case, args.good, args.bad, args.overlays)
    found = bisect(Path.cwd(), options)
    print_document(_RENDERERS[args.format](found), args.format)
    return EXIT_CODES["pass" if found.is_found else "incomplete"]

"""Check suites, rubrics and config. Runs none of your code."""

import argparse
from pathlib import Path

from evalharness.authoring.validation.validating import validate
from evalharness.cli.emitting import emit
from evalharness.cli.options import add_result_options

EXAMPLES = [
    "evalharness validate",
    "evalharness validate fixtures/search.json rubrics/tone.yaml",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="default: all of the project's",
    )
    parser.add_argument(
        "--skip-unrelated",
        action="store_true",
        help="pass over files that are not ours, as a hook must",
    )
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    checked = validate(Path.cwd(), args.files, skip_unrelated=args.skip_unrelated)
    return emit(checked.to_result(), args)

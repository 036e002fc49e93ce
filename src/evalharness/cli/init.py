"""Set this repository up: config, workflow, pre-commit entries and a starter suite. \
Overwrites nothing."""

import argparse
from pathlib import Path

from evalharness.authoring.init.setting_up import set_up
from evalharness.report.plain import printable

EXAMPLES = ["evalharness init", "evalharness init --here --rubrics"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--here", action="store_true", help="make this subfolder a project of its own"
    )
    parser.add_argument(
        "--rubrics",
        action="store_true",
        help="also copy the starter rubrics to rubrics/",
    )


def run(args: argparse.Namespace) -> int:
    for line in set_up(Path.cwd(), here=args.here, rubrics=args.rubrics):
        print(printable(line))
    return 0

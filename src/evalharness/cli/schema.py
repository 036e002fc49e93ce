"""Print a JSON Schema, so that an editor can complete and check a file."""

import argparse
import json

from evalharness.suites.schemas import SCHEMAS, json_schema

EXAMPLES = ["evalharness schema > suite.schema.json", "evalharness schema config"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        choices=SCHEMAS,
        default="suite",
        help="default: suite, which covers every kind",
    )


def run(args: argparse.Namespace) -> int:
    print(json.dumps(json_schema(args.name), indent=2))
    return 0

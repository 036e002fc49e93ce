"""Verify, score the base and the head on the base's frozen suites, and gate."""

import argparse
from pathlib import Path

from evalharness.cli.emitting import emit
from evalharness.cli.keeping import (
    add_record_option,
    add_resume_option,
    check_recordable,
    journal_for,
    record_if_asked,
)
from evalharness.cli.options import (
    add_approved_option,
    add_result_options,
    add_scale_options,
    add_selection,
    filters_of,
)
from evalharness.compare.comparison import CompareOptions, compare
from evalharness.findings import input_error
from evalharness.gate.approvals import with_approval
from evalharness.results import Approval

EXAMPLES = [
    "evalharness compare",
    "evalharness compare --base origin/release --format markdown",
    "evalharness compare tickets --category billing",
    "evalharness compare --shard 1/3 --output shard-1.json",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--base",
        metavar="REF",
        help="the branch that the change is for (default: the default one)",
    )
    parser.add_argument(
        "--head", metavar="REF", help="the commit to score (default: the working tree)"
    )
    add_scale_options(parser)
    add_resume_option(parser)
    add_approved_option(parser)
    add_record_option(parser)
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    check_recordable(args, args.head)
    if args.approved and args.shard:
        message = "a shard asks for no approval, since the merge decides that"
        hint = "Give `--approved` to `evalharness report`."
        raise input_error("usage", message, hint=hint)
    options = CompareOptions(
        args.base, args.head, args.jobs, args.shard, args.suites, filters_of(args)
    )
    with journal_for(args) as journal:
        result = compare(Path.cwd(), options, journal)
        if args.approved:
            result = with_approval(result, Approval("given"))
        record_if_asked(result, args)
        return emit(result, args)

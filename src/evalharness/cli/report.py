"""Render saved results. Shards are merged and gated as a whole.

Exits with the verdict's code."""

import argparse

from evalharness.cli.emitting import emit
from evalharness.cli.keeping import add_record_option, record_if_asked
from evalharness.cli.options import (
    add_approved_option,
    add_result_options,
    add_saved_results,
)
from evalharness.gate.approvals import with_approval
from evalharness.report.saved import read_results
from evalharness.results import Approval

EXAMPLES = [
    "evalharness report result.json --format html > report.html",
    "evalharness report shard-1.json shard-2.json shard-3.json --output result.json",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_results(parser)
    add_approved_option(parser)
    add_record_option(parser)
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    result = read_results(args.results)
    if args.approved:
        result = with_approval(result, Approval("given"))
    record_if_asked(result, args)
    return emit(result, args)

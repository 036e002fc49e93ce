"""Score the working tree."""

import argparse
import shlex
from pathlib import Path

from evalharness.cli.options import add_scale_options, positive
from evalharness.cli.output import add_result_options, emit
from evalharness.compare.concluding import conclude
from evalharness.masking import mask_result
from evalharness.runner.working_tree import RunOptions, score_working_tree

EXAMPLES = [
    "evalharness run",
    "evalharness run fixtures/search.json --corpus ../shop",
    "evalharness run auth --priority critical --repeat 5",
]

_FILTERS = ("id", "category", "priority", "tag")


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
        help="search this folder, not the configured one",
    )
    parser.add_argument(
        "--run-file",
        type=Path,
        metavar="FILE",
        help="score a saved TREC run, with no search",
    )
    for name in _FILTERS:
        kind = str.lower if name in ("priority", "tag") else str
        parser.add_argument(
            f"--{name}",
            action="append",
            type=kind,
            help=f"only cases with this {name}; may repeat",
        )
    parser.add_argument(
        "--repeat",
        type=positive,
        default=1,
        metavar="N",
        help="run each case N times; all N must pass",
    )
    add_scale_options(parser)
    add_result_options(parser)


def run(args: argparse.Namespace) -> int:
    filters = {name: wanted for name in _FILTERS if (wanted := getattr(args, name))}
    options = RunOptions(
        args.suites,
        filters,
        args.corpus,
        args.run_file,
        args.repeat,
        args.jobs,
        args.shard,
    )
    result = score_working_tree(Path.cwd(), options)
    result.method.reproduce = _command(options)
    result = conclude(result)
    mask_result(result)
    return emit(result, args)


def _command(options: RunOptions) -> str:
    flags = [
        (name, value) for name, wanted in options.filters.items() for value in wanted
    ]
    single = {
        "corpus": options.corpus,
        "run-file": options.run_file,
        "repeat": options.repeat > 1 and options.repeat,
    }
    flags += [(name, str(value)) for name, value in single.items() if value]
    return shlex.join(
        [
            "evalharness",
            "run",
            *options.suites,
            *(w for k, v in flags for w in (f"--{k}", v)),
        ]
    )

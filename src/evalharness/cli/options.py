"""The options that `run` and `compare` share."""

import argparse

from evalharness.results import Shard


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(
            f"should be a whole number from 1, not `{text}`"
        )
    return int(text)


def shard(text: str) -> Shard:
    try:
        return Shard.parse(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"should be I/N with I from 1 to N, such as 2/3, not `{text}`"
        ) from None


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="the most cases to run at once"
    )
    parser.add_argument(
        "--shard",
        type=shard,
        metavar="I/N",
        help="run one of N shares; `report` merges them",
    )

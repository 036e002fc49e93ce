"""The options that `run` and `compare` share."""

import argparse

from evalharness.results import Shard

MAX_SHARDS = 1000


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"should be a whole number from 1, not `{text}`")
    return int(text)


def shard(text: str) -> Shard:
    index, _, total = text.strip().partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total) <= MAX_SHARDS):
        raise argparse.ArgumentTypeError(f"should be I/N with I from 1 to N, such as 2/3, not `{text}`")
    return Shard(int(index), int(total))


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, metavar="N", help="the most cases to run at once")
    parser.add_argument(
        "--shard", type=shard, metavar="I/N", help="run one of N shares; `report` merges them"
    )

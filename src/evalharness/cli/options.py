"""The arguments and the printing that several commands share."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from evalharness.terms import Shard

# Each filter, with how its value is read.
_FILTERS: dict[str, Callable[[str], str]] = {
    "id": str,
    "category": str,
    "priority": str.lower,
    "tag": str.lower,
}

FORMATS = ("text", "json", "markdown", "html", "junit")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        message = f"should be a whole number from 1, not `{text}`"
        raise argparse.ArgumentTypeError(message)
    return int(text)


def _shard(text: str) -> Shard:
    try:
        return Shard.parse(text)
    except ValueError:
        message = f"should be I/N with I from 1 to N, such as 2/3, not `{text}`"
        raise argparse.ArgumentTypeError(message) from None


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help="a suite's name or file (default: all)",
    )
    for name, read in _FILTERS.items():
        parser.add_argument(
            f"--{name}",
            action="append",
            type=read,
            help=f"only cases with this {name}; may repeat",
        )


def filters_of(args: argparse.Namespace) -> dict[str, list[str]]:
    return {name: getattr(args, name) for name in _FILTERS if getattr(args, name)}


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="the most cases to run at once"
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="run one of N shares; `report` merges them",
    )


def add_overlay_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="overlays",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="lay today's copy of this path over the commit; may repeat",
    )


def add_approved_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--approved",
        action="store_true",
        help="a maintainer has approved the change to how the evals are judged",
    )


def add_saved_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULT",
        help="a saved result, or a folder of them",
    )


def add_result_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        default="text",
        help="what to print (default: text)",
    )
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="also save the result as JSON"
    )
    parser.add_argument(
        "--all", action="store_true", help="do not cut the text report to 60 lines"
    )


def prints_text_only(args: argparse.Namespace) -> bool:
    return args.format == "text" and not args.output


def print_document(document: str, format_name: str) -> None:
    with reader_may_leave():
        if format_name == "text":
            print(document, end="")
        else:
            # These formats are UTF-8, whatever the terminal's encoding is.
            sys.stdout.buffer.write(document.encode("utf-8", "backslashreplace"))


@contextlib.contextmanager
def reader_may_leave() -> Iterator[None]:
    """`| head` must not change the exit code."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

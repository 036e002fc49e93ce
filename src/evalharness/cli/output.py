"""The options and the printing that all commands with a Result share."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

FORMATS = ("text", "json", "markdown", "html", "junit")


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

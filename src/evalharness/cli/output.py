"""The options and the printing that all commands with a Result share."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from evalharness.files import save
from evalharness.report import plain

# A clean hook loads this module too, and makes no Result.
if TYPE_CHECKING:
    from evalharness.authoring.validation.validating import Validation
    from evalharness.integrity.verify import Verification
    from evalharness.results import Result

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


def prints_text_only(args: argparse.Namespace) -> bool:
    return args.format == "text" and not args.output


def emit(result: Result, args: argparse.Namespace) -> int:
    """Print and save the result, and return its exit code."""
    from evalharness import readers, results

    if not result.suites and result.findings:  # suites were masked as they were made
        result = readers.shown_to(readers.Reader.LOG, result)
    try:
        with _reader_may_leave():
            _print(result, args.format)
    finally:
        if args.output:
            save(args.output, result.to_json())
    return results.EXIT_CODES[result.verdict]


def emit_check(check: Verification | Validation, args: argparse.Namespace) -> int:
    """Like `emit`. Nearly every hook finds nothing, and is spared making a Result."""
    if check.findings or not prints_text_only(args):
        return emit(check.to_result(), args)
    print_document(plain.printable(f"{check.summary}\n"), "text")
    return 0


def print_document(document: str, format_name: str) -> None:
    with _reader_may_leave():
        if format_name == "text":
            print(document, end="")
        else:
            # These formats are UTF-8, whatever the terminal's encoding is.
            sys.stdout.buffer.write(document.encode("utf-8", "backslashreplace"))


@contextlib.contextmanager
def _reader_may_leave() -> Iterator[None]:
    """`| head` must not change the exit code."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print(result: Result, format_name: str) -> None:
    """Imports only the report that it prints, which keeps the hooks fast."""
    if format_name == "text":
        _print_text(result)
        return
    if format_name == "json":
        document = result.to_json()
    else:
        report = importlib.import_module(f"evalharness.report.{format_name}")
        document = report.render(result)
    print_document(document, format_name)


def _print_text(result: Result) -> None:
    if result.suites or result.approval or result.command == "compare":
        from evalharness.report import terminal

        terminal.show(result)
    else:
        print(plain.render(result), end="")

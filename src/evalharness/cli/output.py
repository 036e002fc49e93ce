"""The options and the printing that all commands with a Result share."""

import argparse
import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from evalharness.files import save
from evalharness.results import EXIT_CODES, Result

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


def emit(result: Result, args: argparse.Namespace) -> int:
    """Print and save the result, and return its exit code."""
    # A result with suites was masked as it was made. A clean `verify` quotes nothing,
    # and is spared the import.
    if result.findings and not result.suites:
        from evalharness.masking import mask_result

        mask_result(result)
    try:
        with _reader_may_leave():
            _print(result, args.format)
    finally:
        if args.output:
            save(args.output, result.to_json())
    return EXIT_CODES[result.verdict]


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
    if result.suites or result.command == "compare":
        from evalharness.report import terminal

        terminal.show(result)
    else:
        from evalharness.report import plain

        print(plain.render(result), end="")

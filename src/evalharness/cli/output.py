"""The options and the printing that all commands with a Result share."""

import argparse
import contextlib
import importlib
import os
import sys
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
    try:
        _print(result, args.format)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` must not change the verdict
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        if args.output:
            save(args.output, result.to_json())
    return EXIT_CODES[result.verdict]


def _print(result: Result, form: str) -> None:
    if form != "text":
        renderer = (
            None
            if form == "json"
            else importlib.import_module(f"evalharness.report.{form}")
        )
        text = renderer.render(result) if renderer else result.to_json()
        sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    elif result.suites or result.command == "compare":
        from evalharness.report.terminal import show

        show(result)
    else:
        from evalharness.report.plain import render

        print(render(result), end="")

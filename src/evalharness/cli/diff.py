"""Show saved runs side by side, on the cases that they all asked.

It runs nothing and gates nothing, so it exits 0."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalharness.cli.options import print_document
from evalharness.compare.diffing import MAX_RUNS, diff_results
from evalharness.findings import input_error
from evalharness.privacy.masking import mask
from evalharness.privacy.readers import Reader, shown_to
from evalharness.report.diff import as_html, as_markdown, as_text
from evalharness.report.saved import read_result, read_results
from evalharness.results import Result, record_to_json

EXAMPLES = [
    "evalharness diff small.json large.json",
    "evalharness diff a.json b.json c.json --format html > diff.html",
]

_RENDERERS: dict[str, Callable[[Any], str]] = {
    "text": as_text,
    "json": record_to_json,
    "markdown": as_markdown,
    "html": as_html,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULT",
        help="a saved result, or a folder of shards; the first is the one to beat",
    )
    parser.add_argument(
        "--format",
        choices=list(_RENDERERS),
        default="text",
        help="what to print (default: text)",
    )


def run(args: argparse.Namespace) -> int:
    if not 2 <= len(args.results) <= MAX_RUNS:
        message = f"`diff` takes from 2 to {MAX_RUNS} results"
        hint = "To look at one, use `evalharness report`."
        raise input_error("usage", message, hint=hint)
    reader = Reader.PUBLIC if args.format == "markdown" else Reader.LOG
    diff = diff_results(
        [(mask(str(path)), shown_to(reader, _read(path))) for path in args.results]
    )
    print_document(_RENDERERS[args.format](diff), args.format)
    return 0


def _read(path: Path) -> Result:
    return read_results([path]) if path.is_dir() else read_result(path)

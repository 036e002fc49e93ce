"""Build a scratch repository and show the whole loop on it, offline."""

import argparse
import tempfile
from pathlib import Path

from evalharness.authoring.demo import show_demo

EXAMPLES = ["evalharness demo", "evalharness demo playground"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="build it here, and keep it"
    )


def run(args: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(
        prefix="evalharness-demo-", ignore_cleanup_errors=True
    ) as scratch:
        show_demo(args.folder or Path(scratch))
    if args.folder:
        command = f"evalharness report {args.folder / 'result.json'} --format markdown"
        print(f"\nTo see the comment, run: {command}")
    print("\nTo set up your own repository, run `evalharness init` in it.")
    return 0

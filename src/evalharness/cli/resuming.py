"""`--resume`, which `run` and `compare` share."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator

from evalharness.cli.main import on_interrupt
from evalharness.execute.journal_file import JournalFile
from evalharness.masking import mask
from evalharness.progress import announce


def add_resume_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--resume",
        action="store_true",
        help="go on from an interrupted run, if nothing has changed since",
    )


@contextlib.contextmanager
def journal_for(args: argparse.Namespace) -> Iterator[JournalFile]:
    """It is kept unless the command gets to its end."""
    journal = JournalFile(resume=args.resume)
    try:
        with on_interrupt(journal.stop):
            yield journal
    except KeyboardInterrupt:
        if journal.has_calls:
            command, *rest = [word for word in sys.argv[1:] if word != "--resume"]
            line = shlex.join(["evalharness", command, "--resume", *rest])
            announce(mask(f"To go on from here, run: {line}"))
        raise
    journal.remove()

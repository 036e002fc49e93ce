"""Answer a coding agent's hook event, which is JSON on stdin. \
`init --agents` sets this up."""

import argparse
import json
import sys

from evalharness.findings import InputError, input_error
from evalharness.integrity.agent_hook import answer
from evalharness.report.plain import printable

EXAMPLES = ["evalharness hook"]

# An agent takes our usual 2 for a refusal, and would meet it again at every try.
_CANNOT_ANSWER = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> int:
    try:
        reply = answer(_read_event())
    except (InputError, OSError) as error:
        print(printable(str(error)), file=sys.stderr)
        return _CANNOT_ANSWER
    if reply:
        print(json.dumps(reply))
    return 0


def _read_event() -> dict[str, object]:
    try:
        event = None if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise input_error(
            "usage",
            "stdin does not hold a hook event, which is a JSON object",
            hint="A coding agent runs this, after `evalharness init --agents`.",
        )
    return event

"""Runs one step of action.yml. Not a command: only the Action calls it."""

import sys

from evalharness.cli.main import guarded
from evalharness.github.action import STEPS


def _run_step() -> int:
    STEPS[sys.argv[1]]()
    return 0


if __name__ == "__main__":
    raise SystemExit(guarded(_run_step))

"""Set this repository up: config, workflow, pre-commit entries and a starter suite. \
Overwrites nothing."""

import argparse
from pathlib import Path

from evalharness.authoring.init.setting_up import set_up
from evalharness.report.plain import printable

EXAMPLES = [
    "evalharness init",
    "evalharness init --here --rubrics",
    "evalharness init --agents",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--here", action="store_true", help="make this subfolder a project of its own"
    )
    parser.add_argument(
        "--rubrics",
        action="store_true",
        help="also copy the starter rubrics to rubrics/",
    )
    parser.add_argument(
        "--history",
        action="store_true",
        help="also write a workflow that records each push, and checks for drift daily",
    )
    parser.add_argument(
        "--agents",
        action="store_true",
        help="also add rules to AGENTS.md, and hooks for Claude Code and Codex",
    )


def run(args: argparse.Namespace) -> int:
    lines = set_up(
        Path.cwd(),
        here=args.here,
        rubrics=args.rubrics,
        history=args.history,
        agents=args.agents,
    )
    for line in lines:
        print(printable(line))
    return 0

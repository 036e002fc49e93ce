"""Add cases to a suite that only a key's holder can read.

A comparison then says in one word whether a change is better on them too."""

import argparse
from pathlib import Path

from evalharness.authoring.sealing import make_key, seal_file, seal_share
from evalharness.cli.recording import commit_command, open_project, say
from evalharness.findings import count, input_error
from evalharness.suites.project import Project
from evalharness.system.files import CONFIG_FILE
from evalharness.system.git import Repo
from evalharness.system.process import SEAL_KEY

EXAMPLES = [
    "evalharness seal --new-key ~/evals.key",
    "evalharness seal search --cases ../more.json",
    "evalharness seal tickets --share 0.5",
]


def _share(text: str) -> float:
    try:
        if 0 < float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("should be between 0 and 1, such as 0.5")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "suite", nargs="?", metavar="SUITE", help="the suite's name, or its file"
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "--cases",
        type=Path,
        metavar="FILE",
        help="more cases or rows, in the suite's own format",
    )
    what.add_argument(
        "--share",
        type=_share,
        metavar="FRACTION",
        help="move this share of each category out of a suite that is not frozen",
    )
    what.add_argument(
        "--new-key",
        type=Path,
        metavar="FILE",
        help="make a key, outside the repository",
    )


def run(args: argparse.Namespace) -> int:
    if bool(args.suite) == bool(args.new_key):
        message = "`--cases` and `--share` need a suite, and `--new-key` takes none"
        raise input_error("usage", message, hint="See `evalharness seal --help`.")
    repo, project = open_project()
    if args.new_key:
        _make_key(repo, project, args.new_key)
        return 0
    if args.cases:
        sealed = seal_file(repo, project, args.suite, args.cases)
    else:
        sealed = seal_share(repo, project, args.suite, args.share)

    name = sealed.plan.name
    say(f"Sealed {count(sealed.cases, 'case')} of {name} in {sealed.paths[0]}.")
    for warning in sealed.warnings:
        say(f"Warning: {warning}")
    if not sealed.plan.record:
        say(f"They gate once {name} is frozen and merged.")
    elif command := commit_command(repo, f"Seal cases of {name}", sealed.paths):
        say(f"They gate once this is merged. Next, commit it:\n  {command}")
    return 0


def _make_key(repo: Repo, project: Project, file: Path) -> None:
    public_key, is_configured = make_key(repo, project, file)
    say(f"Saved the private key as {file}. Keep a copy: nothing else opens the cases.")
    if is_configured:
        say(f"Put its public key in `seal_to`, in {CONFIG_FILE}.")
    else:
        say(f'Add "{public_key}" to `seal_to`, in {CONFIG_FILE}.')
    say(f"Give the file's content to CI as the secret {SEAL_KEY}.")

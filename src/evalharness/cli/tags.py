"""Make the tags that records name and this clone lacks.

Every clone makes the same tag from the same record, so a later fetch \
never conflicts with it."""

import argparse
import sys

from evalharness.cli.recording import open_project, say
from evalharness.findings import count, has_errors, input_error
from evalharness.integrity.writing import make_missing_tags
from evalharness.report.plain import printable
from evalharness.results import EXIT_CODES

EXAMPLES = ["evalharness tags", "evalharness tags --push"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--push", action="store_true", help="also push every record's tag to the remote"
    )


def run(args: argparse.Namespace) -> int:
    repo, _ = open_project()
    remote = repo.default_remote()
    if args.push and not remote:
        hint = "Add one with `git remote add`."
        raise input_error("no-remote", "there is no remote to push to", hint=hint)

    made, valid, findings = make_missing_tags(repo)
    for finding in findings:
        print(printable(str(finding)), file=sys.stderr)
    for tag in made:
        say(f"Made {tag}")
    say(f"This clone has the tag of {count(len(valid), 'record')}.")
    if has_errors(findings):
        return EXIT_CODES["integrity"]

    if args.push and remote and valid:
        refs = [f"refs/tags/{tag}" for tag in valid]
        repo.run("push", "--", remote, *refs)
        say(f"Pushed {count(len(valid), 'tag')} to {remote}.")
    return 0

"""What the commands that write records and tags share."""

import os
import shlex
from collections.abc import Collection
from pathlib import Path

from evalharness.findings import input_error
from evalharness.git import Repo
from evalharness.report.plain import printable
from evalharness.suites.project import Project


def open_project() -> tuple[Repo, Project]:
    repo = Repo.require(Path.cwd())
    if repo.bare:
        message = "this command needs a working tree"
        raise input_error("usage", message, hint="Run it in a clone.")
    return repo, Project.find(Path.cwd(), repo)


def say(line: str) -> None:
    print(printable(line))


def commit_command(repo: Repo, subject: str, paths: Collection[str]) -> str | None:
    """A command that commits these paths, and none of the user's other staged work.

    None if they are committed already.
    """
    staged = set(
        repo.nul_fields("diff", "--cached", "--name-only", "--no-renames", "-z")
    )
    ours = sorted(staged.intersection(paths))
    if not ours:
        return None
    command = ["git", "commit", "-m", subject]
    if len(staged) > len(ours):
        command.append("--")
        command += [os.path.relpath(repo.top / path) for path in ours]
    return shlex.join(command)


def push_command(repo: Repo, tags: Collection[str]) -> str:
    remote = repo.default_remote() or "origin"
    return shlex.join(["git", "push", remote, *tags])

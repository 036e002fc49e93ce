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
        raise input_error(
            "usage", "this command needs a working tree", hint="Run it in a clone."
        )
    return repo, Project.find(Path.cwd(), repo)


def say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def commit_command(repo: Repo, subject: str, paths: Collection[str]) -> str | None:
    """Commits these paths and none of the user's other staged work. None if they are committed already."""
    staged = set(repo.paths("diff", "--cached", "--name-only", "--no-renames", "-z"))
    ours = sorted(staged.intersection(paths))
    only = (
        ["--", *(os.path.relpath(repo.top / path) for path in ours)]
        if len(staged) > len(ours)
        else []
    )
    return shlex.join(["git", "commit", "-m", subject, *only]) if ours else None


def push_command(repo: Repo, tags: Collection[str]) -> str:
    return shlex.join(["git", "push", repo.default_remote() or "origin", *tags])

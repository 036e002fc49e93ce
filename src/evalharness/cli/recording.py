"""What the commands that write records and tags share."""

import os
import shlex
from collections.abc import Collection
from pathlib import Path

from evalharness.findings import input_error
from evalharness.report.plain import printable
from evalharness.suites.project import Project
from evalharness.system.git import Repo

# Git keeps one of these while a merge, a cherry-pick or a revert awaits its commit.
_PENDING_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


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

    In the middle of a merge or the like, it is the one that concludes that.
    None if they are committed already.
    """
    staged = set(
        repo.nul_fields("diff", "--cached", "--name-only", "--no-renames", "-z")
    )
    ours = sorted(staged.intersection(paths))
    if not ours:
        return None
    if concluding := _concluding_command(repo):
        return concluding
    command = ["git", "commit", "-m", subject]
    if len(staged) > len(ours):
        command.append("--")
        command += [os.path.relpath(repo.top / path) for path in ours]
    return shlex.join(command)


def _concluding_command(repo: Repo) -> str | None:
    """Such a commit must take all that is staged, and has its message already."""
    git_dir = Path(repo.text("rev-parse", "--absolute-git-dir"))
    is_rebasing = any(git_dir.glob("rebase-*/onto"))
    if is_rebasing and (git_dir / "REBASE_HEAD").exists():
        return "git rebase --continue"
    if any((git_dir / name).exists() for name in _PENDING_HEADS):
        return "git commit --no-edit"
    return None


def push_command(repo: Repo, tags: Collection[str]) -> str:
    remote = repo.default_remote() or "origin"
    return shlex.join(["git", "push", remote, *tags])

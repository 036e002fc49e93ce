"""Stored runs made by hand, and clones that share a remote."""

from datetime import UTC, datetime, timedelta

from evalharness.history.branch import BRANCH, Branch
from evalharness.history.stored import StoredCases, StoredRun
from evalharness.history.writing import Writer
from evalharness.system.git import Repo
from tests.in_process import cli
from tests.support import Sandbox

START = datetime(2026, 1, 1, tzinfo=UTC)


def stored(number, endings=("pass", "wrong"), **changes):
    """The run of a made-up commit, `number` days into the year."""
    ids = [f"case-{index}" for index in range(len(endings))]
    fields = {
        "format": 1,
        "name": "spec",
        "digest": "d" * 64,
        "commit": f"{number + 1:04x}" * 10,
        "subject": f"Change {number}",
        "committed": START + timedelta(days=number),
        "recorded": START + timedelta(days=number),
        "metric": "pass_rate",
        "metrics": {"pass_rate": endings.count("pass") / len(endings)},
        "cases": StoredCases(ids=ids, digests=ids, endings=list(endings)),
    }
    return StoredRun(**fields | changes)


def writer(sandbox):
    def draw(runs):
        return {"README.md": f"{len(runs)} runs\n"}

    return Writer(Repo(sandbox.path), draw)


def subjects(sandbox):
    return sorted(run.subject for run in Branch(Repo(sandbox.path)).read().runs)


def with_remote(repo):
    """Gives the repository a bare `origin`, which is returned."""
    remote = Sandbox(repo.path.parent / "remote.git")
    remote.git("init", "-q", "--bare")
    repo.git("remote", "add", "origin", remote.path.as_uri())
    repo.git("push", "-q", "origin", "main", "--tags")
    return remote


def clone(remote, name, *options):
    remote.git("clone", "-q", *options, remote.path.as_uri(), f"../{name}")
    return Sandbox(remote.path.parent / name)


def edit_branch(repo, files):
    """Commits these files to the branch by hand. None deletes one."""
    repo.git("worktree", "add", "-q", "../by-hand", BRANCH)
    tree = Sandbox(repo.path.parent / "by-hand")
    for path, content in files.items():
        if content is None:
            tree.git("rm", "-q", path)
        else:
            tree.write(path, content)
    tree.commit()
    repo.git("worktree", "remove", "../by-hand")


def history(repo, *words, **keywords):
    return cli(repo, "history", "--format", "json", *words, **keywords).json

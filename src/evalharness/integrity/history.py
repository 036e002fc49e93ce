"""Which commits a candidate is held to."""

import os
import re
from collections.abc import Collection
from functools import cached_property

from evalharness.git import Repo
from evalharness.integrity.snapshots import Blob, Commit


def default_base(repo: Repo) -> str:
    return repo.default_branch() or "HEAD"


def short_name(ref: str) -> str:
    if re.fullmatch("[0-9a-f]{40,64}", ref):
        return ref[:12]
    return ref.removeprefix("refs/remotes/").removeprefix("refs/heads/")


def being_merged(repo: Repo) -> list[str]:
    """The other parents of the commit that the user is about to make."""
    # Git has not written MERGE_HEAD yet when it runs `pre-merge-commit`, but it has set these.
    named = [
        name.removeprefix("GITHEAD_")
        for name in os.environ
        if name.startswith("GITHEAD_")
    ]
    return [commit for name in named or ["MERGE_HEAD"] if (commit := repo.commit(name))]


class Fork:
    """Where the candidate left the base. Git is asked only if the two disagree on something frozen."""

    def __init__(self, base: Commit, head: str | None, *, uncommitted: bool) -> None:
        self._base, self._head, self._uncommitted = base, head, uncommitted
        self._store = base.store
        self._repo = base.store.repo

    @cached_property
    def _commits(self) -> list[str]:
        if not (self._base.commit and self._head):
            return []
        heads = [self._head, *(being_merged(self._repo) if self._uncommitted else ())]
        # A shallow clone hides a commit's parents from `merge-base`, which may then name an older commit.
        if self._base.commit in (*heads, *self._repo.parents(self._head)):
            return [self._base.commit]
        return (
            self._repo.maybe("merge-base", "--all", self._base.commit, *heads) or ""
        ).split()

    @cached_property
    def is_hidden(self) -> bool:
        """Whether there may be a merge base that this clone is too shallow to show."""
        if self._commits or not (self._base.commit and self._head):
            return False
        return self._repo.is_shallow()

    def untouched(self, paths: Collection[str], candidate: dict[str, Blob]) -> set[str]:
        """The paths at which the candidate holds what it forked with."""
        if not paths or self.is_hidden:
            return set()
        sides = [
            Commit(self._store, commit).blobs(paths) for commit in self._commits
        ] or [{}]
        # After a criss-cross there are several merge bases, and git goes by the one that changed the file.
        root = (
            self._repo.maybe("merge-base", "--octopus", *self._commits)
            if len(sides) > 1
            else None
        )
        original = Commit(self._store, root).blobs(paths)
        versions = {path: {side.get(path) for side in sides} for path in paths}
        return {
            path
            for path, held in versions.items()
            if (held - {original.get(path)} or held) == {candidate.get(path)}
        }

"""Which commits are compared."""

import os
from dataclasses import dataclass

from evalharness.findings import input_error
from evalharness.git import Repo


@dataclass(frozen=True)
class Commits:
    tip: str  # of the branch that the change is for
    base: str  # where the head forked from it
    head: str


def resolve_commits(repo: Repo, base_ref: str | None, head_ref: str | None) -> Commits:
    head = repo.require_commit(head_ref) if head_ref else repo.commit("HEAD")
    if head is None:
        hint = "Commit first, or score the working tree alone with `evalharness run`."
        raise input_error(
            "no-base", "the repository has no commit to compare with", hint=hint
        )
    tip = repo.require_commit(base_ref) if base_ref else _default_tip(repo, head)
    if base := repo.merge_base(tip, head):
        return Commits(tip, base, head)
    hint = "In a shallow clone, run `git fetch --unshallow`. Otherwise name another commit with --base."
    raise input_error(
        "no-base",
        f"{base_ref or 'the default branch'} shares no history with the head here",
        hint=hint,
    )


def _default_tip(repo: Repo, head: str) -> str:
    parents = repo.parents(head)
    if len(parents) == 2 and _is_merge_checkout(repo, head, parents):
        if repo.commit(parents[0]):
            return parents[0]
        hint = f"Fetch it: `git fetch --depth=1 origin {parents[0]}`."
        raise input_error(
            "no-base", "the merge commit's first parent is not in this clone", hint=hint
        )
    if branch := repo.default_branch():
        return repo.require_commit(branch)
    hint = "Name the branch with --base, and fetch it if this clone lacks it."
    raise input_error(
        "no-base", "there is no default branch here to compare with", hint=hint
    )


def _is_merge_checkout(repo: Repo, head: str, parents: list[str]) -> bool:
    """Any other merge may be of the base into the change, whose first parent is the change itself."""
    if (
        os.environ.get("GITHUB_EVENT_NAME") == "pull_request"
        and os.environ.get("GITHUB_SHA", head) == head
    ):
        return True
    if repo.text(
        "for-each-ref",
        f"--points-at={head}",
        "refs/remotes/pull/*/merge",
        "refs/pull/*/merge",
    ):
        return True
    githubs_words = f"\n\nMerge {parents[1]} into {parents[0]}"
    return githubs_words in repo.text("cat-file", "commit", head)

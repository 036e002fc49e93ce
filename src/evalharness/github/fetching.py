"""Finds the commits that an event is about, and fetches what a plain checkout lacks."""

from evalharness.findings import InputError, input_error
from evalharness.git import check_git_version
from evalharness.github.event import Event
from evalharness.github.git_settings import OLDEST_GIT_FOR_THE_ACTION
from evalharness.github.remote import Remote

_OUR_TAGS = "+refs/tags/evals/*:refs/tags/evals/*"


def fetch_sides(
    remote: Remote, event: Event, chosen_base: str
) -> tuple[str, str | None]:
    """The tip of the base's branch, and the head if that is not what is checked out."""
    if too_old := check_git_version(OLDEST_GIT_FOR_THE_ACTION):
        raise InputError(too_old)
    repo = remote.repo
    fetched_head = None
    if event.name == "pull_request_target":  # which checks out the base's branch
        head_ref = f"refs/pull/{event.pull_request}/head"
        fetched_head = remote.commit(event.get("pull_request.head.sha") or head_ref)
    head = fetched_head or repo.require_commit("HEAD")

    if chosen_base:
        base = _fetch_chosen_base(remote, chosen_base)
    else:
        base = remote.commit(_name_of_base(event, head, repo.parents(head)))
    _fetch_history(remote, base, head)

    # If this fails the records still bind, and `verify` says that tags are missing.
    remote.fetch(_OUR_TAGS)
    merge_base = repo.merge_base(base, head) or base
    remote.fetch_missing_objects(base, head, merge_base, "--tags=evals/*")
    remote.fetch_lfs_content(merge_base)
    return base, fetched_head


def _fetch_chosen_base(remote: Remote, name: str) -> str:
    if local_commit := remote.repo.commit(name):
        return local_commit
    return remote.commit(name.removeprefix("origin/"))


def _fetch_history(remote: Remote, base: str, head: str) -> None:
    """All of it or none: a part could show an older ancestor as the merge base."""
    base_is_merge_base = base == head or base in remote.repo.parents(head)
    if base_is_merge_base or not remote.repo.is_shallow():
        return
    if complaint := remote.fetch(base, head, with_history=True):
        hint = f"{complaint}\nGive actions/checkout `fetch-depth: 0`."
        raise input_error("fetch-failed", "could not fetch the history", hint=hint)


def _name_of_base(event: Event, head: str, parents: list[str]) -> str:
    """A hash, or a ref of the remote, whose `HEAD` is its default branch."""
    if event.name.startswith("pull_request"):
        return _base_of_pull_request(event, parents)
    if event.name == "merge_group":
        return event.get("merge_group.base_sha") or "HEAD"

    default_branch = event.get("repository.default_branch")
    default_ref = f"refs/heads/{default_branch}"
    is_on_default_branch = not default_branch or event.get("ref") == default_ref
    if event.name == "push" and is_on_default_branch:
        return _commit_before_push(event, head, parents)
    # Another branch answers for all that it changed, not for its last push alone.
    return default_ref if default_branch else "HEAD"


def _base_of_pull_request(event: Event, parents: list[str]) -> str:
    # In a checkout of GitHub's merge commit, the payload's base.sha can be stale.
    if _is_githubs_merge(event, parents):
        return parents[0]
    if branch := event.get("pull_request.base.ref"):
        return f"refs/heads/{branch}"
    return event.get("pull_request.base.sha") or "HEAD"


def _is_githubs_merge(event: Event, parents: list[str]) -> bool:
    """Two parents do not prove it: the pull request's branch may end in a merge."""
    if event.name == "pull_request_target" or len(parents) != 2:
        return False
    pushed = event.get("pull_request.head.sha")
    return not pushed or pushed == parents[1]


def _commit_before_push(event: Event, head: str, parents: list[str]) -> str:
    before = event.get("before")
    if before.strip("0"):  # it is all zeros where the push made the branch
        return before
    if parents:
        return parents[0]
    return head

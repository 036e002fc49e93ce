"""Finds the commits that an event is about, and fetches what a plain checkout lacks, as objects only."""

import base64
import os
import re
from dataclasses import dataclass
from pathlib import Path

from evalharness.files import save
from evalharness.findings import input_error
from evalharness.git import Repo
from evalharness.github.event import Event

_TAGS = "+refs/tags/evals/*:refs/tags/evals/*"
_OURS = "refs/evalharness"
_FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
)


@dataclass(frozen=True)
class Remote:
    repo: Repo
    server_url: str
    token: str | None

    def fetch(self, *refspecs: str, whole: bool = False) -> str | None:
        """Returns git's complaint, if it fails. A full clone is never made shallow."""
        depth = (
            ["--unshallow" if whole else "--depth=1"] if self.repo.is_shallow() else []
        )
        done = self.repo.call(
            *_FETCH,
            *depth,
            "--end-of-options",
            "origin",
            *refspecs,
            env=self._credentials(),
        )
        return (
            done.stderr.decode(errors="replace").strip() or "git failed"
            if done.returncode
            else None
        )

    def commit(self, name: str) -> str:
        """The commit with this hash, or the remote's present one for this ref."""
        is_hash = len(name) in (40, 64) and set(name) <= set("0123456789abcdef")
        if is_hash and self.repo.commit(name):
            return name
        if problem := self.fetch(name if is_hash else f"+{name}:{_OURS}/fetched"):
            remedy = "Name a branch, a tag or a full commit hash, and give the job `contents: read`."
            hint = f"{problem}\n{remedy}"
            raise input_error("fetch-failed", f"could not fetch `{name}`", hint=hint)
        return self.repo.require_commit(name if is_hash else f"{_OURS}/fetched")

    def fill_in(self, *revisions: str) -> None:
        """A partial or sparse checkout fetches files as they are read, but the next step has no token."""
        listing = self.repo.maybe(
            "rev-list", "--objects", "--no-walk", "--missing=print", *revisions, "--"
        )
        if missing := re.findall(r"(?m)^\?(\w+\n?)", listing or ""):
            # Offering our commits would make the server hold back the files that they name.
            fetch = (
                "-c",
                "fetch.negotiationAlgorithm=noop",
                *_FETCH,
                "--no-filter",
                "--stdin",
                "origin",
            )
            self.repo.call(
                *fetch, stdin="".join(missing).encode(), env=self._credentials()
            )

    def _credentials(self) -> dict[str, str]:
        """In the environment of this one call, so that nothing is left on disk for the code under test."""
        env = {"GIT_TERMINAL_PROMPT": "0"}
        if self.token:
            basic = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            # The empty value drops a header that the checkout left; GitHub refuses two.
            env |= _git_setting(
                f"http.{self.server_url}/.extraheader",
                "",
                f"AUTHORIZATION: basic {basic}",
            )
        return env


def _git_setting(key: str, *values: str) -> dict[str, str]:
    """The variables that add these values to git's config."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(values))}
    for number, value in enumerate(values, first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def trust_workspace() -> None:
    """In a container job the workspace belongs to another user, and git would refuse to read it."""
    workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or ".")
    os.environ.update(_git_setting("safe.directory", workspace, f"{workspace}/*"))


def ignore_untracked(repo: Repo, folder: Path) -> None:
    """What an earlier step wrote is no part of the change, and the base may need it too.

    From now on our git calls take it for ignored, so it can be borrowed or found lacking.
    """
    listing = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    untracked = repo.paths("-c", f"core.excludesFile={os.devnull}", *listing)
    patterns = (
        "/" + re.sub(r"[*?\[\\ ]", r"\\\g<0>", path)
        for path in untracked
        if "\n" not in path
    )
    excludes = folder / "untracked"
    save(excludes, os.fsencode("\n".join(patterns)))
    os.environ.update(_git_setting("core.excludesFile", str(excludes)))


def fetch_sides(
    remote: Remote, event: Event, chosen_base: str
) -> tuple[str, str | None]:
    """The tip of the base's branch, and the head where that is not what is checked out."""
    repo = remote.repo
    elsewhere = None
    if event.name == "pull_request_target":
        elsewhere = remote.commit(
            event.get("pull_request.head.sha") or f"refs/pull/{event.pull_request}/head"
        )
    head = elsewhere or repo.require_commit("HEAD")
    base = _named(remote, chosen_base) if chosen_base else _base_of(remote, event, head)
    # Part of the history could show an older ancestor as the merge base, so it is the parent or all of it.
    needs_history = (
        base != head and base not in repo.parents(head) and repo.is_shallow()
    )
    if needs_history and (problem := remote.fetch(base, head, whole=True)):
        hint = f"{problem}\nGive actions/checkout `fetch-depth: 0`."
        raise input_error("fetch-failed", "could not fetch the history", hint=hint)
    remote.fetch(
        _TAGS
    )  # without them the records still bind, and `verify` says that they are missing
    remote.fill_in(base, head, repo.merge_base(base, head) or base, "--tags=evals/*")
    return base, elsewhere


def _named(remote: Remote, name: str) -> str:
    return remote.repo.commit(name) or remote.commit(name.removeprefix("origin/"))


def _base_of(remote: Remote, event: Event, head: str) -> str:
    parents = remote.repo.parents(head)
    pushed, branch = (
        event.get("pull_request.head.sha"),
        event.get("pull_request.base.ref"),
    )
    if event.name.startswith("pull_request"):
        # In a merge checkout the payload's base.sha can be stale. The PR's branch may end in a merge, too.
        if (
            len(parents) == 2
            and pushed in (parents[1], "")
            and event.name != "pull_request_target"
        ):
            return remote.commit(parents[0])
        return remote.commit(
            f"refs/heads/{branch}"
            if branch
            else event.get("pull_request.base.sha") or "HEAD"
        )
    if event.name == "merge_group":
        return remote.commit(event.get("merge_group.base_sha") or "HEAD")
    default, ref = event.get("repository.default_branch"), event.get("ref")
    if event.name == "push" and (not default or ref == f"refs/heads/{default}"):
        before = event.get("before")
        return remote.commit(
            before if before.strip("0") else parents[0] if parents else head
        )
    # Another branch answers for all that it changed, not for its last push alone.
    return remote.commit(f"refs/heads/{default}" if default else "HEAD")

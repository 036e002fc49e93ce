"""Fetches from `origin` with the job's token. It adds objects, and checks out none."""

import base64
import re
from dataclasses import dataclass

from evalharness.files import decode_lossy
from evalharness.findings import input_error
from evalharness.git import Repo
from evalharness.github.git_settings import config_variables
from evalharness.sides import lfs

_FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
)
_FETCHED_REF = "refs/evalharness/fetched"
_FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")  # SHA-1 or SHA-256
# `rev-list --missing=print` lists such an object as `?0123abcd...`.
_MISSING_OBJECT = re.compile(r"(?m)^\?(\w+)")


@dataclass(frozen=True)
class Remote:
    repo: Repo
    server_url: str
    token: str | None

    def fetch(self, *refspecs: str, with_history: bool = False) -> str | None:
        """Returns git's complaint, if it fails."""
        command = list(_FETCH)
        if self.repo.is_shallow():  # a full clone is never made shallow
            command.append("--unshallow" if with_history else "--depth=1")
        command += ["--end-of-options", "origin", *refspecs]
        done = self.repo.call(*command, env=self.credentials())
        if done.returncode == 0:
            return None
        return decode_lossy(done.stderr).strip() or "git failed"

    def commit(self, name: str) -> str:
        """The commit with this hash, or the remote's present one for this ref."""
        if _FULL_HASH.fullmatch(name):
            if self.repo.commit(name):
                return name
            refspec = local_name = name
        else:
            local_name = _FETCHED_REF
            refspec = f"+{name}:{local_name}"
        if complaint := self.fetch(refspec):
            hint = (
                f"{complaint}\nName a branch, a tag or a full commit hash, "
                "and give the job `contents: read`."
            )
            raise input_error("fetch-failed", f"could not fetch `{name}`", hint=hint)
        return self.repo.require_commit(local_name)

    def fetch_missing_objects(self, *revisions: str) -> None:
        """A partial clone fetches files as they are read, when the token is gone."""
        listing = self.repo.text_or_none(
            "rev-list", "--objects", "--no-walk", "--missing=print", *revisions, "--"
        )
        missing = _MISSING_OBJECT.findall(listing or "")
        if not missing:
            return
        # Offering our commits would make the server hold back the files that they name.
        offer_nothing = ("-c", "fetch.negotiationAlgorithm=noop")
        command = (*offer_nothing, *_FETCH, "--no-filter", "--stdin", "origin")
        wanted = "\n".join(missing).encode()
        self.repo.call(*command, stdin=wanted, env=self.credentials())

    def fetch_lfs_content(self, commit: str) -> None:
        """If the job checked LFS content out, the base needs its own versions."""
        if lfs.keeps_content(self.repo):
            self.repo.call("lfs", "fetch", "origin", commit, env=self.credentials())

    def credentials(self) -> dict[str, str]:
        """For one call's environment, so the code under test finds none on disk."""
        variables = {"GIT_TERMINAL_PROMPT": "0"}
        if self.token:
            login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            key = f"http.{self.server_url}/.extraheader"
            # The empty value drops a header that the checkout left. GitHub refuses two.
            variables |= config_variables(key, "", f"AUTHORIZATION: basic {login}")
        return variables

"""Where this copy of evalharness came from, for the hooks and the workflow to name."""

import json
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evalharness import __version__
from evalharness.git import Repo
from evalharness.masking import without_credentials

_UPSTREAM = "org/evalharness"
# `team/evals`, in `git@github.com:team/evals.git` or `https://github.com/team/evals`.
_GITHUB_REPOSITORY = re.compile(r"github\.com[:/]([^/]+/[^/]+?)(?:\.git)?/?$")


@dataclass(frozen=True)
class Origin:
    url: str = f"https://github.com/{_UPSTREAM}"
    revision: str = f"v{__version__}"

    @property
    def action(self) -> str:
        if repository := _GITHUB_REPOSITORY.search(self.url):
            return f"{repository[1]}@v1"
        return f"{_UPSTREAM}@v1"

    @property
    def is_local(self) -> bool:
        return self.url.startswith("file:") or Path(self.url).is_absolute()


def find_origin() -> Origin:
    installed = _direct_url()
    if "vcs_info" in installed:
        return Origin(installed["url"], installed["vcs_info"]["commit_id"])
    if "dir_info" in installed:
        folder = url2pathname(urlsplit(installed["url"]).path)
        return origin_of_folder(Path(folder))
    return Origin()


def _direct_url() -> Any:
    """What pip records of a package that did not come from an index (PEP 610)."""
    try:
        text = metadata.distribution("evalharness").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return {}
    return json.loads(text or "{}")


def origin_of_folder(folder: Path) -> Origin:
    """A clone's remote and commit. For any other folder, this release."""
    if not (folder / ".git").exists():
        return Origin()
    clone = Repo(folder, foreign=True)
    commit = clone.commit("HEAD")
    if not commit:
        return Origin()
    url = clone.text_or_none("remote", "get-url", "origin") or str(clone.top)
    if url.startswith("http"):  # an ssh address needs its user
        url = without_credentials(url)
    return Origin(url, commit)

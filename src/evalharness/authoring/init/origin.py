"""Where this copy of evalharness came from, so that the hooks and the workflow can name the same."""

import json
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evalharness import __version__
from evalharness.git import Repo

_HOME = "org/evalharness"


@dataclass(frozen=True)
class Origin:
    url: str = f"https://github.com/{_HOME}"
    revision: str = f"v{__version__}"

    @property
    def action(self) -> str:
        on_github = re.search(r"github\.com[:/]([^/]+/[^/]+?)(?:\.git)?/?$", self.url)
        return f"{on_github[1] if on_github else _HOME}@v1"

    @property
    def is_local(self) -> bool:
        return self.url.startswith("file:") or Path(self.url).is_absolute()


def find_origin() -> Origin:
    try:
        installed = json.loads(
            metadata.distribution("evalharness").read_text("direct_url.json") or "{}"
        )
    except metadata.PackageNotFoundError:
        return Origin()
    if "vcs_info" in installed:
        return Origin(installed["url"], installed["vcs_info"]["commit_id"])
    if "dir_info" in installed:
        clone = Repo(Path(url2pathname(urlsplit(installed["url"]).path)), foreign=True)
        if (clone.top / ".git").exists() and (commit := clone.commit("HEAD")):
            url = clone.maybe("remote", "get-url", "origin") or str(clone.top)
            return Origin(
                re.sub(r"(?<=://)[^/@]*@", "", url) if url.startswith("http") else url,
                commit,
            )
    return Origin()

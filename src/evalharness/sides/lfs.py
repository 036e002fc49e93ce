"""Git LFS. A checkout holds content where the user's tree does, and else pointers."""

from collections.abc import Iterable
from pathlib import Path

from evalharness.system.git import Repo

POINTERS_ONLY = {"GIT_LFS_SKIP_SMUDGE": "1"}
LIST_LFS_FILES = ("ls-files", "-z", "--", ":(attr:filter=lfs)")

_POINTER_START = b"version https://git-lfs.github.com/spec/"


def wanting_content(paths: Iterable[str], users: Repo) -> list[str]:
    """Of a commit's LFS files, those that the user's tree would have in full."""
    wanted = []
    gone = []
    for path in paths:
        if not (users.top / path).is_file():
            gone.append(path)
        elif _has_content(users.top / path):
            wanted.append(path)
    # A file that the change deletes or renames goes the way of the others.
    if gone and keeps_content(users):
        wanted += gone
    return wanted


def keeps_content(repo: Repo) -> bool:
    """Whether its working tree has any LFS file in full."""
    files = [repo.top / path for path in repo.nul_fields(*LIST_LFS_FILES)]
    return any(file.is_file() and _has_content(file) for file in files)


def _has_content(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_POINTER_START)) != _POINTER_START

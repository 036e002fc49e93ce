"""The files to search in a folder."""

import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalharness.git import GitError, Repo

MAX_SOURCE_BYTES = 2**20

# Nobody means these to be searched, whether or not a .gitignore says so.
_NEVER = {".git", ".hg", ".svn", ".evalharness", "node_modules", "__pycache__", ".venv"}
# What git lists in a submodule that is not checked out, or in a folder that is kept for ignored files.
_PLACEHOLDERS = {"", "./", ".gitkeep", ".gitignore"}
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def list_files(folder: Path) -> list[str]:
    """The text files in `folder`, as sorted relative paths."""
    return [path for path in list_paths(folder) if _is_text(os.path.join(folder, path))]


def list_paths(folder: Path) -> list[str]:
    """Like `list_files`, with binary and huge files too."""
    root = os.path.join(os.path.realpath(folder), "")
    try:
        found = set(_unignored(Path(root)))
    except GitError:  # git is not installed, or distrusts the folder's owner
        found = set(_walk(root))

    @functools.cache
    def stays_inside(path: str) -> bool:
        if os.path.islink(root + path):
            return os.path.realpath(root + path).startswith(root)
        return "/" not in path or stays_inside(path.rpartition("/")[0])

    return sorted(
        path for path in found if os.path.isfile(root + path) and stays_inside(path)
    )


def _unignored(folder: Path) -> Iterator[str]:
    for path in _ask_git(folder):
        if not _NEVER.isdisjoint(path.split("/")):
            continue
        full = f"{folder}/{path}"
        if os.path.isdir(full) and not os.path.islink(full):  # a submodule or a clone
            yield from (
                f"{path.rstrip('/')}/{inner}" for inner in _unignored(folder / path)
            )
        else:
            yield path


def _ask_git(folder: Path) -> list[str]:
    # Only .gitignore files count: a developer's own excludes would make scores differ between machines.
    listing = ["ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    listing += [f"--exclude={name}" for name in _NEVER]
    repo = Repo(folder, foreign=True)
    tracked = (repo.maybe("ls-files", "-z") or "").split("\0")
    if not _PLACEHOLDERS.issuperset(tracked):
        return repo.paths(*listing, "--cached")
    # Nothing here is tracked, and all may be ignored from above: ask as if the folder were a repository.
    with tempfile.TemporaryDirectory() as scratch:
        repo.run("init", "--quiet", "--bare", "--template=", scratch)
        return repo.paths(f"--git-dir={scratch}", "--work-tree=.", *listing)


def _walk(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _NEVER]
        yield from (
            Path(folder, name).relative_to(root).as_posix()
            for name in names
            if name not in _NEVER
        )


def _is_text(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(8000)
            small = os.fstat(file.fileno()).st_size <= MAX_SOURCE_BYTES
    except OSError:
        return False
    return small and (b"\0" not in start or start.startswith(_UTF16_MARKS))


def read_source(folder: Path, path: str) -> str:
    """A listed file's text, whatever its encoding; empty where it has gone."""
    try:
        with open(os.path.join(folder, path), "rb", buffering=0) as file:
            data = file.read()
    except OSError:
        return ""
    return data.decode(
        "utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig", "replace"
    )

"""Whether a working tree is still as it was when a run was interrupted."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from evalharness.git import Repo
from evalharness.sides.ignored import is_cache, is_installed, is_log, list_ignored

_LARGEST_READ = 4 * 2**20  # bytes. A larger file is known by its size and its time


def tree_digest(repo: Repo) -> str:
    """Of HEAD, and of every file that differs from it and is not ignored."""
    digest = hashlib.sha256(f"{repo.commit('HEAD')}".encode())
    options = ("--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    for entry in repo.nul_fields("status", "--porcelain", "-z", *options):
        path = entry[len("XY ") :]
        if _is_input(repo.top, path):
            digest.update(os.fsencode(path) + _digest_of_file(repo.top / path))
    return digest.hexdigest()


def _digest_of_file(file: Path) -> bytes:
    if (file / ".git").exists():
        return tree_digest(Repo(file, foreign=True)).encode()
    with contextlib.suppress(OSError):
        status = file.stat()
        if status.st_size > _LARGEST_READ or not file.is_file():
            return f"{status.st_size} {status.st_mtime_ns}".encode()
        return hashlib.sha256(file.read_bytes()).digest()
    return b"gone"


def ignored_inputs(top: Path) -> list[str]:
    """The git-ignored paths that the code may read, such as `.env` or an index."""
    return sorted(path for path in list_ignored(top) if _is_input(top, path))


def changed_since(top: Path, paths: Iterable[str], time: float) -> str | None:
    """The first of these paths, or of the files in them, that is newer or gone."""
    for path in _with_contents(top, paths):
        try:
            if (top / path).stat().st_mtime > time:
                return path
        except OSError:
            return path
    return None


def _with_contents(top: Path, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if (top / path).is_dir() and not (top / path).is_symlink():
            inside = (f"{path}/{name}" for name in os.listdir(top / path))
            yield from _with_contents(top, (e for e in inside if _is_input(top, e)))
        else:
            yield path


def _is_input(top: Path, path: str) -> bool:
    return not (is_cache(path) or is_log(path) or is_installed(top, path))

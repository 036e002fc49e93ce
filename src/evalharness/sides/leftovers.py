"""Tells the ignored files that older code left in the working tree from the head's own.

A path is the head's own if it appeared while one of our commands ran the tree as it
still is, and nothing else has written to it since.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import Finding, listed
from evalharness.sides.ignored import enclosing, is_input, is_log, list_ignored
from evalharness.sides.reads import REREAD, Opened
from evalharness.sides.sharing import is_written
from evalharness.sides.trees import Tree
from evalharness.suites.digests import digest_of
from evalharness.system.files import cache_dir, real_path, write_atomically
from evalharness.system.git import Repo

_LARGEST_READ = 4 * 2**20  # bytes. A larger file is known by its size and its time


class TreeState(NamedTuple):
    """The working tree before any code runs. Git reads all of it, so ask once."""

    top: Path
    digest: str

    @classmethod
    def of(cls, repo: Repo) -> "TreeState":
        return cls(repo.top, _tree_digest(repo))


class Leftovers:
    """Enter it around a command that runs the working tree's code as configured."""

    def __init__(self, tree: TreeState | None, interrupted_at: float = 0.0) -> None:
        """No `tree` where other code runs. A killed command noted no end of its own."""
        self._tree = tree
        self._interrupted_at = interrupted_at
        self._began = time.time()
        self._old: set[str] = set()
        self._made_by_base: set[Path] = set()  # in the suites so far

    def __enter__(self) -> "Leftovers":
        if tree := self._tree:
            ignored = {p for p in list_ignored(tree.top) if is_input(tree.top, p)}
            self._old = ignored - self._own(tree, ignored)
            self._save()
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def used(
        self, lacked: Iterable[str], by_head: Opened, base: Tree
    ) -> Iterator[Finding]:
        """What the base made for itself, and the head found as older code left it.

        Call it after each suite, with the ignored paths that the base started without.
        """
        read = [file for file, readers in by_head.items() if readers != {REREAD}]
        stale = []
        for path in lacked:
            made, old = base.top / path, real_path(base.home / path)
            is_old = enclosing(path, self._old) and not is_log(path)
            if not is_old or not os.path.lexists(made):
                continue
            was_read = any(file.is_relative_to(old) for file in read)
            is_needed = made not in self._made_by_base
            self._made_by_base.add(made)
            # Not every program's reads are seen, but one that needs no old copy writes.
            if was_read or (is_needed and not is_written(old, self._began)):
                stale.append(base.shown(path))
        if stale:
            paths = listed(sorted(stale), 100)
            message = f"the head found an old {paths}, where the base made its own"
            hint = "Delete it, or commit and compare with `--head HEAD`."
            yield Finding("leftover-files", "error", message, hint=hint)

    def _own(self, tree: TreeState, ignored: set[str]) -> set[str]:
        # RuntimeError: there is no home folder.
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            digest, old, ended = json.loads(_notes_on(tree.top).read_bytes())
            ended = max(ended, self._interrupted_at)
            new = ignored - set(old) if digest == tree.digest else ()
            return {path for path in new if not _has_changed(tree.top / path, ended)}
        return set()

    def _save(self) -> None:
        if tree := self._tree:
            notes = json.dumps([tree.digest, sorted(self._old), time.time()])
            with contextlib.suppress(OSError, RuntimeError):  # all will count as old
                write_atomically(_notes_on(tree.top), notes)


def _notes_on(top: Path) -> Path:
    return cache_dir("trees") / f"{digest_of(str(top))}.json"


def _has_changed(path: Path, since: float) -> bool:
    """What is moved or unpacked there keeps the time at which it was written."""
    return path.lstat().st_ctime > since or is_written(path, since)


def _tree_digest(repo: Repo) -> str:
    """Of HEAD, and of every file that differs from it and is not ignored."""
    digest = hashlib.sha256(f"{repo.commit('HEAD')}".encode())
    options = ("--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    for entry in repo.nul_fields("status", "--porcelain", "-z", *options):
        path = entry[len("XY ") :]
        if is_input(repo.top, path):
            digest.update(os.fsencode(path) + _digest_of_file(repo.top / path))
    return digest.hexdigest()


def _digest_of_file(file: Path) -> bytes:
    if (file / ".git").exists():
        return _tree_digest(Repo(file, foreign=True)).encode()
    with contextlib.suppress(OSError):
        status = file.stat()
        if status.st_size > _LARGEST_READ or not file.is_file():
            return f"{status.st_size} {status.st_mtime_ns}".encode()
        return hashlib.sha256(file.read_bytes()).digest()
    return b"gone"

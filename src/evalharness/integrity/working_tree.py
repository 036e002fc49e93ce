"""The files on disk, as the blobs that git would make of them."""

import os
import posixpath
import stat
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path

from evalharness.integrity.snapshots import (
    EXECUTABLE,
    PLAIN,
    SHA1_LENGTH,
    SUBMODULE,
    SYMLINK,
    Blob,
    Index,
    object_id,
)

LIST_UNTRACKED = ("ls-files", "--others", "--exclude-standard")


class WorkingTree(Index):
    """What `git add -A` would stage.

    It reads each file, since the index can be told to overlook one.
    """

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        staged = super().blobs(paths)
        untracked = self._rows(LIST_UNTRACKED, paths)
        return self._from_disk(staged, untracked, named=paths)

    def matching(self, pattern: str) -> dict[str, Blob]:
        untracked = self.repo.nul_fields(*LIST_UNTRACKED, "-z", "--", pattern)
        staged = super().matching(pattern)
        return self._from_disk(staged, untracked, named=())

    def _from_disk(
        self, staged: dict[str, Blob], untracked: list[str], named: Collection[str]
    ) -> dict[str, Blob]:
        """A file that was asked for by name counts even where git ignores it."""
        # Git lists an untracked repository as a folder, with a closing slash.
        repositories = {path[:-1] for path in untracked if path.endswith("/")}
        untracked_paths = [path.rstrip("/") for path in untracked]
        paths = {*named, *staged, *untracked_paths}

        blobs = {}
        edited = {}
        missing = []
        for path, st_mode in _stat_modes(self.repo.top, paths).items():
            in_index = staged.get(path)
            was_submodule = in_index is not None and in_index.mode == SUBMODULE
            if stat.S_ISREG(st_mode) or stat.S_ISLNK(st_mode):
                blob, content = self._read_unfiltered(path, st_mode, in_index)
                is_as_staged = in_index is not None and blob.oid == in_index.oid
                if is_as_staged or blob.mode == SYMLINK:
                    self.reader.contents[blob.oid] = content
                    blobs[path] = blob
                else:
                    edited[path] = (blob.mode, content)
            elif stat.S_ISDIR(st_mode) and (was_submodule or path in repositories):
                blobs[path] = in_index or Blob(SUBMODULE, "")
            elif in_index:
                missing.append(path)

        for path in self._outside_sparse_checkout(missing):
            if path in staged:
                blobs[path] = staged[path]
        return blobs | self._apply_filters(edited)

    def _read_unfiltered(
        self, path: str, st_mode: int, in_index: Blob | None
    ) -> tuple[Blob, bytes]:
        file = self.repo.top / path
        if stat.S_ISLNK(st_mode):
            content = os.fsencode(os.readlink(file))
            mode = SYMLINK
        else:
            content = file.read_bytes()
            mode = self._file_mode(st_mode, in_index)
        oid_length = len(in_index.oid) if in_index else SHA1_LENGTH
        return Blob(mode, object_id("blob", content, oid_length)), content

    def _file_mode(self, st_mode: int, in_index: Blob | None) -> str:
        is_executable = bool(st_mode & stat.S_IXUSR)
        was_executable = in_index is not None and in_index.mode == EXECUTABLE
        if is_executable != was_executable and not self._trusts_modes:
            is_executable = was_executable
        return EXECUTABLE if is_executable else PLAIN

    @cached_property
    def _trusts_modes(self) -> bool:
        return (
            self.repo.text_or_none("config", "--type=bool", "core.fileMode") != "false"
        )

    def _outside_sparse_checkout(self, paths: list[str]) -> list[str]:
        """Those that git leaves off the disk on purpose, so that none is deleted."""
        rows = self._rows(("ls-files", "-t"), paths)
        return [row.removeprefix("S ") for row in rows if row.startswith("S ")]

    def _apply_filters(self, files: dict[str, tuple[str, bytes]]) -> dict[str, Blob]:
        """Apply `autocrlf` and other filters, without writing to the repository."""
        if not files:
            return {}
        listing = "".join(f"{_quoted(path)}\n" for path in files)
        output = self.repo.text(
            "hash-object", "--stdin-paths", stdin=os.fsencode(listing)
        )
        oids = output.split()
        self.reader.load(oids)

        blobs = {}
        for path, oid in zip(files, oids, strict=True):
            mode, content = files[path]
            # If the content is new to git, the disk has the only copy.
            self.reader.contents.setdefault(oid, content)
            blobs[path] = Blob(mode, oid)
        return blobs


def _stat_modes(top: Path, paths: set[str]) -> dict[str, int]:
    """Each path's `st_mode`; 0 where it is absent, or lies beyond a symbolic link."""

    @cache
    def st_mode(path: str) -> int:
        folder = posixpath.dirname(path)
        if folder and not stat.S_ISDIR(st_mode(folder)):
            return 0
        try:
            return os.lstat(top / path).st_mode
        except FileNotFoundError:
            return 0

    return {path: st_mode(path) for path in sorted(paths)}


def _quoted(path: str) -> str:
    """In C's quoting, since `--stdin-paths` has no `-z`."""
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'

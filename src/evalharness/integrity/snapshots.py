"""The files of a commit, the index or the working tree, as git's blobs and never as bytes on disk."""

import hashlib
import os
import posixpath
import stat
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from evalharness.git import Repo

PLAIN, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Blob(NamedTuple):
    mode: str
    oid: str


class Fingerprint(NamedTuple):
    """What a record holds about a file."""

    mode: str
    sha256: str


def object_id(kind: str, content: bytes, length: int) -> str:
    """The name that git gives an object, in a repository whose names have this length."""
    header = f"{kind} {len(content)}\0".encode()
    return hashlib.new("sha1" if length == 40 else "sha256", header + content).hexdigest()


class Store:
    """Reads each blob once, however many snapshots hold it."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.contents: dict[str, bytes] = {}

    def load(self, oids: Iterable[str]) -> None:
        self.contents.update(self.repo.objects(oid for oid in oids if oid not in self.contents))

    def read(self, blobs: dict[str, Blob]) -> dict[str, bytes]:
        self.load(blob.oid for blob in blobs.values() if blob.mode != SUBMODULE)
        return {path: self.contents.get(blob.oid, b"") for path, blob in blobs.items()}

    def fingerprints(self, blobs: dict[str, Blob]) -> dict[str, Fingerprint]:
        return {
            path: Fingerprint(blobs[path].mode, hashlib.sha256(content).hexdigest())
            for path, content in self.read(blobs).items()
        }


class Listing:
    """Git's sorted `-z` list of files, searched in place: a hook cannot afford an object for each."""

    def __init__(self, data: bytes, *, details: bool = True) -> None:
        self._data = data
        self._details = details  # whether a tab and words about the file come before each path

    def under(self, path: str) -> Iterator[tuple[str, list[str]]]:
        """The file with this path, or the files in this folder, each with git's words about it."""
        name = os.fsencode(path)
        yield from self._starting(name + b"\0")
        yield from self._starting(name + b"/")

    def containing(self, text: str) -> Iterator[str]:
        needle, offset = os.fsencode(text), 0
        while (offset := self._data.find(needle, offset)) >= 0:
            _, path, offset = self._row(offset)
            yield os.fsdecode(path[:-1])

    def _starting(self, prefix: bytes) -> Iterator[tuple[str, list[str]]]:
        offset = bisect_left(range(len(self._data)), prefix, key=lambda at: self._row(at)[1])
        while offset < len(self._data):
            words, path, offset = self._row(offset)
            if not path.startswith(prefix):
                return
            yield os.fsdecode(path[:-1]), words.decode().split()

    def _row(self, offset: int) -> tuple[bytes, bytes, int]:
        """The details, the path with its NUL, and the end of the row around this offset."""
        end = self._data.index(b"\0", offset) + 1
        row = self._data[self._data.rfind(b"\0", 0, offset) + 1 : end]
        words, path = row.split(b"\t", 1) if self._details else (b"", row)
        return words, path, end


class Snapshot:
    """Paths are relative to the repository's root."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        """The files at these paths, and in those of them that are folders."""
        raise NotImplementedError

    def containing(self, text: str) -> set[str]:
        """The paths that hold this text."""
        raise NotImplementedError

    def fingerprints(self, paths: Collection[str]) -> dict[str, Fingerprint]:
        return self.store.fingerprints(self.blobs(paths))


class Commit(Snapshot):
    """With no commit, the empty tree that comes before the first."""

    def __init__(self, store: Store, commit: str | None) -> None:
        super().__init__(store)
        self.commit = commit

    @cached_property
    def _listing(self) -> Listing:
        command = ("ls-tree", "-r", "-z", "--full-tree")
        return Listing(self.store.repo.run(*command, self.commit) if self.commit else b"")

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        rows = (row for path in paths for row in self._listing.under(path))
        return {path: Blob(mode, oid) for path, (mode, _, oid) in rows}

    def containing(self, text: str) -> set[str]:
        return set(self._listing.containing(text))


class Index(Snapshot):
    @cached_property
    def _listing(self) -> Listing:
        return Listing(self.store.repo.run("ls-files", "--stage", "-t", "-z"))

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        rows = (row for path in paths for row in self._listing.under(path))
        return {path: Blob(mode if stage == "0" else "unmerged", oid) for path, (_, mode, oid, stage) in rows}

    def containing(self, text: str) -> set[str]:
        return set(self._listing.containing(text))


class WorkingTree(Index):
    """What `git add -A` would stage. It reads each file, since the index can be told to overlook one."""

    @cached_property
    def _untracked(self) -> Listing:
        return Listing(self.store.repo.run("ls-files", "--others", "--exclude-standard", "-z"), details=False)

    @cached_property
    def _trusts_modes(self) -> bool:
        return self.store.repo.maybe("config", "--type=bool", "core.fileMode") != "false"

    def containing(self, text: str) -> set[str]:
        return super().containing(text) | set(self._untracked.containing(text))

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        staged = super().blobs(paths)
        untracked = [name.rstrip("/") for path in paths for name, _ in self._untracked.under(path)]
        found, edited = {}, {}
        for path, kind in self._kinds({*paths, *staged, *untracked}):
            known = staged.get(path)
            if stat.S_ISREG(kind):
                content = (self.store.repo.top / path).read_bytes()
                mode = self._mode(kind, known)
                if known and object_id("blob", content, len(known.oid)) == known.oid:
                    self.store.contents[known.oid] = content
                    found[path] = Blob(mode, known.oid)
                else:
                    edited[path] = mode, content
            elif stat.S_ISLNK(kind):
                found[path] = Blob(SYMLINK, "")
            elif stat.S_ISDIR(kind) and (path in untracked or (known and known.mode == SUBMODULE)):
                found[path] = Blob(SUBMODULE, "")
            elif known and self._is_sparse(path):
                found[path] = known
        return found | self._as_git_would_store(edited)

    def _kinds(self, paths: set[str]) -> Iterator[tuple[str, int]]:
        """Each path's `st_mode`; 0 where it is absent, or lies beyond a symbolic link."""

        @cache
        def kind(path: str) -> int:
            folder = posixpath.dirname(path)
            if folder and not stat.S_ISDIR(kind(folder)):
                return 0
            try:
                return os.lstat(self.store.repo.top / path).st_mode
            except FileNotFoundError:
                return 0

        return ((path, kind(path)) for path in sorted(paths))

    def _mode(self, kind: int, known: Blob | None) -> str:
        on_disk = EXECUTABLE if kind & stat.S_IXUSR else PLAIN
        in_git = EXECUTABLE if known and known.mode == EXECUTABLE else PLAIN
        return on_disk if on_disk == in_git or self._trusts_modes else in_git

    def _is_sparse(self, path: str) -> bool:
        return any(words[0] == "S" for _, words in self._listing.under(path))

    def _as_git_would_store(self, files: dict[str, tuple[str, bytes]]) -> dict[str, Blob]:
        """Apply `autocrlf` and other filters, without writing to the repository."""
        if not files:
            return {}
        quoted = (path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for path in files)
        names = os.fsencode("".join(f'"{path}"\n' for path in quoted))
        oids = self.store.repo.text("hash-object", "--stdin-paths", stdin=names).split()
        self.store.load(oids)
        found = {}
        for (path, (mode, content)), oid in zip(files.items(), oids, strict=True):
            self.store.contents.setdefault(oid, content)  # new to git, so the disk has the only copy
            found[path] = Blob(mode, oid)
        return found

"""The files of a commit, the index or the working tree, as git's blobs and never as bytes on disk."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from evalharness.findings import input_error
from evalharness.git import Repo

PLAIN, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
RAW = (
    "-r",
    "-z",
    "--raw",
    "--no-abbrev",
    "--no-renames",
)  # the diff format that `raw_changes` reads

_UNTRACKED = ("ls-files", "--others", "--exclude-standard")
_MAX_ARGUMENTS = (
    30_000 if os.name == "nt" else 120_000
)  # characters on one command line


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
    return hashlib.new(
        "sha1" if length == 40 else "sha256", header + content
    ).hexdigest()


def empty_tree(any_oid: str) -> str:
    return object_id("tree", b"", len(any_oid))


def raw_changes(fields: list[str]) -> Iterator[tuple[str, Blob, Blob]]:
    """Each path with its old and new blob. A side with no file has a mode of zeros."""
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = details.rpartition(":")[2].split()
        yield path, Blob(old_mode, old), Blob(new_mode, new)


class Store:
    """Reads each blob once, however many snapshots hold it."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.contents: dict[str, bytes] = {}

    def load(self, oids: Iterable[str]) -> None:
        self.contents.update(
            self.repo.objects(oid for oid in oids if oid not in self.contents)
        )

    def read(self, blobs: dict[str, Blob]) -> dict[str, bytes]:
        stored = {
            path: blob.oid for path, blob in blobs.items() if blob.mode != SUBMODULE
        }
        self.load(stored.values())
        if lost := [path for path, oid in stored.items() if oid not in self.contents]:
            hint = "Fetch again, or see what is damaged with `git fsck`."
            raise input_error(
                "git", "this clone lacks the file's content", path=lost[0], hint=hint
            )
        return {path: self.contents.get(blob.oid, b"") for path, blob in blobs.items()}

    def fingerprints(self, blobs: dict[str, Blob]) -> dict[str, Fingerprint]:
        return {
            path: Fingerprint(blobs[path].mode, hashlib.sha256(content).hexdigest())
            for path, content in self.read(blobs).items()
        }


class Snapshot:
    """Paths are relative to the repository's root. Git does the searching, so size costs us little."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        """The files at these paths, and in those of them that are folders."""
        raise NotImplementedError

    def matching(self, pattern: str) -> dict[str, Blob]:
        """The files whose path fits the pattern, in which `*` also matches `/`."""
        raise NotImplementedError

    def fingerprints(self, paths: Collection[str]) -> dict[str, Fingerprint]:
        return self.store.fingerprints(self.blobs(paths))

    def _list(self, command: Sequence[str], paths: Collection[str]) -> list[str]:
        """The rows that a git command gives for these paths."""
        rows, batch, size = [], [], 0
        for number, path in enumerate(sorted(paths), 1):
            batch.append(path)
            size += len(path) + 9
            if size > _MAX_ARGUMENTS or number == len(paths):
                rows += self.store.repo.paths(
                    "--literal-pathspecs", *command, "-z", "--", *batch
                )
                batch, size = [], 0
        return rows


class Commit(Snapshot):
    """With no commit, the empty tree that comes before the first."""

    def __init__(self, store: Store, commit: str | None) -> None:
        super().__init__(store)
        self.commit = commit

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        rows = (
            self._list(("ls-tree", "-r", "--full-tree", self.commit), paths)
            if self.commit
            else []
        )
        return {path: Blob(mode, oid) for path, (mode, _, oid) in map(_columns, rows)}

    def matching(self, pattern: str) -> dict[str, Blob]:
        if not self.commit:
            return {}
        # `ls-tree` takes no patterns, but a comparison with the empty tree does.
        fields = self.store.repo.paths(
            "diff-tree", *RAW, empty_tree(self.commit), self.commit, "--", pattern
        )
        return {path: new for path, _, new in raw_changes(fields)}


class Index(Snapshot):
    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        return _staged(self._list(("ls-files", "--stage"), paths))

    def matching(self, pattern: str) -> dict[str, Blob]:
        return _staged(
            self.store.repo.paths("ls-files", "--stage", "-z", "--", pattern)
        )


class WorkingTree(Index):
    """What `git add -A` would stage. It reads each file, since the index can be told to overlook one."""

    @cached_property
    def _trusts_modes(self) -> bool:
        return (
            self.store.repo.maybe("config", "--type=bool", "core.fileMode") != "false"
        )

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        return self._from_disk(
            super().blobs(paths), self._list(_UNTRACKED, paths), paths
        )

    def matching(self, pattern: str) -> dict[str, Blob]:
        untracked = self.store.repo.paths(*_UNTRACKED, "-z", "--", pattern)
        return self._from_disk(super().matching(pattern), untracked, ())

    def _from_disk(
        self, staged: dict[str, Blob], untracked: list[str], named: Collection[str]
    ) -> dict[str, Blob]:
        """A file that was asked for by name counts even where git ignores it."""
        repositories = {path[:-1] for path in untracked if path.endswith("/")}
        found, edited, missing = {}, {}, []
        for path, kind in self._kinds(
            {*named, *staged, *(path.rstrip("/") for path in untracked)}
        ):
            known, file = staged.get(path), self.store.repo.top / path
            if stat.S_ISREG(kind) or stat.S_ISLNK(kind):
                content = (
                    file.read_bytes()
                    if stat.S_ISREG(kind)
                    else os.fsencode(os.readlink(file))
                )
                blob = Blob(
                    self._mode(kind, known),
                    object_id("blob", content, len(known.oid) if known else 40),
                )
                if blob.mode == SYMLINK or (known and blob.oid == known.oid):
                    self.store.contents[blob.oid] = content
                    found[path] = blob
                else:
                    edited[path] = blob.mode, content
            elif stat.S_ISDIR(kind) and (
                path in repositories or (known and known.mode == SUBMODULE)
            ):
                found[path] = known or Blob(SUBMODULE, "")
            elif known:
                missing.append(path)
        sparse = (
            row[2:]
            for row in self._list(("ls-files", "-t"), missing)
            if row.startswith("S ")
        )
        return (
            found
            | {path: staged[path] for path in sparse if path in staged}
            | self._as_git_would_store(edited)
        )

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
        if stat.S_ISLNK(kind):
            return SYMLINK
        on_disk = EXECUTABLE if kind & stat.S_IXUSR else PLAIN
        in_git = EXECUTABLE if known and known.mode == EXECUTABLE else PLAIN
        return on_disk if on_disk == in_git or self._trusts_modes else in_git

    def _as_git_would_store(
        self, files: dict[str, tuple[str, bytes]]
    ) -> dict[str, Blob]:
        """Apply `autocrlf` and other filters, without writing to the repository."""
        if not files:
            return {}
        quoted = (
            path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            for path in files
        )
        names = os.fsencode("".join(f'"{path}"\n' for path in quoted))
        oids = self.store.repo.text("hash-object", "--stdin-paths", stdin=names).split()
        self.store.load(oids)
        found = {}
        for (path, (mode, content)), oid in zip(files.items(), oids, strict=True):
            self.store.contents.setdefault(
                oid, content
            )  # new to git, so the disk has the only copy
            found[path] = Blob(mode, oid)
        return found


def _columns(row: str) -> tuple[str, list[str]]:
    details, _, path = row.partition("\t")
    return path, details.split()


def _staged(rows: list[str]) -> dict[str, Blob]:
    columns = map(_columns, rows)
    return {
        path: Blob(mode if stage == "0" else "unmerged", oid)
        for path, (mode, oid, stage) in columns
    }

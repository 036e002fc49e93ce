"""The files of a commit or the index, as git's blobs and never as bytes on disk."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from evalharness.findings import input_error
from evalharness.git import Repo

# Git's file modes.
PLAIN = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"
REGULAR_MODES = (PLAIN, EXECUTABLE)

SHA1_LENGTH = 40

# The options for the diff format that `parse_raw_diff` reads.
RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames")

_MAX_COMMAND_LENGTH = 30_000 if os.name == "nt" else 120_000
_ARGUMENT_OVERHEAD = 9  # a pointer and a closing NUL


class Blob(NamedTuple):
    mode: str
    oid: str


class Fingerprint(NamedTuple):
    """What a record holds about a file."""

    mode: str
    sha256: str


def object_id(kind: str, content: bytes, length: int) -> str:
    """The name that git gives an object, where object names have this length."""
    algorithm = "sha1" if length == SHA1_LENGTH else "sha256"
    header = f"{kind} {len(content)}\0".encode()
    return hashlib.new(algorithm, header + content).hexdigest()


def empty_tree(any_oid: str) -> str:
    """The empty tree's name in the repository that `any_oid` comes from."""
    return object_id("tree", b"", len(any_oid))


def parse_raw_diff(fields: list[str]) -> Iterator[tuple[str, Blob, Blob]]:
    """Each path with its old and new blob. A side with no file has a mode of zeros."""
    # The fields alternate: `:OLD_MODE NEW_MODE OLD_OID NEW_OID STATUS`, then the path.
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        columns = details.rpartition(":")[2].split()
        old_mode, new_mode, old_oid, new_oid, _status = columns
        yield path, Blob(old_mode, old_oid), Blob(new_mode, new_oid)


class BlobReader:
    """Reads each blob once, however many snapshots hold it."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.contents: dict[str, bytes] = {}  # by oid

    def load(self, oids: Iterable[str]) -> None:
        """Read those that git has, in one call."""
        unread = [oid for oid in oids if oid not in self.contents]
        self.contents.update(self.repo.objects(unread))

    def read(self, blobs: dict[str, Blob]) -> dict[str, bytes]:
        """Each path's content, which is empty for a submodule."""
        oids = {}
        for path, blob in blobs.items():
            if blob.mode != SUBMODULE:
                oids[path] = blob.oid
        self.load(oids.values())

        for path, oid in oids.items():
            if oid not in self.contents:
                message = "this clone lacks the file's content"
                hint = "Fetch again, or see what is damaged with `git fsck`."
                raise input_error("git", message, path=path, hint=hint)
        return {path: self.contents.get(blob.oid, b"") for path, blob in blobs.items()}

    def fingerprints(self, blobs: dict[str, Blob]) -> dict[str, Fingerprint]:
        fingerprints = {}
        for path, content in self.read(blobs).items():
            sha256 = hashlib.sha256(content).hexdigest()
            fingerprints[path] = Fingerprint(blobs[path].mode, sha256)
        return fingerprints


class Snapshot:
    """A version of the repository's files, by their paths from its root.

    Git does the searching, so a large repository costs us little.
    """

    def __init__(self, reader: BlobReader) -> None:
        self.reader = reader
        self.repo = reader.repo

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        """The files at these paths, and in those of them that are folders."""
        raise NotImplementedError

    def matching(self, pattern: str) -> dict[str, Blob]:
        """The files whose path fits the pattern, in which `*` also matches `/`."""
        raise NotImplementedError

    def fingerprints(self, paths: Collection[str]) -> dict[str, Fingerprint]:
        return self.reader.fingerprints(self.blobs(paths))

    def _rows(self, command: Sequence[str], paths: Collection[str]) -> list[str]:
        """The rows that a git command gives for these paths."""
        rows = []
        for batch in _batches(paths):
            rows += self.repo.nul_fields(
                "--literal-pathspecs", *command, "-z", "--", *batch
            )
        return rows


class Commit(Snapshot):
    """With no commit, the empty tree that comes before the first."""

    def __init__(self, reader: BlobReader, commit: str | None) -> None:
        super().__init__(reader)
        self.commit = commit

    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        if not self.commit:
            return {}
        blobs = {}
        for row in self._rows(("ls-tree", "-r", "--full-tree", self.commit), paths):
            details, _, path = row.partition("\t")
            mode, _type, oid = details.split()
            blobs[path] = Blob(mode, oid)
        return blobs

    def matching(self, pattern: str) -> dict[str, Blob]:
        if not self.commit:
            return {}
        # `ls-tree` takes no patterns, but a comparison with the empty tree does.
        trees = (empty_tree(self.commit), self.commit)
        fields = self.repo.nul_fields("diff-tree", *RAW_DIFF, *trees, "--", pattern)
        return {path: new for path, _, new in parse_raw_diff(fields)}


class Index(Snapshot):
    def blobs(self, paths: Collection[str]) -> dict[str, Blob]:
        rows = self._rows(("ls-files", "--stage"), paths)
        return _parse_index_rows(rows)

    def matching(self, pattern: str) -> dict[str, Blob]:
        rows = self.repo.nul_fields("ls-files", "--stage", "-z", "--", pattern)
        return _parse_index_rows(rows)


def _batches(paths: Collection[str]) -> Iterator[list[str]]:
    """The paths in groups that each fit on one command line."""
    batch = []
    length = 0
    for path in sorted(paths):
        batch.append(path)
        length += len(path) + _ARGUMENT_OVERHEAD
        if length > _MAX_COMMAND_LENGTH:
            yield batch
            batch = []
            length = 0
    if batch:
        yield batch


def _parse_index_rows(rows: list[str]) -> dict[str, Blob]:
    blobs = {}
    for row in rows:
        details, _, path = row.partition("\t")
        mode, oid, stage = details.split()
        if stage != "0":
            mode = "unmerged"  # so that a file in conflict matches no record
        blobs[path] = Blob(mode, oid)
    return blobs

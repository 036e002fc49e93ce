"""The files of a commit or the index, as git's blobs and never as bytes on disk."""

import os
from collections.abc import Collection, Iterator, Sequence

from evalharness.integrity.blobs import (
    RAW_DIFF,
    Blob,
    BlobReader,
    Fingerprint,
    empty_tree,
    parse_raw_diff,
)

_MAX_COMMAND_LENGTH = 30_000 if os.name == "nt" else 120_000
_ARGUMENT_OVERHEAD = 9  # a pointer and a closing NUL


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

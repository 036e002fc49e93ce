"""Git's blobs: their names, their content, and what a record holds about them."""

import hashlib
from collections.abc import Iterable, Iterator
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

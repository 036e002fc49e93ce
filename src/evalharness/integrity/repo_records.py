"""The records of every project in a repository, and the files that break them."""

from collections.abc import Collection
from typing import NamedTuple

from evalharness.findings import Finding, InputError
from evalharness.integrity.records import (
    FOLDER,
    Record,
    Retirement,
    Revision,
    parse_record,
    project_prefix,
)
from evalharness.integrity.sealed_files import is_sealed
from evalharness.integrity.snapshots import Fingerprint, Snapshot


class FreezeId(NamedTuple):
    """One freeze of one suite, as a retirement names it."""

    prefix: str
    name: str
    tag: str


class LocatedRetirement(NamedTuple):
    freeze_id: FreezeId
    reason: str


class LocatedRecord(NamedTuple):
    """A record and its project's prefix. Its paths start at the repository's root."""

    prefix: str
    record: Record

    @property
    def path(self) -> str:
        return self.prefix + self.record.path

    @property
    def suite_path(self) -> str:
        return self.prefix + self.record.suite

    @property
    def freeze_id(self) -> FreezeId:
        return FreezeId(self.prefix, self.record.name, self.record.tag)

    @property
    def files(self) -> dict[str, Fingerprint]:
        return {self.prefix + path: file for path, file in self.record.files.items()}

    @property
    def closed_paths(self) -> list[str]:
        """Where no file may be added: at these paths, or below them."""
        paths = self.record.extras + self.record.absent
        return [self.prefix + path for path in paths]

    @property
    def covered_paths(self) -> list[str]:
        """The files and folders that must be read to check the record."""
        # A folder stands for the files in it, which keeps git's command line short.
        folders = tuple(f"{path}/" for path in self.record.extras)
        files = [path for path in self.record.files if not path.startswith(folders)]
        return [self.prefix + path for path in files] + self.closed_paths


class RepoRecords:
    """A snapshot's records. Each table is keyed by their paths in the repository."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        found = dict(sorted(snapshot.matching(f"*{FOLDER}/*").items()))
        self.blobs = {
            path: blob
            for path, blob in found.items()
            if project_prefix(path) is not None
        }
        self.sealed = {path: blob for path, blob in found.items() if is_sealed(path)}
        self.frozen: dict[str, LocatedRecord] = {}
        self.retirements: dict[str, LocatedRetirement] = {}
        self.revisions: dict[str, Revision] = {}
        self.unreadable: dict[str, Finding] = {}
        for path, content in snapshot.reader.read(self.blobs).items():
            self._add(path, content)
        self._retired = {each.freeze_id for each in self.retirements.values()}

    def retires(self, located: LocatedRecord) -> bool:
        return located.freeze_id in self._retired

    def revisions_of(self, located: LocatedRecord) -> list[Revision]:
        """Those under the suite's name, in its project."""
        return [
            revision
            for path, revision in self.revisions.items()
            if revision.name == located.record.name
            and path == located.prefix + revision.path
        ]

    def _add(self, path: str, content: bytes) -> None:
        try:
            record = parse_record(path, content)
        except InputError as error:
            self.unreadable[path] = error.findings[0]
            return
        prefix = project_prefix(path) or ""
        if isinstance(record, Record):
            self.frozen[path] = LocatedRecord(prefix, record)
        elif isinstance(record, Revision):
            self.revisions[path] = record
        elif isinstance(record, Retirement):
            freeze_id = FreezeId(prefix, record.name, record.tag)
            self.retirements[path] = LocatedRetirement(freeze_id, record.reason)


class Violation(NamedTuple):
    """A file that is not as recorded."""

    located: LocatedRecord
    path: str
    recorded: Fingerprint | None  # None if the file was added
    found: Fingerprint | None  # None if it was deleted


def find_violations(
    snapshot: Snapshot, records: Collection[LocatedRecord]
) -> list[Violation]:
    # The files of all records are read together, so that git's calls do not multiply.
    paths = set()
    for located in records:
        paths.update(located.covered_paths)
    present = snapshot.fingerprints(paths)

    violations = []
    for located in records:
        violations += _changed_files(located, present)
        violations += _added_files(located, present)
    return violations


def _changed_files(
    located: LocatedRecord, present: dict[str, Fingerprint]
) -> list[Violation]:
    violations = []
    for path, recorded in located.files.items():
        found = present.get(path)
        if found != recorded:
            violations.append(Violation(located, path, recorded, found))
    return violations


def _added_files(
    located: LocatedRecord, present: dict[str, Fingerprint]
) -> list[Violation]:
    closed = tuple(f"{path}/" for path in located.closed_paths)
    if not closed:
        return []
    recorded = located.files
    violations = []
    for path, found in present.items():
        # With the slash, a closed path matches itself as well as what is below it.
        if path not in recorded and f"{path}/".startswith(closed):
            violations.append(Violation(located, path, None, found))
    return violations

"""The revisions that lead from a suite's first version to its record."""

from collections.abc import Iterable
from typing import NamedTuple

from evalharness.integrity.records import Record, Revision


class SuiteVersion(NamedTuple):
    """A tag alone will not do, since a revision may go back to earlier content."""

    number: int
    tag: str


def version_of(frozen: Record | Revision) -> SuiteVersion:
    return SuiteVersion(frozen.version, frozen.tag)


def version_before(revision: Revision) -> SuiteVersion:
    return SuiteVersion(revision.version - 1, revision.old_tag)


class Chain:
    """A record's past, as far back as its revisions can be followed."""

    def __init__(self, record: Record, revisions: Iterable[Revision]) -> None:
        self.record = record
        self.versions = {version_of(record)}
        self.revisions: list[Revision] = []  # the oldest first
        for revision in sorted(revisions, key=lambda each: -each.version):
            if revision.is_as_written and version_of(revision) in self.versions:
                self.versions.add(version_before(revision))
                self.revisions.insert(0, revision)

    def comes_after(self, earlier: Record) -> bool:
        is_later = self.record.version > earlier.version
        is_same_file = self.record.suite == earlier.suite
        return is_later and is_same_file and version_of(earlier) in self.versions

    def revisions_from(self, start: Iterable[SuiteVersion]) -> list[Revision]:
        """Those that lead from one of these versions to the record."""
        reached = set(start)
        revisions = []
        for revision in self.revisions:
            if version_before(revision) in reached:
                reached.add(version_of(revision))
                revisions.append(revision)
        return revisions

"""What `verify` asks of revisions: an unbroken chain, and the base's permission.

As in a merge, "ours" is the candidate and "theirs" is the base.
"""

import posixpath
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalharness.findings import Finding
from evalharness.integrity.base import MergeBase
from evalharness.integrity.records import FOLDER, Record, Revision
from evalharness.integrity.remedies import pathspec, restore_command, revise_command
from evalharness.integrity.repo_records import LocatedRecord, RepoRecords
from evalharness.integrity.snapshots import Commit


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


def chain_of(located: LocatedRecord, side: RepoRecords) -> Chain:
    return Chain(located.record, _revisions_of(located, side))


def _revisions_of(located: LocatedRecord, side: RepoRecords) -> list[Revision]:
    """Those under the suite's name, in its project."""
    return [
        revision
        for path, revision in side.revisions.items()
        if revision.name == located.record.name
        and path == located.prefix + revision.path
    ]


@dataclass
class RevisionCheck:
    ours: RepoRecords
    theirs: RepoRecords
    base: Commit
    merge_base: MergeBase

    def explains(self, path: str) -> bool:
        """Whether revisions account for our record being other than the base's."""
        if path not in self.ours.frozen:
            return False
        return self._extends_the_base(path) or self._was_overtaken(path)

    def needs_merge_base(self, path: str) -> bool:
        """Whether the base revised the suite, and our record may just be older."""
        if path not in self.ours.frozen:
            return False
        ours, theirs = self._chains(path)
        is_related = not ours.versions.isdisjoint(theirs.versions)
        return is_related and theirs.record.version > 1

    def findings_on_change(self, path: str, *, is_intact: bool) -> list[Finding]:
        """For a record that revisions explain. `is_intact` is about its files."""
        ours, theirs = self._chains(path)
        if version_of(ours.record) in theirs.versions:  # it was merged, as by a squash
            return []
        findings = []
        old: LocatedRecord | None = self.theirs.frozen[path]
        if not self._extends_the_base(path):
            findings.append(_outdated(self.ours.frozen[path]))
            old = self._at_merge_base(path)
        if old and is_intact:
            findings += self._check_content(old, self.ours.frozen[path])
        return findings

    def dropped(self, binding: Iterable[LocatedRecord]) -> set[str]:
        """The base's revision files that we edited or deleted."""
        differing = set()
        for located in binding:
            for revision in chain_of(located, self.theirs).revisions:
                path = located.prefix + revision.path
                if self.ours.blobs.get(path) != self.theirs.blobs[path]:
                    differing.add(path)
        return differing - self.merge_base.untouched(differing, self.ours.blobs)

    def edited(self) -> set[str]:
        """Our revision files that are not as `revise` wrote them."""
        revisions = self.ours.revisions
        edited = {path for path in revisions if not revisions[path].is_as_written}
        for path, error in self.ours.unreadable.items():
            is_revision = posixpath.dirname(path).endswith(f"{FOLDER}/revised")
            if is_revision and error.rule != "record-too-new":
                edited.add(path)
        return edited

    def findings_on_files(
        self, binding: Iterable[LocatedRecord], dropped: Collection[str]
    ) -> list[Finding]:
        findings = [self._restore_merged(path) for path in sorted(dropped)]
        findings += [_edited(path) for path in sorted(self.edited() - {*dropped})]
        for located in binding:
            stray = self._off_the_chain(located)
            stray -= self.merge_base.untouched(stray, self.ours.blobs)
            findings += [_stray(path, located.record.name) for path in sorted(stray)]
        return findings

    def _chains(self, path: str) -> tuple[Chain, Chain]:
        ours, theirs = self.ours.frozen[path], self.theirs.frozen[path]
        return chain_of(ours, self.ours), chain_of(theirs, self.theirs)

    def _extends_the_base(self, path: str) -> bool:
        ours, theirs = self._chains(path)
        return ours.comes_after(theirs.record)

    def _was_overtaken(self, path: str) -> bool:
        """Both sides moved on, so git will not merge the two records by itself."""
        if self.merge_base.is_hidden or not self.needs_merge_base(path):
            return False
        ours, theirs = self._chains(path)
        has_same_tag = ours.record.tag == theirs.record.tag
        if has_same_tag and not ours.record.freezes_the_same_as(theirs.record):
            return False  # git might merge these, and so let our edit through
        forked = self._at_merge_base(path)
        if forked is None:
            return True
        return ours.comes_after(forked.record) and theirs.comes_after(forked.record)

    def _at_merge_base(self, path: str) -> LocatedRecord | None:
        found = [each.frozen[path] for each in self._forks if path in each.frozen]
        return max(found, key=lambda each: each.record.version, default=None)

    @cached_property
    def _forks(self) -> list[RepoRecords]:
        return [RepoRecords(commit) for commit in self.merge_base.snapshots()]

    def _off_the_chain(self, theirs: LocatedRecord) -> set[str]:
        """Our new revision files that do not lead from the base to our record."""
        new = {
            revision
            for revision in _revisions_of(theirs, self.ours)
            if theirs.prefix + revision.path not in self.theirs.blobs
            and revision.is_as_written
        }
        if new and theirs.path in self.ours.frozen:
            our_chain, their_chain = self._chains(theirs.path)
            new -= set(our_chain.revisions_from(their_chain.versions))
        return {theirs.prefix + revision.path for revision in new}

    def _check_content(self, old: LocatedRecord, new: LocatedRecord) -> list[Finding]:
        # This loads the parsers, which only a change that revises a suite may do.
        from evalharness.integrity.revision_content import check_against_base

        blobs = self.ours.snapshot.blobs(new.files)
        return check_against_base(self.base, old, new, blobs)

    def _restore_merged(self, path: str) -> Finding:
        change = "edited" if path in self.ours.blobs else "deleted or moved"
        name = self.theirs.revisions[path].name
        message = f"the record of a merged revision of `{name}` was {change}"
        hint = f"Restore it: {restore_command(self.base.commit, path)}"
        return Finding("record-changed", "error", message, path, hint=hint)


def _edited(path: str) -> Finding:
    message = "the revision was edited: its text is not what its file is named for"
    hint = (
        "Restore it from its history, which `git log -p` shows. "
        "If it is not merged yet, run `evalharness revise` again."
    )
    return Finding("revision-forged", "error", message, path, hint=hint)


def _stray(path: str, name: str) -> Finding:
    message = f"this revision does not lead from the base's `{name}` to its record"
    hint = (
        f"Stage the suite as it should be, and make it again: {revise_command(name)}\n"
        f"Or delete it: git rm -f -- {pathspec(path)}"
    )
    return Finding("revision-forged", "error", message, path, hint=hint)


def _outdated(located: LocatedRecord) -> Finding:
    name = located.record.name
    message = f"the base has revised `{name}` too, so this revision cannot be merged"
    hint = (
        "Merge the base, stage the suite with both changes, "
        f"and revise it again: {revise_command(name)}"
    )
    return Finding("revision-outdated", "warning", message, located.path, hint=hint)

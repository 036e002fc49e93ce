"""Finding a frozen file's recorded content again."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from evalharness.findings import InputError
from evalharness.integrity.records import Record, parse_record
from evalharness.integrity.remedies import (
    restore_command,
    restore_from_index_command,
    restore_from_tag_command,
)
from evalharness.integrity.repo_records import LocatedRecord
from evalharness.integrity.snapshots import Blob, BlobReader, Commit, Index, Snapshot

_MAX_COMMITS = 20


class Original(NamedTuple):
    """A file as it was recorded."""

    blob: Blob
    restore_command: str


class _RestoreSource(NamedTuple):
    snapshot: Snapshot
    command_for: Callable[[str], str]  # takes a path as the snapshot has it
    omitted_prefix: str = ""  # what the snapshot's paths lack


class OriginalFinder:
    """Looks in the base, HEAD, the index, the record's history and its tag."""

    def __init__(self, reader: BlobReader, base: Commit | None = None) -> None:
        self._reader = reader
        self._repo = reader.repo
        self._nearest_commits = []
        if base and base.commit:
            self._nearest_commits.append(base.commit)
        if head := self._repo.commit("HEAD"):
            self._nearest_commits.append(head)

    def find(self, located: LocatedRecord, paths: list[str]) -> dict[str, Original]:
        """Those of the record's files at these paths that can be found as recorded."""
        if not paths:
            return {}
        recorded = located.files
        originals: dict[str, Original] = {}
        for snapshot, command_for, prefix in self._sources(located):
            remaining = [path for path in paths if path not in originals]
            blobs = snapshot.blobs([path.removeprefix(prefix) for path in remaining])
            for name, fingerprint in self._reader.fingerprints(blobs).items():
                path = prefix + name
                if recorded.get(path) == fingerprint:
                    originals[path] = Original(blobs[name], command_for(name))
            if len(originals) == len(paths):
                break
        return originals

    def contents(self, located: LocatedRecord) -> dict[str, bytes]:
        """Of all of the record's files that can be found as recorded."""
        originals = self.find(located, list(located.files))
        return self._reader.read({path: each.blob for path, each in originals.items()})

    def last_unforged_commit(self, located: LocatedRecord) -> str | None:
        """The newest commit in which a forged record still matched its tag's name."""
        path = located.path
        for commit in self._commits_that_changed(path):
            blobs = Commit(self._reader, commit).blobs([path])
            content = self._reader.read(blobs).get(path, b"")
            try:
                record = parse_record(path, content)
            except InputError:
                continue
            if isinstance(record, Record) and record.matches_its_tag_name:
                return commit
        return None

    def _sources(self, located: LocatedRecord) -> Iterator[_RestoreSource]:
        """One at a time, since the later ones cost git calls and are seldom needed."""
        for commit in self._nearest_commits:
            yield self._commit_source(commit)
        if not self._repo.bare:
            yield _RestoreSource(Index(self._reader), restore_from_index_command)
        for commit in self._commits_that_changed(located.path):
            yield self._commit_source(commit)

        tag = located.record.tag
        if tagged := self._repo.commit(f"refs/tags/{tag}"):
            snapshot = Commit(self._reader, tagged)
            command_for = partial(restore_from_tag_command, tag, located.prefix)
            yield _RestoreSource(snapshot, command_for, located.prefix)

    def _commit_source(self, commit: str) -> _RestoreSource:
        snapshot = Commit(self._reader, commit)
        return _RestoreSource(snapshot, partial(restore_command, commit[:12]))

    def _commits_that_changed(self, path: str) -> list[str]:
        command = ("rev-list", f"-{_MAX_COMMITS}", "--all")
        output = self._repo.text_or_none(*command, "--", f":(top,literal){path}") or ""
        return output.split()

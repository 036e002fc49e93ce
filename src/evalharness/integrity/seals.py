"""A record in its place in the repository, and the files that break it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from evalharness.integrity.records import Record
from evalharness.integrity.snapshots import Fingerprint, Snapshot

Identity = tuple[
    str, str, str
]  # the prefix, name and tag by which a retirement names a suite


class LocatedRecord(NamedTuple):
    """A record and its project's prefix. The paths that it gives are relative to the repository's root."""

    prefix: str
    record: Record

    @property
    def path(self) -> str:
        return self.prefix + self.record.path

    @property
    def identity(self) -> Identity:
        return self.prefix, self.record.name, self.record.tag

    @property
    def files(self) -> dict[str, Fingerprint]:
        return {self.prefix + path: file for path, file in self.record.files.items()}

    @property
    def watched(self) -> list[str]:
        """The files and folders that the record speaks for."""
        folders = tuple(f"{path}/" for path in self.record.extras)
        loose = (path for path in self.record.files if not path.startswith(folders))
        return [
            self.prefix + path
            for path in (*loose, *self.record.extras, *self.record.absent)
        ]


class Breach(NamedTuple):
    """A file that is not as recorded. None stands for no file."""

    seal: LocatedRecord
    path: str
    recorded: Fingerprint | None
    found: Fingerprint | None


def find_breaches(
    snapshot: Snapshot, seals: Collection[LocatedRecord]
) -> Iterator[Breach]:
    present = snapshot.fingerprints({path for seal in seals for path in seal.watched})
    for seal in seals:
        recorded = seal.files
        for path, file in recorded.items():
            if present.get(path) != file:
                yield Breach(seal, path, file, present.get(path))
        closed = tuple(
            f"{seal.prefix}{path}/"
            for path in (*seal.record.extras, *seal.record.absent)
        )
        for path, file in present.items() if closed else ():
            if path not in recorded and f"{path}/".startswith(closed):
                yield Breach(seal, path, None, file)

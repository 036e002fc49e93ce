"""The records of every project in a snapshot."""

from evalharness.findings import Finding, InputError
from evalharness.integrity.records import (
    Record,
    Retirement,
    parse,
    prefix_of,
    record_blobs,
)
from evalharness.integrity.seals import Identity, LocatedRecord
from evalharness.integrity.snapshots import Snapshot


class Ledger:
    """Each table is keyed by the record's path in the repository."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.blobs = record_blobs(snapshot)
        self.seals: dict[str, LocatedRecord] = {}
        self.retirements: dict[
            str, tuple[Identity, str]
        ] = {}  # what each retires, and why
        self.unreadable: dict[str, Finding] = {}
        for path, content in snapshot.store.read(self.blobs).items():
            try:
                record = parse(path, content)
            except InputError as error:
                self.unreadable[path] = error.findings[0]
                continue
            if isinstance(record, Record):
                self.seals[path] = LocatedRecord(prefix_of(path) or "", record)
            elif isinstance(record, Retirement):
                self.retirements[path] = (
                    (prefix_of(path) or "", record.name, record.tag),
                    record.reason,
                )
        self._retired = {identity for identity, _ in self.retirements.values()}

    def retires(self, seal: LocatedRecord) -> bool:
        return seal.identity in self._retired

"""Finding the files that are not as their records say."""

from collections.abc import Collection
from typing import NamedTuple

from evalharness.integrity.blobs import Fingerprint
from evalharness.integrity.repo_records import LocatedRecord
from evalharness.integrity.snapshots import Snapshot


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

"""Making tags again from their records."""

from dataclasses import replace

from evalharness.findings import Finding, InputError
from evalharness.git import Repo
from evalharness.integrity.ledger import Ledger
from evalharness.integrity.remedies import Archive
from evalharness.integrity.seals import LocatedRecord
from evalharness.integrity.snapshots import Store, WorkingTree
from evalharness.integrity.tags import check_tags, list_tags
from evalharness.integrity.writing import tag_object, write


def make_missing_tags(repo: Repo) -> tuple[list[str], list[str], list[Finding]]:
    """For every project: the tags that were made, all that are now sound, and what is wrong with the rest."""
    store = Store(repo)
    ledger = Ledger(WorkingTree(store))
    if ledger.unreadable:
        raise InputError(*ledger.unreadable.values())
    seals = list(ledger.seals.values())
    present, archive = list_tags(repo), Archive(store)
    made = {}
    for seal in seals:
        if seal.record.tag not in present and seal.record.matches_its_tag_name:
            originals = archive.originals(seal, list(seal.files))
            if len(originals) == len(seal.files):
                blobs = {
                    path.removeprefix(seal.prefix): each.blob
                    for path, each in originals.items()
                }
                made[seal.record.tag] = tag_object(repo, seal.record, blobs)
    write(repo, {}, made)
    faults = {finding.path: finding for finding in check_tags(store, seals)}
    sound = sorted({seal.record.tag for seal in seals if seal.path not in faults})
    findings = [
        _reworded(faults[seal.path], seal, ledger)
        for seal in seals
        if seal.path in faults
    ]
    return list(made), sound, findings


def _reworded(finding: Finding, seal: LocatedRecord, ledger: Ledger) -> Finding:
    if finding.rule != "tag-missing":
        return finding
    return replace(
        finding,
        severity="warning" if ledger.retires(seal) else "error",
        message=f"cannot make {seal.record.tag}: this clone does not hold the files as recorded",
        hint="Fetch the tag with `git fetch --tags`, or the history with `git fetch --unshallow`.",
    )

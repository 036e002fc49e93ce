"""Making tags again from their records."""

from dataclasses import replace
from typing import NamedTuple

from evalharness.findings import Finding, InputError
from evalharness.git import Repo
from evalharness.integrity.originals import OriginalFinder
from evalharness.integrity.repo_records import LocatedRecord, RepoRecords
from evalharness.integrity.snapshots import BlobReader
from evalharness.integrity.tags import check_tags, list_tags
from evalharness.integrity.working_tree import WorkingTree
from evalharness.integrity.writing import create_tag_object, write_all_or_nothing


class RetagOutcome(NamedTuple):
    made: list[str]
    valid: list[str]  # all tags that now match their records
    findings: list[Finding]  # what is wrong with the rest


def make_missing_tags(repo: Repo) -> RetagOutcome:
    """For every project in the repository."""
    reader = BlobReader(repo)
    repo_records = RepoRecords(WorkingTree(reader))
    if repo_records.unreadable:
        raise InputError(*repo_records.unreadable.values())
    records = list(repo_records.frozen.values())

    new_tags = _create_tag_objects(reader, records)
    write_all_or_nothing(repo, files={}, tags=new_tags)

    finding_by_path = {each.path: each for each in check_tags(reader, records)}
    valid = set()
    findings = []
    for located in records:
        finding = finding_by_path.get(located.path)
        if finding is None:
            valid.add(located.record.tag)
        elif finding.rule == "tag-missing":
            is_retired = repo_records.retires(located)
            findings.append(_cannot_make(finding, located.record.tag, is_retired))
        else:
            findings.append(finding)
    return RetagOutcome(list(new_tags), sorted(valid), findings)


def _create_tag_objects(
    reader: BlobReader, records: list[LocatedRecord]
) -> dict[str, str]:
    """The object of each missing tag whose files can all be found, by its name."""
    present = list_tags(reader.repo)
    finder = OriginalFinder(reader)
    objects = {}
    for located in records:
        record = located.record
        if record.tag in present or not record.matches_its_tag_name:
            continue
        originals = finder.find(located, list(located.files))
        if len(originals) != len(record.files):
            continue
        blobs = {
            path.removeprefix(located.prefix): original.blob
            for path, original in originals.items()
        }
        objects[record.tag] = create_tag_object(reader.repo, record, blobs)
    return objects


def _cannot_make(missing: Finding, tag: str, is_retired: bool) -> Finding:
    message = f"cannot make {tag}: this clone does not hold the files as recorded"
    hint = (
        "Fetch the tag with `git fetch --tags`, "
        "or the history with `git fetch --unshallow`."
    )
    if is_retired:
        return replace(missing, severity="warning", message=message, hint=hint)
    return replace(missing, severity="error", message=message, hint=hint)

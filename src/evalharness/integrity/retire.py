"""The record that retires a frozen suite."""

from pathlib import Path

from evalharness.files import real_path
from evalharness.findings import did_you_mean, input_error
from evalharness.integrity.record_text import (
    existing_text,
    hash_named_file,
    require_reason,
    today,
)
from evalharness.integrity.records import Record, Records
from evalharness.suites.project import Project


def find_frozen_record(project: Project, records: Records, wanted: str) -> Record:
    """The record that the user named, by the suite's name or its file."""
    if wanted in records.frozen:
        return records.frozen[wanted]
    file = real_path(Path(wanted))
    matches = [
        record
        for record in records.frozen.values()
        if project.root / record.suite == file
    ]
    if len(matches) == 1:
        return matches[0]

    project.refuse_group(wanted)
    names = [record.name for record in matches]
    if not names:
        names = list(records.active())
    if names:
        hint = did_you_mean(wanted, names) or f"Name one of: {', '.join(names)}."
    else:
        hint = "Nothing is frozen in this project."
    message = f"`{wanted}` is not the name of a frozen suite"
    raise input_error("unknown-suite", message, hint=hint)


def retirement_file(
    project: Project,
    records: Records,
    record: Record,
    reason: str,
    successor: str | None = None,
) -> tuple[str, str]:
    """Its path in the repository, and its text. It is the old one if there is one."""
    if earlier := records.retired.get(record.name):
        return project.prefix + earlier.path, existing_text(project.root / earlier.path)
    fields = {
        "name": record.name,
        "tag": record.tag,
        "date": today(),
        "reason": require_reason(reason),
        "superseded_by": successor,
    }
    path, text = hash_named_file("retired", record.name, fields)
    return project.prefix + path, text

"""Retired suites, which run only when they are named."""

from collections.abc import Sequence

from evalharness.integrity.records import Records
from evalharness.suites.project import Entry, Project


def retired_entries(
    project: Project, records: Records, wanted: Sequence[str]
) -> dict[str, Entry]:
    """Those among the wanted names, while their records are there."""
    entries = {}
    for name in wanted:
        if name in records.retired and name in records.frozen:
            entry = _entry_of(project, records, name)
            if records.is_retired(name, entry.settings.file):  # the name may be reused
                entries[name] = entry
    return entries


def _entry_of(project: Project, records: Records, name: str) -> Entry:
    file = records.frozen[name].suite
    configured = project.config.suites
    successor = records.retired[name].successor
    if name not in configured and successor in configured:
        # It gave its entry away, and still runs as that says.
        settings = configured[successor].model_copy(update={"file": file})
        return Entry(name, settings, configured=True)
    return project.select([name], {name: file})[0]

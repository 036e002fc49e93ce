"""The records that let a frozen suite off: its retirement, or an accepted fall."""

from collections.abc import Sequence
from pathlib import Path

from evalharness.findings import Finding, InputError, did_you_mean, input_error
from evalharness.integrity.records import Record, Records
from evalharness.integrity.writing import (
    existing_text,
    hash_named_file,
    require_reason,
    today,
)
from evalharness.suites.loading import load_suite
from evalharness.suites.project import Project
from evalharness.system.files import real_path
from evalharness.system.git import Repo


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


def find_gating_suite(
    project: Project, records: Records, wanted: str
) -> tuple[str, Record]:
    """The name that `compare` knows the suite by, and its record."""
    # A config entry may be newer than the record, and give its file another name.
    if settings := project.config.suites.get(wanted):
        for record in records.active().values():
            if record.suite == settings.file:
                return wanted, record
    record = find_frozen_record(project, records, wanted)
    return record.name, record


def acceptance_file(
    repo: Repo,
    project: Project,
    name: str,
    record: Record,
    cases: Sequence[str],
    reason: str,
) -> tuple[str, str]:
    """Its path in the repository, and its text."""
    _check_cases_exist(project, record, cases)
    fields = {
        "suite": name,
        "cases": list(dict.fromkeys(cases)),
        "reason": require_reason(reason),
        "date": today(),
        # So that a later change with the same reason still adds a file of its own.
        "after": repo.commit("HEAD"),
    }
    path, text = hash_named_file("accepted", name, fields)
    return project.prefix + path, text


def _check_cases_exist(project: Project, record: Record, cases: Sequence[str]) -> None:
    suite = load_suite(project.root / record.suite, project.root, project.show)
    known = [case.id for case in suite.cases]
    path = project.prefix + record.suite
    general_hint = "Give the ids that `evalharness compare` lists as regressed."

    findings = []
    for case in cases:
        if case not in known:
            message = f"`{record.name}` has no case `{case}`"
            hint = did_you_mean(case, known) or general_hint
            findings.append(Finding("unknown-case", "error", message, path, hint=hint))
    if findings:
        raise InputError(*findings)

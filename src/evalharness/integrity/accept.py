"""The record that accepts a regression in a frozen suite."""

from collections.abc import Sequence

from evalharness.findings import Finding, InputError, did_you_mean
from evalharness.git import Repo
from evalharness.integrity.record_text import hash_named_file, require_reason, today
from evalharness.integrity.records import Record, Records
from evalharness.integrity.retire import find_frozen_record
from evalharness.suites.loading import load_suite
from evalharness.suites.project import Project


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

"""The two records that carry a reason: retirements and acceptances."""

from collections.abc import Sequence
from pathlib import Path

from evalharness.files import real_path
from evalharness.findings import InputError, did_you_mean, input_error
from evalharness.git import Repo
from evalharness.integrity.records import Record, Records
from evalharness.integrity.writing import note_file, today
from evalharness.suites.loading import load_suite
from evalharness.suites.project import Project


def frozen_record(project: Project, records: Records, wanted: str) -> Record:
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
    names = [record.name for record in matches] or list(records.active())
    listing = (
        f"Name one of: {', '.join(names)}."
        if names
        else "Nothing is frozen in this project."
    )
    message = f"`{wanted}` is not the name of a frozen suite"
    raise input_error(
        "unknown-suite", message, hint=did_you_mean(wanted, names) or listing
    )


def retirement(
    project: Project,
    records: Records,
    wanted: str,
    reason: str,
    successor: str | None = None,
) -> dict[str, str]:
    """The file that retires a suite, by its path in the repository. It is the old one if there is one."""
    record = frozen_record(project, records, wanted)
    if earlier := records.retired.get(record.name):
        return {
            project.prefix + earlier.path: (project.root / earlier.path)
            .read_bytes()
            .decode()
        }
    fields = {
        "name": record.name,
        "tag": record.tag,
        "date": today(),
        "reason": _given(reason),
    }
    path, text = note_file(
        "retired", record.name, {**fields, "superseded_by": successor}
    )
    return {project.prefix + path: text}


def gating_suite(project: Project, records: Records, wanted: str) -> tuple[str, Record]:
    """The name that `compare` knows the suite by, and its record. A config entry may be newer than that."""
    entry = project.config.suites.get(wanted)
    for record in records.active().values():
        if entry and entry.file == record.suite:
            return wanted, record
    record = frozen_record(project, records, wanted)
    return record.name, record


def acceptance(
    repo: Repo,
    project: Project,
    name: str,
    record: Record,
    cases: Sequence[str],
    reason: str,
) -> dict[str, str]:
    """The file that accepts a regression, by its path in the repository."""
    _check_cases(project, record, cases)
    fields = {
        "suite": name,
        "cases": list(dict.fromkeys(cases)),
        "reason": _given(reason),
    }
    # With the commit in it, a later change that gives the same reason still adds a file of its own.
    path, text = note_file(
        "accepted", name, {**fields, "date": today(), "after": repo.commit("HEAD")}
    )
    return {project.prefix + path: text}


def _check_cases(project: Project, record: Record, cases: Sequence[str]) -> None:
    known = [
        case.id
        for case in load_suite(
            project.root / record.suite, project.root, project.show
        ).cases
    ]
    errors = [
        input_error(
            "unknown-case",
            f"`{record.name}` has no case `{case}`",
            path=project.prefix + record.suite,
            hint=did_you_mean(case, known)
            or "Give the ids that `evalharness compare` lists as regressed.",
        )
        for case in cases
        if case not in known
    ]
    if errors:
        raise InputError(*(error.findings[0] for error in errors))


def _given(reason: str) -> str:
    if not reason.strip():
        raise input_error(
            "usage",
            "the reason is blank",
            hint="Say why with `--reason`. Reviewers will read it.",
        )
    return reason.strip()

"""Holds what a revision changes to what the base allows. It runs none of the code."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import Finding, InputError, input_error
from evalharness.integrity.freezable import named_paths
from evalharness.integrity.policy import Policy
from evalharness.integrity.remedies import forbidden_hint
from evalharness.integrity.repo_records import LocatedRecord
from evalharness.integrity.versions import FrozenVersion, file_edits, pair_cases
from evalharness.suites.datasets import beside, is_dataset, rows_file
from evalharness.suites.loading import DatasetSuite, load_suite
from evalharness.suites.parsing import parse_document

_MAX_FINDINGS = 50


class RecordedFiles(NamedTuple):
    located: LocatedRecord
    contents: Mapping[str, bytes]  # by their path in the repository


def check_revision(
    policy: Policy, old: RecordedFiles, new: RecordedFiles
) -> list[Finding]:
    name = new.located.record.name
    hint = forbidden_hint(name, policy)
    if policy == "never":
        message = f"the base does not allow `{name}` to be revised"
        path = new.located.suite_path
        return [Finding("revision-forbidden", "error", message, path, hint=hint)]
    try:
        after = load_recorded(new)
    except InputError as error:
        return [_cannot_load(finding) for finding in error.findings[:_MAX_FINDINGS]]
    if policy == "any":
        return []
    try:
        before = load_recorded(old)
    except InputError:
        return [_cannot_compare(old.located)]
    edits = islice(_beyond_adding(before, after, new.located), _MAX_FINDINGS)
    return [replace(finding, hint=hint) for finding in edits]


def load_recorded(recorded: RecordedFiles) -> FrozenVersion:
    """From the frozen files alone, so all that it needs must be among them."""
    prefix, record = recorded.located
    _check_rows_are_recorded(recorded)
    with tempfile.TemporaryDirectory(prefix="evalharness-") as folder:
        top = Path(folder)
        for path, content in recorded.contents.items():
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(content)
        root = top / prefix
        suite = load_suite(
            root / record.suite, root, lambda file: file.relative_to(top).as_posix()
        )
        named, absent = named_paths(suite, record.suite, root)

    uncovered = ({*named} - record.files.keys()) | ({*absent} - {*record.absent})
    if uncovered:
        raise _left_out(recorded.located, min(uncovered))
    return FrozenVersion(record, suite)


def _check_rows_are_recorded(recorded: RecordedFiles) -> None:
    """Before they are read: on a server, `../` must not reach the server's files."""
    located = recorded.located
    content = recorded.contents.get(located.suite_path, b"")
    document = parse_document(content, located.suite_path)
    if is_dataset(document.value) and (file := rows_file(document)):
        path = beside(located.record.suite, file)
        if path not in located.record.files:
            raise _left_out(located, path)


def _left_out(located: LocatedRecord, path: str) -> InputError:
    message = f"the record leaves out `{path}`, which the suite depends on"
    return input_error("revision-forged", message, path=located.path)


def _cannot_load(finding: Finding) -> Finding:
    message = f"the revised suite cannot be used: {finding.message}"
    hint = finding.hint or "Correct the suite, stage it, and run `evalharness revise`."
    return replace(finding, rule="revision-forged", message=message, hint=hint)


def _cannot_compare(old: LocatedRecord) -> Finding:
    message = (
        f"the base's `{old.record.name}` is invalid or not as recorded, "
        "so nothing shows that cases were only added"
    )
    hint = "Run `evalharness verify` on the base, and merge its repair first."
    return Finding("revision-forbidden", "error", message, old.suite_path, hint=hint)


def _beyond_adding(
    old: FrozenVersion, new: FrozenVersion, located: LocatedRecord
) -> Iterator[Finding]:
    def forbidden(what: str, path: str, case: str | None = None) -> Finding:
        message = f"the base lets `{old.record.name}` only gain cases, but {what}"
        return Finding("revision-forbidden", "error", message, path, case=case)

    for path, edit in file_edits(old, new).items():
        yield forbidden(edit, located.prefix + path)
    if _template(old) != _template(new):  # it would be met again in every row
        yield forbidden("its `template` was changed", located.suite_path)
        return
    for old_id, new_id, differences, _ in pair_cases(old.suite, new.suite):
        if new_id is None:
            yield forbidden(f"case `{old_id}` was removed", located.suite_path, old_id)
        for difference in differences:
            what = f"case `{new_id}` was changed: {difference}"
            yield forbidden(what, located.suite_path, new_id)


def _template(version: FrozenVersion) -> object:
    if isinstance(version.suite, DatasetSuite):
        return version.suite.document.template.value
    return None

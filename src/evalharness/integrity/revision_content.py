"""How two valid versions of a suite differ, and whether the base allows that.

It compares them as they are loaded, so the layout of their files does not matter. It
runs none of the code.
"""

import json
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from evalharness.findings import Finding, InputError, input_error
from evalharness.integrity.base import Policy, revision_policy
from evalharness.integrity.differences import (
    EXPECTATION_CHANGED,
    field_differences,
    rows_path_of,
    value_differences,
)
from evalharness.integrity.imports import named_paths
from evalharness.integrity.records import Record
from evalharness.integrity.remedies import forbidden_hint, original_contents
from evalharness.integrity.repo_records import LocatedRecord
from evalharness.integrity.snapshots import Blob, Commit, differing_paths
from evalharness.results import LOOSENS_IT
from evalharness.suites.datasets import beside
from evalharness.suites.loading import load_suite
from evalharness.suites.parsing import parse_document
from evalharness.suites.suite import DatasetSuite, RetrievalSuite, ScenarioSuite, Suite

_MAX_FINDINGS = 50
_GRADED_KEYS = ("expectedFiles", "expectedIds")


class CasePair(NamedTuple):
    """One case in both versions. An added one has no old id, a removed one no new."""

    old_id: str | None
    new_id: str | None
    differences: list[str]  # each with its old and its new value
    is_alike: bool = False  # whether it asks and expects the same, under whichever id


class FrozenVersion(NamedTuple):
    record: Record
    suite: Suite


def pair_cases(old: Suite, new: Suite) -> list[CasePair]:
    """The removed cases, and then the new version's, in its order."""
    before = {case.id: _plain(case) for case in old.cases}
    after = {case.id: _plain(case) for case in new.cases}
    alike = _alike(before, after)
    taken = set(alike.values())

    pairs = []
    for case_id, fields in after.items():
        if case_id in alike:
            old_id = alike[case_id]
            renamed = [] if old_id == case_id else [f"its id was `{old_id}`"]
            pairs.append(CasePair(old_id, case_id, renamed, is_alike=True))
        elif case_id in before and case_id not in taken:
            taken.add(case_id)
            was, now = before[case_id], fields
            for key in _GRADED_KEYS:
                if was.get(key) != now.get(key):
                    was = was | _as_written(old, case_id, key)
                    now = now | _as_written(new, case_id, key)
            pairs.append(CasePair(case_id, case_id, _edits(was, now)))
        else:
            pairs.append(CasePair(None, case_id, []))
    removed = [CasePair(each, None, []) for each in before if each not in taken]
    return removed + pairs


def rubric_edits(old: Suite, new: Suite) -> list[str]:
    """Of the rubrics that both versions name."""
    if not isinstance(old, ScenarioSuite) or not isinstance(new, ScenarioSuite):
        return []
    edits = []
    for name in sorted({*old.rubric_names()} & {*new.rubric_names()}):
        before, after = (_plain(suite.rubrics.get(name)) for suite in (old, new))
        for each in value_differences(before, after):
            edits.append(f"in the rubric `{name}`, {each.message}")
    return edits


def file_edits(old: FrozenVersion, new: FrozenVersion) -> dict[str, str]:
    """By path, what became of the files that the old cases depend on.

    These are its rubrics, its scorers, and what was frozen with `--with`.
    """
    before, after = old.record.files, new.record.files
    holding_cases = _files_of_cases(old) & _files_of_cases(new)
    closed = set(LocatedRecord("", old.record).closed_among(after))
    edits = {}
    for path in sorted(differing_paths(before, after) - holding_cases):
        if path not in after:
            edits[path] = "is no longer frozen"
        elif path in before:
            edits[path] = "was changed"
        elif path in closed:
            edits[path] = "was added"
    for path in old.record.extras:
        if path not in new.record.extras:
            edits[path] = "is no longer frozen"
    return {path: f"`{path}` {edit}" for path, edit in edits.items()}


def _files_of_cases(version: FrozenVersion) -> set[str]:
    record, suite = version
    files = {record.suite}
    if isinstance(suite, DatasetSuite) and suite.rows_file:
        files.add(beside(record.suite, suite.rows_file))
    return files


def _alike(before: dict[str, Any], after: dict[str, Any]) -> dict[str, str]:
    """For each new id, the old id of the same case. Cases may have been renumbered."""
    old_contents = {case_id: _content(fields) for case_id, fields in before.items()}
    new_contents = {case_id: _content(fields) for case_id, fields in after.items()}
    alike = {
        case_id: case_id
        for case_id, content in new_contents.items()
        if old_contents.get(case_id) == content
    }
    unmatched: dict[str, deque[str]] = defaultdict(deque)
    for case_id, content in old_contents.items():
        if case_id not in alike:
            unmatched[content].append(case_id)
    for case_id, content in new_contents.items():
        if case_id not in alike and unmatched.get(content):
            alike[case_id] = unmatched[content].popleft()
    return alike


def _content(fields: dict[str, Any]) -> str:
    return json.dumps({**fields, "id": None}, sort_keys=True)


def _plain(model: BaseModel | None) -> Any:
    """As JSON's values, under the keys that its file uses."""
    if model is None:
        return None
    fields = model.model_dump(by_alias=True, exclude_unset=True)
    # Pydantic's own JSON mode would make `null` of NaN and infinity.
    return json.loads(json.dumps(fields, default=str))


def _as_written(suite: Suite, case_id: str, key: str) -> dict[str, Any]:
    """That key of a query, if it has it. Loading gives each label of a list a grade."""
    if not isinstance(suite, RetrievalSuite):
        return {}
    written = reduce(getitem, suite.keys(case_id), suite.document.value)
    return {key: written[key]} if key in written else {}


def _edits(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    edits = []
    for edit in field_differences(old, new):
        is_safe = edit.rule != EXPECTATION_CHANGED or edit.tightens
        edits.append(edit.message if is_safe else edit.message + LOOSENS_IT)
    return edits or ["a number is written in another way"]  # such as 1 and 1.0


class RecordedFiles(NamedTuple):
    located: LocatedRecord
    contents: Mapping[str, bytes]  # by their path in the repository


def check_against_base(
    base: Commit, old: LocatedRecord, new: LocatedRecord, blobs: dict[str, Blob]
) -> list[Finding]:
    """`blobs` are the new version's files."""
    before = RecordedFiles(old, original_contents(base, old))
    after = RecordedFiles(new, base.reader.read(blobs))
    return check_revision(revision_policy(base, old), before, after)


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
    path = rows_path_of(parse_document(content, located.suite_path))
    if path and path not in located.files:
        raise _left_out(located, path.removeprefix(located.prefix))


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
    if _template(old.suite) != _template(new.suite):  # every row would repeat it
        yield forbidden("its `template` was changed", located.suite_path)
        return
    for old_id, new_id, differences, _ in pair_cases(old.suite, new.suite):
        if new_id is None:
            yield forbidden(f"case `{old_id}` was removed", located.suite_path, old_id)
        for difference in differences:
            what = f"case `{new_id}` was changed: {difference}"
            yield forbidden(what, located.suite_path, new_id)


def _template(suite: Suite) -> object:
    return suite.document.template.value if isinstance(suite, DatasetSuite) else None

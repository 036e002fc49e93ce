"""How two valid versions of a suite differ: in their cases, and in what else counts.

It compares them as they are loaded, so the layout of their files does not matter.
"""

import json
from collections import defaultdict, deque
from typing import Any, NamedTuple

from pydantic import BaseModel

from evalharness.integrity.differences import suite_differences, value_differences
from evalharness.integrity.records import Record
from evalharness.suites.datasets import beside
from evalharness.suites.loading import DatasetSuite, ScenarioSuite, Suite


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
            pairs.append(CasePair(case_id, case_id, _edits(before[case_id], fields)))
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
    closed = tuple(f"{path}/" for path in (*old.record.extras, *old.record.absent))
    edits = {}
    for path in sorted({*before, *after} - holding_cases):
        if path not in after:
            edits[path] = f"`{path}` is no longer frozen"
        elif path in before and before[path] != after[path]:
            edits[path] = f"`{path}` was changed"
        elif path not in before and f"{path}/".startswith(closed):
            edits[path] = f"`{path}` was added"
    for path in old.record.extras:
        if path not in new.record.extras:
            edits[path] = f"`{path}` is no longer frozen"
    return edits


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


def _edits(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    opening = f"case `{old['id']}`: "
    differences = suite_differences([old], [new])
    edits = [each.message.removeprefix(opening) for each in differences]
    return edits or ["a number is written in another way"]  # such as 1 and 1.0

"""What changed between two versions of a suite, case by case.

It compares them as they are written, valid or not.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from evalharness.findings import InputError
from evalharness.integrity.loosening import loosens_assertion, loosens_label
from evalharness.integrity.values import (
    ABSENT,
    ChangedValue,
    changed_values,
    same_value,
    show_value,
)
from evalharness.results import LOOSENS_IT
from evalharness.suites.datasets import ReadRows, beside, is_dataset, rows_file
from evalharness.suites.documents import Document, Keys, Position
from evalharness.suites.rows import listed_rows, parse_rows
from evalharness.suites.templates import Template

# The keys that say what a query expects.
_LABEL_KEYS = (
    "expectedPatterns",
    "expectedNotPatterns",
    "expectedTopFiles",
    "expectedNotTopFiles",
    "expectedFiles",
    "expectedIds",
    "ignoredIds",
    "match",
)


class SuiteDifference(NamedTuple):
    rule: str
    message: str
    keys: Keys = ()  # where the new version shows it, if it does
    case: str | None = None


class _WrittenCase(NamedTuple):
    keys: Keys  # where it stands in its file
    fields: dict[str, Any]


def suite_differences(old: Any, new: Any) -> list[SuiteDifference]:
    """For a data set with a rows file, pass what `with_rows` makes of each version."""
    if is_dataset(old) and is_dataset(new):
        return [*_template_differences(old, new), *_row_differences(old, new)]
    if is_dataset(old) or is_dataset(new):
        return value_differences(old, new)
    old_key = _cases_key(old)
    new_key = _cases_key(new)
    old_cases = _written_cases(old, old_key)
    new_cases = _written_cases(new, new_key)
    default_match = old.get("match") if old_key else None

    differences = []
    for (case_id, repeat), case in old_cases.items():
        if (case_id, repeat) not in new_cases:
            message = f"case `{case_id}` was removed{_title_suffix(case)}"
            differences.append(SuiteDifference("case-removed", message, (), case_id))

    for (case_id, repeat), case in new_cases.items():
        old_case = old_cases.get((case_id, repeat))
        if old_case is None:
            differences.append(_added_case(case_id, case, is_repeat=repeat > 0))
            continue
        for each in _case_differences(old_case.fields, case.fields, default_match):
            message = f"case `{case_id}`: {each.message}"
            keys = [*case.keys, *each.keys]
            differences.append(SuiteDifference(each.rule, message, keys, case_id))

    if old_key and new_key:
        old_header = {**old, old_key: None}
        new_header = {**new, new_key: None}
        differences += _header_differences(old_header, new_header)
    if not differences and list(old_cases) != list(new_cases):
        return [SuiteDifference("frozen-changed", "the cases are in another order")]
    return differences


def value_differences(old: Any, new: Any) -> list[SuiteDifference]:
    """For a file that holds no cases, such as a rubric."""
    return [_general_difference(change) for change in changed_values(old, new)]


def _template_differences(
    old: dict[str, Any], new: dict[str, Any]
) -> Iterator[SuiteDifference]:
    """Each is told once, and not for every row. With them, any other key at the top."""
    left_out: dict[str, Any] = {"rows": None}
    if isinstance(old["template"], dict) and isinstance(new["template"], dict):
        left_out["template"] = None
        for each in _case_differences(old["template"], new["template"], None):
            message = f"the template of every case: {each.message}"
            yield SuiteDifference(each.rule, message, ["template", *each.keys])
    yield from value_differences(old | left_out, new | left_out)


def _row_differences(
    old: dict[str, Any], new: dict[str, Any]
) -> Iterator[SuiteDifference]:
    versions = filled_rows(old, new)
    if versions is None:
        yield from value_differences({"rows": old["rows"]}, {"rows": new["rows"]})
        return
    for each in suite_differences(*versions):
        yield each._replace(keys=["rows", each.keys[0]]) if each.keys else each


def _cases_key(suite: Any) -> str | None:
    """The key of the list of cases. A bare list has none."""
    if isinstance(suite, dict):
        for key in ("queries", "scenarios"):
            if key in suite:
                return key
    return None


def _written_cases(suite: Any, key: str | None) -> dict[tuple[str, int], _WrittenCase]:
    """Each case, by its id and by how often that id came before it."""
    items = suite
    list_keys = []
    if key:
        items = suite[key]
        list_keys = [key]

    cases = {}
    repeats: Counter[str] = Counter()
    for index, item in enumerate(_as_list(items)):
        if isinstance(item, dict):
            case_id = str(item.get("id", f"#{index + 1}"))
            cases[case_id, repeats[case_id]] = _WrittenCase([*list_keys, index], item)
            repeats[case_id] += 1
    return cases


def _added_case(case_id: str, case: _WrittenCase, is_repeat: bool) -> SuiteDifference:
    added = "added again" if is_repeat else "added"
    message = f"case `{case_id}` was {added}{_title_suffix(case)}"
    return SuiteDifference("case-added", message, case.keys, case_id)


def _title_suffix(case: _WrittenCase) -> str:
    title = case.fields.get("query") or case.fields.get("name")
    if not title and isinstance(given := case.fields.get("input"), dict):
        title = given.get("args") or given.get("kwargs")  # a row's id may be a hash
    if not title:
        return ""
    return f" ({show_value(title)})"


def _header_differences(
    old: dict[str, Any], new: dict[str, Any]
) -> Iterator[SuiteDifference]:
    for change in changed_values(old, new):
        if change.keys == ["match"]:
            message = f"for every case, {change.describe()}"
            yield _expectation_changed(message, change.keys, looser=change.old == "all")
        else:
            yield _general_difference(change)


def _case_differences(
    old: dict[str, Any], new: dict[str, Any], default_match: Any
) -> Iterator[SuiteDifference]:
    """Their keys start at the case."""
    for key in old | new:
        before = old.get(key, ABSENT)
        after = new.get(key, ABSENT)
        if same_value(before, after):
            continue
        if key == "assertions":
            yield from _assertion_differences(_as_list(before), _as_list(after))
        elif key in _LABEL_KEYS:
            defaults = {"match": default_match}
            looser = loosens_label(key, defaults | old, defaults | new)
            message = ChangedValue([key], before, after).describe()
            yield _expectation_changed(message, [key], looser=looser)
        else:
            for change in changed_values(before, after, [key]):
                yield _general_difference(change)


def _assertion_differences(old: list[Any], new: list[Any]) -> Iterator[SuiteDifference]:
    removed, added = _unmatched_assertions(old, new)
    if not removed and not added:
        message = "its assertions are in another order"
        yield SuiteDifference("frozen-changed", message, ["assertions"])

    for index, assertion in added.items():
        keys: Keys = ["assertions", index]
        if removed:
            # It is taken for an edit of the removed one that is most like it.
            scores = [_similarity(each, assertion) for each in removed]
            before = removed.pop(scores.index(max(scores)))
            yield from _edited_assertion(before, assertion, keys)
        else:
            message = f"the assertion {show_value(assertion)} was added"
            yield _expectation_changed(message, keys, looser=False)

    for assertion in removed:
        message = f"the assertion {show_value(assertion)} was removed"
        yield _expectation_changed(message, ["assertions"], looser=True)


def _unmatched_assertions(
    old: list[Any], new: list[Any]
) -> tuple[list[Any], dict[int, Any]]:
    """Those that only the old list has, and by index those that only the new has."""
    removed = list(old)
    added = {}
    for new_index, assertion in enumerate(new):
        for old_index, candidate in enumerate(removed):
            if same_value(assertion, candidate):
                del removed[old_index]
                break
        else:
            added[new_index] = assertion
    return removed, added


def _similarity(old: Any, new: Any) -> int:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return 0
    return sum(old.get(key) == new.get(key) for key in ("type", "path"))


def _edited_assertion(old: Any, new: Any, at: Keys) -> Iterator[SuiteDifference]:
    are_objects = isinstance(old, dict) and isinstance(new, dict)
    if not are_objects or old.get("type") != new.get("type"):
        message = f"the assertion {show_value(old)} became {show_value(new)}"
        looser = are_objects and loosens_assertion("type", old, new)
        yield _expectation_changed(message, at, looser=looser)
        return

    for change in changed_values(old, new):
        message = f"in its `{old.get('type')}` assertion, {change.describe()}"
        keys = [*at, *change.keys]
        key = str(change.keys[0])
        if key == "description" or key.startswith("x-"):
            yield SuiteDifference("frozen-changed", message, keys)
        else:
            looser = loosens_assertion(key, old, new)
            yield _expectation_changed(message, keys, looser=looser)


def _general_difference(change: ChangedValue) -> SuiteDifference:
    return SuiteDifference("frozen-changed", change.describe(), change.keys)


def _expectation_changed(message: str, keys: Keys, *, looser: bool) -> SuiteDifference:
    if looser:
        message += LOOSENS_IT
    return SuiteDifference("expectation-changed", message, keys)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def with_rows(document: Document, read: ReadRows) -> Document:
    """Any suite's document. A data set's is as if its rows were written in it.

    The place of a row is in the rows file. Raises InputError.
    """
    file = rows_file(document) if is_dataset(document.value) else None
    if file is None:
        return document
    wanted = Template(document).columns
    rows = parse_rows(read(file), beside(document.path, file), wanted)

    def locate(keys: Keys) -> Position:
        if len(keys) > 1 and keys[0] == "rows":
            return rows.document.locate(keys[1:])
        return document.locate(keys)

    value = {**document.value, "rows": rows.items}
    return replace(document, value=value, locate=locate)


def filled_rows(old: Any, new: Any) -> tuple[list[Any], list[Any]] | None:
    """Each version's scenarios, or None where rows are absent or cannot be filled in.

    One template fills in both if it can, so that they differ only as their rows do.
    """
    for template in (old["template"], new["template"]):
        try:
            return _fill(old["template"], old["rows"]), _fill(template, new["rows"])
        except InputError:
            continue
    return None


def _fill(template: Any, rows: Any) -> list[Any]:
    document = Document("", {"template": template}, lambda _keys: (1, 1))
    return Template(document).fill(listed_rows(document, rows))

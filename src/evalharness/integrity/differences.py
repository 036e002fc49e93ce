"""What changed between two versions of a suite, case by case.

It compares them as they are written, valid or not.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from evalharness.findings import InputError, shorten
from evalharness.suites.datasets import beside, is_dataset, rows_file
from evalharness.suites.documents import Document, Keys, Position, format_keys
from evalharness.suites.rows import listed_rows, parse_rows
from evalharness.suites.templates import Template

CHANGED = "frozen-changed"
EXPECTATION_CHANGED = "expectation-changed"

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
# The value of a key that is not there, since None is JSON's null.
_ABSENT: Any = object()

_MAX_SHOWN = 120
_MAX_SHARED_START = 80
_CONTEXT = 20  # characters before the first that differs

_Fields = dict[str, Any]


class SuiteEdit(NamedTuple):
    rule: str
    message: str
    keys: Keys = ()  # where the new version shows it, if it does
    case: str | None = None
    tightens: bool = False  # then no answer passes that did not before

    def within(self, place: str, keys: Keys) -> "SuiteEdit":
        return self._replace(message=place + self.message, keys=[*keys, *self.keys])


class _WrittenCase(NamedTuple):
    keys: Keys  # where it stands in its file
    fields: _Fields


def suite_differences(old: Any, new: Any) -> list[SuiteEdit]:
    """For a data set with a rows file, pass what `with_rows` makes of each version."""
    if is_dataset(old) and is_dataset(new):
        return [*_template_differences(old, new), *_row_differences(old, new)]
    if is_dataset(old) or is_dataset(new):
        return list(value_differences(old, new))
    old_header, old_cases = _header_and_cases(old)
    new_header, new_cases = _header_and_cases(new)

    differences = []
    for (case_id, repeat), case in old_cases.items():
        if (case_id, repeat) not in new_cases:
            message = f"case `{case_id}` was removed{_title_suffix(case.fields)}"
            differences.append(SuiteEdit("case-removed", message, (), case_id))

    for (case_id, repeat), case in new_cases.items():
        if before := old_cases.get((case_id, repeat)):
            for each in field_differences(before.fields, case.fields):
                each = each.within(f"case `{case_id}`: ", case.keys)
                differences.append(each._replace(case=case_id))
        else:
            added = "added again" if repeat else "added"
            message = f"case `{case_id}` was {added}{_title_suffix(case.fields)}"
            differences.append(SuiteEdit("case-added", message, case.keys, case_id))

    differences += field_differences(old_header, new_header)
    if not differences and list(old_cases) != list(new_cases):
        return [SuiteEdit(CHANGED, "the cases are in another order")]
    return differences


def _header_and_cases(
    suite: Any,
) -> tuple[_Fields, dict[tuple[str, int], _WrittenCase]]:
    """Each case is keyed by its id, and by how often that id came before it."""
    header = dict(suite) if isinstance(suite, dict) else {}
    items = suite
    list_keys = []
    for key in ("queries", "scenarios"):
        if key in header:
            items = header.pop(key)
            list_keys = [key]

    cases = {}
    repeats: Counter[str] = Counter()
    for index, item in enumerate(_as_list(items)):
        if isinstance(item, dict):
            case_id = str(item.get("id", f"#{index + 1}"))
            cases[case_id, repeats[case_id]] = _WrittenCase([*list_keys, index], item)
            repeats[case_id] += 1
    return header, cases


def _title_suffix(case: _Fields) -> str:
    title = case.get("query") or case.get("name")
    if not title and isinstance(given := case.get("input"), dict):
        title = given.get("args") or given.get("kwargs")  # a row's id may be a hash
    return f" ({_show(title)})" if title else ""


def field_differences(old: _Fields, new: _Fields) -> Iterator[SuiteEdit]:
    """For a case, a template, or the top of a suite."""
    for key in old | new:
        before = old.get(key, _ABSENT)
        after = new.get(key, _ABSENT)
        if same_value(before, after):
            continue
        if key == "assertions":
            yield from _assertion_differences(_as_list(before), _as_list(after))
        elif key in _LABEL_KEYS:
            message = _describe([key], before, after)
            tightens = _tightens(key, old, new)
            yield SuiteEdit(EXPECTATION_CHANGED, message, [key], tightens=tightens)
        else:
            yield from value_differences(before, after, [key])


def _assertion_differences(old: list[Any], new: list[Any]) -> Iterator[SuiteEdit]:
    removed = list(old)
    added = []  # by index
    for index, assertion in enumerate(new):
        matches = [same_value(assertion, each) for each in removed]
        if any(matches):
            del removed[matches.index(True)]
        else:
            added.append(index)
    if not removed and not added:
        yield SuiteEdit(CHANGED, "its assertions are in another order", ["assertions"])

    # As far as they go, the added ones are taken for edits of the removed.
    for before, index in zip_longest(removed, added, fillvalue=_ABSENT):
        if index is _ABSENT:
            message = f"the assertion {_show(before)} was removed"
            yield SuiteEdit(EXPECTATION_CHANGED, message, ["assertions"])
        else:
            for each in _assertion_edits(before, new[index]):
                yield each.within("", ["assertions", index])


def _assertion_edits(old: Any, new: Any) -> Iterator[SuiteEdit]:
    are_objects = isinstance(old, dict) and isinstance(new, dict)
    if old is _ABSENT:
        message = f"the assertion {_show(new)} was added"
        yield SuiteEdit(EXPECTATION_CHANGED, message, tightens=True)
    elif not are_objects or old.get("type") != new.get("type"):
        message = f"the assertion {_show(old)} became {_show(new)}"
        yield SuiteEdit(EXPECTATION_CHANGED, message)
    else:
        for each in value_differences(old, new):
            key = str(each.keys[0])
            if key != "description" and not key.startswith("x-"):
                tightens = _tightens(key, old, new) and not new.get("not")
                each = each._replace(rule=EXPECTATION_CHANGED, tightens=tightens)
            yield each.within(f"in its `{old.get('type')}` assertion, ", [])


def _tightens(key: str, old: _Fields, new: _Fields) -> bool:
    """Whether the edit of this key, of an assertion or a query, is sure to."""
    match key, old.get(key), new.get(key):
        case ("min" | "max" | "expectedNotPatterns", None, _) | ("match", _, "all"):
            return True
        case "tolerance" | "ignoreCase" | "partial", _, None | False:
            return True
        case "min" | "passingThreshold", int() | float() as was, int() | float() as now:
            return now > was
        case "max" | "tolerance", int() | float() as was, int() | float() as now:
            return now < was
        case "anyOf" | "expectedPatterns" | "expectedNotPatterns", [*_], [_, *_]:
            all_apply = key == "expectedNotPatterns" or new.get("match") == "all"
            fewer, more = (old[key], new[key]) if all_apply else (new[key], old[key])
            return all(any(same_value(one, each) for each in more) for one in fewer)
    return False


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _template_differences(old: _Fields, new: _Fields) -> Iterator[SuiteEdit]:
    """Each is told once, and not for every row. With them, any other key at the top."""
    left_out: _Fields = {"rows": None}
    if isinstance(old["template"], dict) and isinstance(new["template"], dict):
        left_out["template"] = None
        for each in field_differences(old["template"], new["template"]):
            yield each.within("the template of every case: ", ["template"])
    yield from value_differences(old | left_out, new | left_out)


def _row_differences(old: _Fields, new: _Fields) -> Iterator[SuiteEdit]:
    """One template fills in both if it can, so they differ only as their rows do."""
    for template in (old["template"], new["template"]):
        try:
            before = _scenarios(old["template"], old["rows"])
            after = _scenarios(template, new["rows"])
        except InputError:
            continue
        for each in suite_differences(before, after):
            yield each._replace(keys=["rows", each.keys[0]]) if each.keys else each
        return
    yield from value_differences(old["rows"], new["rows"], ["rows"])


def _scenarios(template: Any, rows: Any) -> list[Any]:
    document = Document("", {"template": template}, lambda _keys: (1, 1))
    return Template(document).fill(listed_rows(document, rows))


def rows_path_of(suite: Document) -> str | None:
    """Relative to what the document's path is. Raises InputError."""
    file = rows_file(suite) if is_dataset(suite.value) else None
    return beside(suite.path, file) if file else None


def with_rows(dataset: Document, path: str, content: bytes) -> Document:
    """As if the rows in that file were written in it. Raises InputError."""
    rows = parse_rows(content, path, Template(dataset).columns)

    def locate(keys: Keys) -> Position:
        if len(keys) > 1 and keys[0] == "rows":
            return rows.document.locate(keys[1:])
        return dataset.locate(keys)

    return replace(dataset, value={**dataset.value, "rows": rows.items}, locate=locate)


def same_value(old: Any, new: Any) -> bool:
    """Equal as JSON values, where `true` is not `1`, and NaN is NaN."""
    return not any(_changed_parts(old, new, ()))


def value_differences(old: Any, new: Any, keys: Keys = ()) -> Iterator[SuiteEdit]:
    """For what holds no cases, such as a rubric."""
    for place, before, after in _changed_parts(old, new, keys):
        yield SuiteEdit(CHANGED, _describe(place, before, after), place)


def _changed_parts(old: Any, new: Any, keys: Keys) -> Iterator[tuple[Keys, Any, Any]]:
    """The smallest parts that differ, so that one deep in a long value is shown."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            before = old.get(key, _ABSENT)
            after = new.get(key, _ABSENT)
            yield from _changed_parts(before, after, [*keys, key])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, before in enumerate(old):
            yield from _changed_parts(before, new[index], [*keys, index])
    else:
        both_nan = old != old and new != new
        is_equal = old == new and isinstance(old, bool) == isinstance(new, bool)
        if not is_equal and not both_nan:
            yield keys, old, new


def _describe(keys: Keys, old: Any, new: Any) -> str:
    name = f"`{format_keys(keys)}`" if keys else "the content"
    if old is _ABSENT:
        return f"{name} was added, as {_show(new)}"
    if new is _ABSENT:
        return f"{name} was removed (it was {_show(old)})"
    # Long texts are cut so that the place where they part is still shown.
    pairs = enumerate(zip(_as_json(old), _as_json(new), strict=False))
    shared = next((index for index, (one, other) in pairs if one != other), 0)
    start = shared - _CONTEXT if shared > _MAX_SHARED_START else 0
    return f"{name} changed from {_show(old, start)} to {_show(new, start)}"


def _show(value: Any, start: int = 0) -> str:
    cut = "…" if start else ""
    return shorten(cut + _as_json(value)[start:], _MAX_SHOWN)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)

"""What changed between two versions of a suite, case by case. It compares them as written, valid or not."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalharness.findings import shorten
from evalharness.integrity.loosening import loosened_assertion, loosened_label
from evalharness.suites.documents import Keys

_LABELS = (
    "expectedPatterns",
    "expectedNotPatterns",
    "expectedTopFiles",
    "expectedNotTopFiles",
    "expectedFiles",
    "match",
)
_NOTHING: Any = object()


class Difference(NamedTuple):
    rule: str
    message: str
    keys: Keys | None = None  # where the new version shows it
    case: str | None = None


def same(old: Any, new: Any) -> bool:
    """Equal as JSON values, where `true` is not `1`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(
            same(value, new[key]) for key, value in old.items()
        )
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same, old, new))
    return isinstance(old, bool) == isinstance(new, bool) and (
        old == new or (old != old and new != new)
    )


def suite_differences(old: Any, new: Any) -> list[Difference]:
    (old_at, old_cases), (at, cases) = _cases(old), _cases(new)
    match = old.get("match") if old_at else None
    found = [
        Difference(
            "case-removed", f"case `{name}` was removed{_title(case)}", None, name
        )
        for (name, repeat), (_, case) in old_cases.items()
        if (name, repeat) not in cases
    ]
    for (name, repeat), (index, case) in cases.items():
        if (name, repeat) not in old_cases:
            message = (
                f"case `{name}` was added{' again' if repeat else ''}{_title(case)}"
            )
            found.append(Difference("case-added", message, [*at, index], name))
            continue
        for rule, message, keys, _ in _case_differences(
            old_cases[name, repeat][1], case, match
        ):
            found.append(
                Difference(
                    rule, f"case `{name}`: {message}", [*at, index, *(keys or ())], name
                )
            )
    if at and old_at:
        found += _header_differences({**old, old_at[0]: None}, {**new, at[0]: None})
    if not found and list(old_cases) != list(cases):
        return [Difference("frozen-changed", "the cases are in another order")]
    return found


def value_differences(old: Any, new: Any) -> list[Difference]:
    """For a file that holds no cases, such as a rubric."""
    return [
        Difference("frozen-changed", _moved(*leaf), leaf[0])
        for leaf in _leaves(old, new, [])
    ]


def _cases(
    suite: Any,
) -> tuple[list[str], dict[tuple[str, int], tuple[int, dict[str, Any]]]]:
    """Where the list is, and each case with its index, by its id and how often that id came before."""
    at = [
        key
        for key in ("queries", "scenarios")
        if isinstance(suite, dict) and key in suite
    ][:1]
    items = suite[at[0]] if at else suite
    found, seen = {}, dict[str, int]()
    for index, case in enumerate(items if isinstance(items, list) else ()):
        if isinstance(case, dict):
            name = str(case.get("id", f"#{index + 1}"))
            seen[name] = seen.get(name, -1) + 1
            found[name, seen[name]] = index, case
    return at, found


def _title(case: dict[str, Any]) -> str:
    title = case.get("query") or case.get("name")
    return f" ({_show(title)})" if title else ""


def _header_differences(
    old: dict[str, Any], new: dict[str, Any]
) -> Iterator[Difference]:
    for keys, before, after in _leaves(old, new, []):
        if keys == ["match"]:
            yield _expectation(
                f"for every case, {_moved(keys, before, after)}", keys, before == "all"
            )
        else:
            yield Difference("frozen-changed", _moved(keys, before, after), keys)


def _case_differences(
    old: dict[str, Any], new: dict[str, Any], match: Any
) -> Iterator[Difference]:
    for key in {**old, **new}:
        before, after = old.get(key, _NOTHING), new.get(key, _NOTHING)
        if same(before, after):
            continue
        if key == "assertions":
            yield from _assertion_differences(_as_list(before), _as_list(after))
        elif key in _LABELS:
            looser = loosened_label(
                key, {"match": match, **old}, {"match": match, **new}
            )
            yield _expectation(_moved([key], before, after), [key], looser)
        else:
            for leaf in _leaves(before, after, [key]):
                yield Difference("frozen-changed", _moved(*leaf), leaf[0])


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _assertion_differences(old: list[Any], new: list[Any]) -> Iterator[Difference]:
    gone, come = list(enumerate(old)), []
    for index, assertion in enumerate(new):
        twin = next(
            (at for at, (_, other) in enumerate(gone) if same(assertion, other)), None
        )
        if twin is None:
            come.append((index, assertion))
        else:
            del gone[twin]
    if not gone and not come:
        yield Difference(
            "frozen-changed", "its assertions are in another order", ["assertions"]
        )
    for index, after in come:
        keys: list[str | int] = ["assertions", index]
        if gone:
            nearest = max(
                range(len(gone)), key=lambda at: _likeness(gone[at][1], after)
            )
            yield from _edited_assertion(gone.pop(nearest)[1], after, keys)
        else:
            yield _expectation(f"the assertion {_show(after)} was added", keys, False)
    for _, before in gone:
        yield _expectation(
            f"the assertion {_show(before)} was removed", ["assertions"], True
        )


def _likeness(old: Any, new: Any) -> int:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return 0
    return sum(old.get(key) == new.get(key) for key in ("type", "path"))


def _edited_assertion(
    old: Any, new: Any, keys: list[str | int]
) -> Iterator[Difference]:
    comparable = isinstance(old, dict) and isinstance(new, dict)
    if not comparable or old.get("type") != new.get("type"):
        looser = comparable and loosened_assertion("type", old, new)
        yield _expectation(
            f"the assertion {_show(old)} became {_show(new)}", keys, looser
        )
        return
    for inner, before, after in _leaves(old, new, []):
        message = (
            f"in its `{old.get('type')}` assertion, {_moved(inner, before, after)}"
        )
        if inner[0] == "description" or str(inner[0]).startswith("x-"):
            yield Difference("frozen-changed", message, [*keys, *inner])
        else:
            yield _expectation(
                message, [*keys, *inner], loosened_assertion(str(inner[0]), old, new)
            )


def _expectation(message: str, keys: Keys, looser: bool) -> Difference:
    return Difference(
        "expectation-changed", message + (", which loosens it" if looser else ""), keys
    )


def _leaves(
    old: Any, new: Any, keys: list[str | int]
) -> Iterator[tuple[list[str | int], Any, Any]]:
    """The smallest parts that differ, so that a change deep in a long value is not cut off."""
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _leaves(
                old.get(key, _NOTHING), new.get(key, _NOTHING), [*keys, key]
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _leaves(*pair, [*keys, index])
    else:
        yield keys, old, new


def _moved(keys: Keys, old: Any, new: Any) -> str:
    path = "".join(
        f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys
    ).removeprefix(".")
    name = f"`{path}`" if path else "the content"
    if old is _NOTHING:
        return f"{name} was added, as {_show(new)}"
    if new is _NOTHING:
        return f"{name} was removed (it was {_show(old)})"
    before, after = _from_first_difference(_json(old), _json(new))
    return f"{name} changed from {before} to {after}"


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    shared = next(
        (
            at
            for at, pair in enumerate(zip(old, new, strict=False))
            if pair[0] != pair[1]
        ),
        0,
    )
    if shared > 80:
        old, new = f"…{old[shared - 20 :]}", f"…{new[shared - 20 :]}"
    return shorten(old, 120), shorten(new, 120)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _show(value: Any) -> str:
    return shorten(_json(value), 120)

"""Comparing two parsed values, and saying in words how they differ."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalharness.findings import shorten
from evalharness.suites.documents import Keys, format_keys

# The value of a key that is not there, since None is JSON's null.
ABSENT: Any = object()

_MAX_SHOWN = 120
_MAX_SHARED_START = 80
_CONTEXT = 20  # characters before the first that differs


class ChangedValue(NamedTuple):
    keys: Keys
    old: Any
    new: Any

    def describe(self) -> str:
        path = format_keys(self.keys)
        name = f"`{path}`" if path else "the content"
        if self.old is ABSENT:
            return f"{name} was added, as {show_value(self.new)}"
        if self.new is ABSENT:
            return f"{name} was removed (it was {show_value(self.old)})"
        old, new = _excerpts(_as_json(self.old), _as_json(self.new))
        return f"{name} changed from {old} to {new}"


def same_value(old: Any, new: Any) -> bool:
    """Equal as JSON values, where `true` is not `1`, and NaN is NaN."""
    if isinstance(old, dict) and isinstance(new, dict):
        if old.keys() != new.keys():
            return False
        return all(same_value(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same_value, old, new))
    if isinstance(old, bool) != isinstance(new, bool):
        return False
    both_nan = old != old and new != new
    return bool(old == new or both_nan)


def changed_values(old: Any, new: Any, keys: Keys = ()) -> Iterator[ChangedValue]:
    """The smallest parts that differ, so that one deep in a long value is shown."""
    if same_value(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            before = old.get(key, ABSENT)
            after = new.get(key, ABSENT)
            yield from changed_values(before, after, [*keys, key])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, before in enumerate(old):
            yield from changed_values(before, new[index], [*keys, index])
    else:
        yield ChangedValue(keys, old, new)


def show_value(value: Any) -> str:
    return shorten(_as_json(value), _MAX_SHOWN)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _excerpts(old: str, new: str) -> tuple[str, str]:
    """Both texts, cut so that the place where they part is still shown."""
    first = _first_differing_index(old, new)
    if first > _MAX_SHARED_START:
        start = first - _CONTEXT
        old = "…" + old[start:]
        new = "…" + new[start:]
    return shorten(old, _MAX_SHOWN), shorten(new, _MAX_SHOWN)


def _first_differing_index(old: str, new: str) -> int:
    """0 where one text is the start of the other."""
    for index, (before, after) in enumerate(zip(old, new, strict=False)):
        if before != after:
            return index
    return 0

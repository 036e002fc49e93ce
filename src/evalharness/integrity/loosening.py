"""Whether an edit makes an expectation easier to meet.

This only adds to a message, since any edit is an error. So in doubt, and for a type
of assertion that is not named here, the answer is no.
"""

import math
from typing import Any

from evalharness.formats.line_ranges import Span, read_span
from evalharness.integrity.values import same_value

_DEFAULT_THRESHOLD = 0.7
# How much of a value each type pins down. A change to a lower one loosens it.
_STRICTNESS = {
    "equals": 4,
    "contains": 3,
    "matches": 3,
    "json-schema": 3,
    "custom": 3,
    "llm-rubric": 2,
    "typeof": 2,
    "truthy": 1,
    "falsy": 1,
}
_KNOWN_TYPES = {*_STRICTNESS, "throws", "score"}
# Few values pass these, so most pass their inverse.
_NARROW_TYPES = ("equals", "contains", "matches", "json-schema")
_CATCH_ALL_ERRORS = (None, "Exception", "BaseException", "Error")
_CATCH_ALL_PATTERNS = ("", ".", ".*", ".+")


def loosens_label(key: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """For a key in which two queries differ. Each holds the `match` that applies."""
    needed_all: bool = old["match"] == "all"
    if key == "match":
        return needed_all and new["match"] != "all"

    if key in ("expectedIds", "ignoredIds"):
        return _right_labels(old.get(key)) < _right_labels(new.get(key))
    if key == "expectedFiles":
        old_spans = list(map(read_span, _right_labels(old.get(key))))
        new_spans = list(map(read_span, _right_labels(new.get(key))))
        return _contain(new_spans, old_spans) and not _contain(old_spans, new_spans)

    before = _lowercase_set(old.get(key))
    after = _lowercase_set(new.get(key))
    if key in ("expectedNotPatterns", "expectedNotTopFiles"):
        return _matches_more(before, after)
    if needed_all:
        return after < before
    return _matches_more(after, before)


def loosens_assertion(key: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """For a key in which two assertions differ."""
    # The same key may mean the opposite in another type.
    kind = str(old.get("type")).strip().lower()
    if kind not in _KNOWN_TYPES:
        return False

    was_negated = old.get("not") is True
    is_negated = new.get("not") is True
    if was_negated != is_negated:
        return is_negated and key in ("not", "type") and kind in _NARROW_TYPES
    if is_negated:  # the less that it matches, the less it forbids
        return _matches_more_values(key, new, old)
    return _matches_more_values(key, old, new)


def _matches_more_values(key: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """It takes no notice of `not`."""
    before = old.get(key)
    after = new.get(key)
    match key:
        case "ignoreCase" | "partial" | "trim":
            return after is True and not before
        case "expected" | "value" if "anyOf" in old or "anyOf" in new:
            return False  # it is said once, of `anyOf`
        case "anyOf":
            return _alternatives(old) < _alternatives(new)
        case "expected" if old.get("partial") and new.get("partial"):
            return _has_fewer_keys(before, after)
        case "value" if isinstance(before, dict) and new.get("partial"):
            return bool(old.get("partial")) and _has_fewer_keys(before, after)
        case "min":
            return _number(after, -math.inf) < _number(before, -math.inf)
        case "max":
            return _number(after, math.inf) > _number(before, math.inf)
        case "type":
            return _is_less_strict(str(after), str(before))
        case "tolerance":
            return _number(after, 0) > _number(before, 0)
        case "passingThreshold":
            old_threshold = _number(before, _DEFAULT_THRESHOLD)
            return _number(after, _DEFAULT_THRESHOLD) < old_threshold
        case "criteria":
            return _lowercase_set(after) < _lowercase_set(before)
        case "errorType":
            return before is not None and after in _CATCH_ALL_ERRORS
        case "messageContains" | "value":
            return _is_substring(after or "", before)
        case "pattern":
            without_anchors = str(before).strip("^$")
            return after in _CATCH_ALL_PATTERNS or after == without_anchors
        case "check":
            with_alternative = (f"{before} or ", f"{before} || ")
            return after in ("True", "true") or str(after).startswith(with_alternative)
        case "schema":
            return after is True or _has_fewer_rules(before, after)
    return False


def _alternatives(assertion: dict[str, Any]) -> set[str]:
    values = assertion.get("anyOf")
    if not isinstance(values, list):
        values = [assertion.get("expected", assertion.get("value"))]
    return set(map(repr, values))


def _has_fewer_keys(old: Any, new: Any) -> bool:
    """Whether `new` is `old`, less some keys at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in old and _has_fewer_keys(old[key], new[key]) for key in new)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_has_fewer_keys, old, new))
    return same_value(old, new)


def _right_labels(labels: Any) -> set[str]:
    if isinstance(labels, dict):
        return {str(label) for label, grade in labels.items() if grade != 0}
    return set(map(str, labels)) if isinstance(labels, list) else set()


def _contain(spans: list[Span], others: list[Span]) -> bool:
    """Whether each of `others` lies within one of `spans`."""
    # A query may have thousands of labels, and most stay as they are.
    changed = set(others).difference(spans)
    return all(any(span.contains(other) for span in spans) for other in changed)


def _is_less_strict(new_type: str, old_type: str) -> bool:
    if new_type not in _STRICTNESS or old_type not in _STRICTNESS:
        return False
    return _STRICTNESS[new_type] < _STRICTNESS[old_type]


def _is_substring(part: Any, whole: Any) -> bool:
    return isinstance(part, str) and isinstance(whole, str) and part in whole


def _matches_more(patterns: set[str], others: set[str]) -> bool:
    """Whether `patterns` match every path that `others` do, and some more."""
    return _covers(patterns, others) and not _covers(others, patterns)


def _covers(patterns: set[str], others: set[str]) -> bool:
    # A pattern is a substring of a path, so it covers any pattern that contains it.
    covered = {other for other in others if any(each in other for each in patterns)}
    return covered == others


def _has_fewer_rules(old: Any, new: Any) -> bool:
    """For two JSON Schemas."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return False
    for keyword, rule in new.items():
        # Under `not` and `if`, fewer rules may let fewer values through.
        if keyword not in old or keyword in ("not", "if"):
            return False
        if not _is_same_or_looser_rule(keyword, old[keyword], rule):
            return False
    return True


def _is_same_or_looser_rule(keyword: str, old: Any, new: Any) -> bool:
    if new == old or _has_fewer_rules(old, new):
        return True
    return keyword == "required" and _lowercase_set(new) < _lowercase_set(old)


def _lowercase_set(value: Any) -> set[str]:
    if not isinstance(value, list | dict):
        return set()
    return {str(item).lower() for item in value}


def _number(value: Any, default: float) -> float:
    return value if isinstance(value, int | float) else default

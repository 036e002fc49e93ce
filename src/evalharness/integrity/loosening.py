"""Whether an edit makes an expectation easier to meet. In doubt it does not: it is an error anyway."""

from typing import Any

_DEFAULT_THRESHOLD = 0.7
# How much each type pins down. A step down this ladder loosens an assertion.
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


def loosened_label(key: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """For a key in which two queries differ. Each holds the `match` that applies to it."""
    if key == "match":
        return bool(old["match"] == "all" != new["match"])
    before, after = _words(old.get(key)), _words(new.get(key))
    if "Not" in key:
        return _finds_more(before, after)
    if key == "expectedFiles":
        return before < after
    return after < before if old["match"] == "all" else _finds_more(after, before)


def loosened_assertion(key: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """For the key in which two assertions differ."""
    before, after = old.get(key), new.get(key)
    match key:
        case "type":
            return _STRICTNESS.get(str(after), 9) < _STRICTNESS.get(str(before), 0)
        case "tolerance":
            return _number(after, 0) > _number(before, 0)
        case "passingThreshold":
            return _number(after, _DEFAULT_THRESHOLD) < _number(
                before, _DEFAULT_THRESHOLD
            )
        case "criteria":
            return _words(after) < _words(before)
        case "errorType":
            return before is not None and after in (
                None,
                "Exception",
                "BaseException",
                "Error",
            )
        case "messageContains" | "value":
            return (
                isinstance(before, str)
                and isinstance(after or "", str)
                and (after or "") in before
            )
        case "pattern":
            return after in ("", ".", ".*", ".+") or after == str(before).strip("^$")
        case "check":
            return after in ("True", "true") or str(after).startswith(
                (f"{before} or ", f"{before} || ")
            )
        case "schema":
            return after is True or _has_fewer_rules(before, after)
    return False


def _finds_more(patterns: set[str], others: set[str]) -> bool:
    """Whether `patterns` match every path that `others` match, and some that they do not."""

    def covers(wide: set[str], narrow: set[str]) -> bool:
        return all(any(pattern in other for pattern in wide) for other in narrow)

    return covers(patterns, others) and not covers(others, patterns)


def _has_fewer_rules(old: Any, new: Any) -> bool:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    return all(
        key in old
        and key not in ("not", "if")
        and (
            rule == old[key]
            or _has_fewer_rules(old[key], rule)
            or (key == "required" and _words(rule) < _words(old[key]))
        )
        for key, rule in new.items()
    )


def _words(value: Any) -> set[str]:
    return (
        {str(item).lower() for item in value}
        if isinstance(value, list | dict)
        else set()
    )


def _number(value: Any, default: float) -> float:
    return value if isinstance(value, int | float) else default

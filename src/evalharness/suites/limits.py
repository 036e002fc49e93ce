"""Refuses what would take too long or too much memory to validate, before pydantic sees it."""

import marshal
import re
from collections.abc import Collection
from typing import Any

from evalharness.findings import Finding, InputError
from evalharness.suites.documents import Document, Keys

MAX_CHECKED_VALUES = 100_000
MAX_SCHEMA_VALUES = 2_000
MAX_REGEX_STEPS = 100_000

# The user's own data, which is passed on and never checked.
_FREE = frozenset(
    ("args", "kwargs", "init", "expected", "value", "returnValue", "output")
)
_REGEX_TOKEN = re.compile(
    r"(?P<open>\()|(?P<close>\))|(?P<plus>\+)|\{(?P<least>[\d\s]{1,40}+)(?:,[\d\s]*+)?\}"
    r"|(?P<atom>\\.|\[\^?+\]?+(?:[^\]\\]|\\.){0,500}+\]|[^\s*?])",
    re.S,
)


def check_size(value: Any, document: Document, at: Keys = ()) -> None:
    """Each wrong value costs pydantic an error record, and it cannot be told to stop."""
    # Serializing is the quickest way to see that a value is small, as nearly all are.
    if len(marshal.dumps(value, 2)) > MAX_CHECKED_VALUES and _holds_more(
        value, MAX_CHECKED_VALUES, _FREE
    ):
        message = f"{'the case' if at else 'the file'} holds more than {MAX_CHECKED_VALUES:,} values"
        raise InputError(_too_large(document, at, message, "Split it into several."))


def check_assertions(case: Any, document: Document, at: Keys) -> None:
    assertions = case.get("assertions") if isinstance(case, dict) else None
    for index, assertion in enumerate(
        assertions if isinstance(assertions, list) else ()
    ):
        if not isinstance(assertion, dict):
            continue
        if "schema" in assertion and _holds_more(
            assertion["schema"], MAX_SCHEMA_VALUES, ()
        ):
            message = f"the schema holds more than {MAX_SCHEMA_VALUES:,} values"
            keys = [*at, "assertions", index, "schema"]
            raise InputError(
                _too_large(
                    document, keys, message, "Check each part on its own, with `path`."
                )
            )
        if isinstance(pattern := assertion.get("pattern"), str) and _unrolls_too_far(
            pattern
        ):
            message = (
                f"the pattern's repeats multiply to more than {MAX_REGEX_STEPS:,} steps"
            )
            keys = [*at, "assertions", index, "pattern"]
            raise InputError(
                _too_large(
                    document, keys, message, "Use smaller counts, or `*` for a repeat."
                )
            )


def _too_large(document: Document, keys: Keys, message: str, hint: str) -> Finding:
    return document.finding(keys, "too-large", "error", message, hint=hint)


def _holds_more(value: Any, limit: int, skipping: Collection[str]) -> bool:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list) and (limit := limit - len(item)) < 0:
            return True
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            pending += (inner for key, inner in item.items() if key not in skipping)
    return False


def _unrolls_too_far(pattern: str) -> bool:
    """The `regex` library compiles `x{3}` to three copies of x, and `x+` to two."""
    enclosing: list[int] = []
    steps = last = 0
    for token in _REGEX_TOKEN.finditer(
        pattern[:10_000]
    ):  # a longer one is refused anyway
        if token["open"]:
            enclosing.append(steps)
        elif token["close"]:
            last = steps - enclosing.pop() if enclosing else 1
        elif token["atom"]:
            steps, last = steps + 1, 1
        else:
            copies = (
                2
                if token["plus"]
                else max(1, int("".join(token["least"].split()) or 1))
            )
            steps, last = steps + last * (copies - 1), last * copies
        if steps > MAX_REGEX_STEPS:
            return True
    return False

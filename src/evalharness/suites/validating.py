"""Validating a document with pydantic.

What would take too much time or memory is refused first. Errors become findings that
name the place and the remedy.
"""

import json
import marshal
import re
from collections.abc import Collection
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalharness.assertions.models import spelling_hint
from evalharness.findings import (
    Finding,
    InputError,
    did_you_mean,
    nearest_word,
    shorten,
)
from evalharness.suites.documents import SPLIT_HINT, Document, Keys, format_keys

Model = TypeVar("Model", bound=BaseModel)

MAX_FINDINGS = 100

# `equals` has the one, and `contains` the other.
_CONFUSED_KEYS = {"value": "expected", "expected": "value"}
# For a key whose text must fit a pattern.
_PATTERN_HINTS = {
    "rubric": "Give the name alone: `tone` for rubrics/tone.yaml.",
    "commit": (
        "Give the commit's full hash, in lowercase. A branch or a tag could move."
    ),
    "python": "Write the module and the function as `package.module:function`.",
}
# By the type of pydantic's error.
_EXPECTED_TYPES = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
    "model_attributes_type": "an object",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}
_SCALAR_HINTS = {
    "text": "Put quotes around it.",
    "a list": "Put it in square brackets.",
}
_QUOTED_CHOICE = r"'([^']*)'"  # in pydantic's `'any' or 'all'`
_PYDANTIC_SUBJECT = r"^(Value error,|Input|String) "  # in `Input should be…`

MAX_CHECKED_VALUES = 100_000
MAX_SCHEMA_VALUES = 2_000
MAX_REGEX_STEPS = 100_000

_MAX_PATTERN_LENGTH = 10_000  # validation refuses a longer one anyway

# These hold the user's own data, which is passed on and never checked.
_UNCHECKED_KEYS = frozenset(
    ("args", "kwargs", "init", "expected", "value", "returnValue", "output")
)
_REGEX_TOKEN = r"""(?sx)
      (?P<open> \( )
    | (?P<close> \) )
    | (?P<plus> \+ )
    | \{ (?P<minimum> [\d\s]{1,40}+ ) (?:,[\d\s]*+)? \}  # {3} or {3,5}
    | (?P<atom> \\.                                      # \d
              | \[ \^?+ \]?+ (?:[^\]\\]|\\.){0,500}+ \]  # [^a-z]
              | [^\s*?] )
"""


class _ErrorWording(NamedTuple):
    message: str
    hint: str | None = None
    rule: str = "invalid-value"
    intended_key: str | None = None  # where a key was misspelt


def validated(model: type[Model], document: Document) -> Model:
    """The whole document as a model. Raises InputError."""
    check_size(document.value, document)
    try:
        return model.model_validate(document.value)
    except ValidationError as error:
        raise InputError(*explain(error, document)) from None


def explain(
    error: ValidationError, document: Document, at: Keys = (), case: str | None = None
) -> list[Finding]:
    """Findings for the value under the keys `at`, which is not valid."""
    value = document.value
    for key in at:
        value = value[key]
    whole = "the case" if at else "the file"

    # Each member of a union may report the same place, and only the last is kept.
    finding_by_keys = {}
    intended = set()
    for details in error.errors(include_url=False)[:MAX_FINDINGS]:
        keys = _error_keys(details, value)
        message, hint, rule, intended_key = _describe(details, keys, whole)
        if intended_key:
            intended.add((*keys[:-1], intended_key))
        if case:
            message = f"case `{shorten(case)}`: {message}"
        finding_by_keys[keys] = document.finding(
            [*at, *keys], rule, "error", message, hint=hint, case=case
        )

    findings = []
    for keys, finding in finding_by_keys.items():
        # A misspelt key is one mistake, and not also a missing key.
        if finding.rule == "missing-key" and keys in intended:
            continue
        findings.append(finding)
    return findings


def _describe(details: ErrorDetails, keys: Keys, whole: str) -> _ErrorWording:
    """`whole` is the subject of an error that has no keys."""
    kind = details["type"]
    given = details["input"]
    subject = f"`{shorten(format_keys(keys))}`" if keys else whole

    if kind == "extra_forbidden":
        return _unknown_key(keys, given.allowed)  # see `UnknownKey`
    if kind == "missing":
        message = f"missing key `{keys[-1]}`{_within(keys)}"
        return _ErrorWording(message, "Add it.", "missing-key")
    if kind == "union_tag_not_found":
        message = f"missing key `type` in {subject}"
        hint = 'Add it, such as `"type": "equals"`.'
        return _ErrorWording(message, hint, "missing-key")
    if kind == "union_tag_invalid":
        word = shorten(str(details["ctx"]["tag"]))
        quoted_types = details["ctx"]["expected_tags"]
        types = re.findall(_QUOTED_CHOICE, quoted_types)
        hint = spelling_hint(word, types) or _choices_hint(word, quoted_types)
        return _ErrorWording(f"{subject} has the unknown type `{word}`", hint)
    if kind == "literal_error":
        hint = _choices_hint(shorten(str(given)), details["ctx"]["expected"])
        return _ErrorWording(f"{subject} is {_show(given)}", hint)
    if kind in ("too_short", "string_too_short"):
        return _ErrorWording(f"{subject} is empty", "Fill it in.")
    if kind == "string_pattern_mismatch" and keys[-1] in _PATTERN_HINTS:
        hint = _PATTERN_HINTS[str(keys[-1])]
        return _ErrorWording(f"{subject} is {_show(given)}", hint)
    if kind in _EXPECTED_TYPES:
        return _wrong_type(subject, _EXPECTED_TYPES[kind], given)

    problem = re.sub(_PYDANTIC_SUBJECT, "", details["msg"])
    return _ErrorWording(f"{subject} {shorten(problem, 400)}")


def _unknown_key(keys: Keys, allowed: list[str]) -> _ErrorWording:
    key = str(keys[-1])
    message = f"unknown key `{shorten(key)}`{_within(keys)}"
    intended = nearest_word(key, allowed)
    if intended is None and key in _CONFUSED_KEYS:
        intended = nearest_word(_CONFUSED_KEYS[key], allowed)
    if intended is None:
        hint = (
            f"The keys here are {', '.join(allowed)}. "
            "A key of your own must start with `x-`."
        )
    else:
        hint = f"Did you mean `{intended}`?"
    return _ErrorWording(message, hint, "unknown-key", intended)


def _wrong_type(subject: str, expected: str, given: Any) -> _ErrorWording:
    message = f"{subject} should be {expected}, not {_show(given)}"
    if isinstance(given, dict | list):
        return _ErrorWording(message)
    return _ErrorWording(message, _SCALAR_HINTS.get(expected))


def _choices_hint(word: str, quoted_choices: str) -> str:
    choices = re.findall(_QUOTED_CHOICE, quoted_choices)
    listing = f"Use one of: {', '.join(choices)}."
    if suggestion := did_you_mean(word, choices):
        return f"{suggestion} {listing}"
    return listing


def _within(keys: Keys) -> str:
    """Names the object that holds the last key, unless that is the whole value."""
    if len(keys) < 2:
        return ""
    return f" in `{format_keys(keys[:-1])}`"


def _show(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=str), 40)


def _error_keys(details: ErrorDetails, value: Any) -> tuple[str | int, ...]:
    """The keys that lead to the error.

    Pydantic's location also names the member of each union that it tried. Those parts
    are not in the file, so they are left out.
    """
    location = details["loc"]
    keys = []
    for number, part in enumerate(location, 1):
        if _has_member(value, part):
            keys.append(part)
            value = value[part]
        elif details["type"] == "missing" and number == len(location):
            keys.append(part)
    return tuple(keys)


def _has_member(value: Any, key: str | int) -> bool:
    if isinstance(value, list):
        return isinstance(key, int)
    return isinstance(value, dict) and key in value


def check_size(value: Any, document: Document, at: Keys = ()) -> None:
    """Each wrong value costs pydantic an error record, and it cannot be stopped."""
    # Serializing is the quickest way to see that a value is small, as nearly all are.
    # Version 2 writes a repeated object out each time, so every value takes a byte.
    if len(marshal.dumps(value, 2)) <= MAX_CHECKED_VALUES:
        return
    if _has_more_values(value, MAX_CHECKED_VALUES, skip=_UNCHECKED_KEYS):
        subject = "the case" if at else "the file"
        message = f"{subject} holds more than {MAX_CHECKED_VALUES:,} values"
        raise document.error(at, "too-large", message, hint=SPLIT_HINT)


def check_assertions(case: Any, document: Document, at: Keys) -> None:
    """Limits a `schema` or a `pattern`, in whatever type of assertion has one."""
    assertions = case.get("assertions") if isinstance(case, dict) else None
    for index, assertion in enumerate(assertions if type(assertions) is list else ()):
        match assertion:
            case {"schema": schema} if _has_more_values(schema, MAX_SCHEMA_VALUES):
                key = "schema"
                problem = f"holds more than {MAX_SCHEMA_VALUES:,} values"
                hint = "Check each part on its own, with `path`."
            case {"pattern": str(pattern)} if _compiles_too_large(pattern):
                key = "pattern"
                problem = f"has repeats that multiply to over {MAX_REGEX_STEPS:,} steps"
                hint = "Use smaller counts, or `*` for a repeat."
            case _:
                continue
        keys = [*at, "assertions", index, key]
        raise document.error(keys, "too-large", f"the {key} {problem}", hint=hint)


def _has_more_values(value: Any, limit: int, skip: Collection[str] = ()) -> bool:
    """It does not look under the keys in `skip`."""
    total = 0
    pending = [value]
    while pending:
        item = pending.pop()
        if not isinstance(item, dict | list):
            continue
        total += len(item)
        if total > limit:
            return True
        if isinstance(item, list):
            pending += item
        else:
            pending += [child for key, child in item.items() if key not in skip]
    return False


def _compiles_too_large(pattern: str) -> bool:
    """The `regex` library compiles `x{3}` to three copies of x, and `x+` to two."""
    steps = 0
    last_size = 0  # the steps of the atom or group that a repeat would copy
    group_starts = []  # the steps before each open group
    for token in re.finditer(_REGEX_TOKEN, pattern[:_MAX_PATTERN_LENGTH]):
        if token["open"]:
            group_starts.append(steps)
        elif token["close"] and group_starts:
            last_size = steps - group_starts.pop()
        elif token["close"]:
            last_size = 1
        elif token["atom"]:
            steps += 1
            last_size = 1
        else:
            copies = _copies(token)
            steps += last_size * (copies - 1)
            last_size *= copies
        if steps > MAX_REGEX_STEPS:
            return True
    return False


def _copies(repeat: re.Match[str]) -> int:
    if repeat["plus"]:
        return 2
    digits = "".join(repeat["minimum"].split())  # verbose mode allows spaces in it
    return max(1, int(digits or 1))

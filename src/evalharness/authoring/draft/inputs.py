"""Makes up a believable value for a parameter, from its type and its name."""

import re
from collections.abc import Sequence
from typing import Any

from evalharness.authoring.draft.annotations import Schema
from evalharness.authoring.draft.labels import words

_GUESSED_TEXT = "example"
_GUESSED_PATH = "docs/report.txt"
# Values of the kinds that have no format to break.
_FREE_TEXT = {_GUESSED_PATH, "Ann Lee", "Example-passw0rd!", "Hello, world"}

# Each pattern matches the last words of a name: `reply_email` is "reply email".
# The first that matches, and has a value of the right type, wins.
_VALUES_BY_NAME: list[tuple[str, list[Any]]] = [
    ("e ?mail( address)?|recipient|sender", ["ann@example.com"]),
    ("uuid|guid", ["3f2b8c1e-7d4a-4e6b-9a15-0c8d2e7f4b61"]),
    ("url|uri|link|href|endpoint", ["https://example.com/docs?page=2"]),
    ("timestamp|ts|datetime|time|at", ["2024-03-15T09:30:00+00:00", 1710495000]),
    ("date|birthday|dob", ["2024-03-15"]),
    ("ip( address)?", ["192.0.2.1"]),
    ("host(name)?|domain", ["example.com"]),
    ("phone( number)?", ["+12025550143"]),
    ("id", ["3f2b8c1e-7d4a-4e6b-9a15-0c8d2e7f4b61", 42]),
    ("user ?name|login", ["ann"]),
    ("password|passphrase", ["Example-passw0rd!"]),
    ("path|file ?name", [_GUESSED_PATH]),
    ("name", ["Ann Lee"]),
    ("slug", ["hello-world"]),
    ("currency( code)?", ["USD"]),
    ("country( code)?", ["US"]),
    ("locale|lang(uage)?", ["en"]),
    ("time ?zone|tz", ["UTC"]),
    ("encoding|charset", ["utf-8"]),
    ("version", ["1.2.3", 1]),
    ("json", ['{"key": "value"}']),
    ("colou?r", ["#336699"]),
    ("sep(arator)?|delimiter", [","]),
    ("text|message|title|sentence|string", ["Hello, world"]),
    ("word", ["hello"]),
    ("amount|price|cost|total|balance", [19.99, 100, "19.99"]),
    ("rate|ratio|probability|fraction", [0.25, 1]),
    ("percent(age)?|pct", [25]),
    ("year", [2024]),
    ("age", [30]),
    ("port", [8080]),
    ("index|offset|start|min(imum)?|low(er)?|lo", [1]),
    ("limit|end|stop|max(imum)?|high(er)?|hi|upper", [10]),
    ("n|count|quantity|size|length|width|height", [3]),
]
_VALUES_BY_TYPE: dict[str, Any] = {
    "string": _GUESSED_TEXT,
    "integer": 3,
    "number": 2.5,
    "boolean": True,
    "null": None,
}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
}
_NULL = {"type": "null"}

# Last words that say how a value is written, not what it is, as in "date iso str".
_FORMAT_SUFFIX = re.compile(r"( (str|string|iso))+$")


def suggested_values(name: str) -> list[Any]:
    """Values that the name suggests, the likeliest first."""
    phrase = _FORMAT_SUFFIX.sub("", " ".join(words(name)))
    suggested = []
    for pattern, values in _VALUES_BY_NAME:
        if re.search(rf"(^| )({pattern})$", phrase):
            suggested += values
    return suggested


def has_strict_format(name: str) -> bool:
    """Whether it names text, such as a date, that a sentence cannot pass for."""
    values = suggested_values(name)
    if not values:
        return False
    return isinstance(values[0], str) and values[0] not in _FREE_TEXT


def typical_value(name: str, schema: Schema) -> Any:
    if "anyOf" in schema:
        return typical_value(name, _likeliest_member(name, schema["anyOf"]))
    if "enum" in schema:
        return schema["enum"][0]

    singular = name.removesuffix("_list").removesuffix("s")
    if schema["type"] == "array":
        return _typical_list(singular, schema)
    if schema["type"] == "object":
        value_schema = schema.get("additionalProperties", {"type": "string"})
        return {"key": typical_value(singular, value_schema)}

    if values := _fitting_values(name, schema):
        return values[0]
    return _VALUES_BY_TYPE[schema["type"]]


def _likeliest_member(name: str, members: Sequence[Schema]) -> Schema:
    """The first that suits the name, or else the first that is not None."""
    for member in members:
        if _fitting_values(name, member):
            return member
    for member in members:
        if member != _NULL:
            return member
    return _NULL


def _typical_list(item_name: str, schema: Schema) -> list[Any]:
    if "items" in schema:
        item_schema = schema["items"]
    elif suggested_values(item_name):
        item_schema = {"type": "string"}
    else:
        item_schema = {"type": "integer"}
    first = typical_value(item_name, item_schema)
    if type(first) is int:  # not a bool
        return [first, first + 1, first + 2]
    return [first]


def _fitting_values(name: str, schema: Schema) -> list[Any]:
    types = _PYTHON_TYPES.get(schema.get("type", ""), ())
    return [value for value in suggested_values(name) if isinstance(value, types)]


def contains_guess(value: Any) -> bool:
    """Whether it holds text or a key whose expected form we do not know."""
    if isinstance(value, list):
        return any(map(contains_guess, value))
    return isinstance(value, dict) or value in (_GUESSED_TEXT, _GUESSED_PATH)


def edge_values(schema: Schema) -> list[Any]:
    """The values that the type singles out: each of a Literal, and None."""
    values: list[Any] = []
    for member in schema.get("anyOf", [schema]):
        if member == _NULL:
            values.append(None)
        else:
            values += member.get("enum", [])
    return values

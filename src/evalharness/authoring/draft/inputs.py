"""Makes up a believable value for a parameter, from its type and from what its name means."""

import re
from typing import Any

from evalharness.authoring.draft.annotations import Schema
from evalharness.authoring.draft.labels import words

_ANY_TEXT, _ANY_PATH = "example", "docs/report.txt"
_FREE_TEXT = {_ANY_PATH, "Ann Lee", "Example-passw0rd!", "Hello, world"}
# The first meaning that matches the end of the name, and has a value of the right type, wins.
_MEANINGS: list[tuple[str, list[Any]]] = [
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
    ("path|file ?name", [_ANY_PATH]),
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
_PLAIN: dict[str, Any] = {
    "string": _ANY_TEXT,
    "integer": 3,
    "number": 2.5,
    "boolean": True,
    "null": None,
}
_FITS: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
}


def meant_by(name: str) -> list[Any]:
    """Values that the name suggests, the likeliest first."""
    phrase = re.sub(r"( (str|string|iso))+$", "", " ".join(words(name)))
    matching = (
        values
        for pattern, values in _MEANINGS
        if re.search(rf"(^| )({pattern})$", phrase)
    )
    return [value for values in matching for value in values]


def has_a_form(name: str) -> bool:
    """Whether the name is of something, such as an address or a date, that a sentence cannot pass for."""
    return any(
        isinstance(value, str) and value not in _FREE_TEXT
        for value in meant_by(name)[:1]
    )


def typical(name: str, schema: Schema) -> Any:
    if "anyOf" in schema:
        members = [
            member for member in schema["anyOf"] if member != {"type": "null"}
        ] or schema["anyOf"]
        return typical(
            name,
            next(
                (member for member in members if _suggested(name, member)), members[0]
            ),
        )
    if "enum" in schema:
        return schema["enum"][0]
    singular = name.removesuffix("_list").removesuffix("s")
    if schema["type"] == "array":
        first = typical(
            singular,
            schema.get(
                "items", {"type": "string" if meant_by(singular) else "integer"}
            ),
        )
        return [first, first + 1, first + 2] if type(first) is int else [first]
    if schema["type"] == "object":
        return {
            "key": typical(
                singular, schema.get("additionalProperties", {"type": "string"})
            )
        }
    return next(iter(_suggested(name, schema)), _PLAIN[schema["type"]])


def _suggested(name: str, schema: Schema) -> list[Any]:
    return [
        value
        for value in meant_by(name)
        if isinstance(value, _FITS.get(schema.get("type", ""), ()))
    ]


def holds_a_guess(value: Any) -> bool:
    """Whether some text or key in it was chosen with no idea of the form that the function wants."""
    if isinstance(value, list):
        return any(map(holds_a_guess, value))
    return isinstance(value, dict) or value in (_ANY_TEXT, _ANY_PATH)


def alternatives(schema: Schema) -> list[Any]:
    """The values that the type singles out: each of a Literal, and None."""
    members = schema.get("anyOf", [schema])
    return [
        value
        for each in members
        for value in each.get("enum", [None] * (each == {"type": "null"}))
    ]

"""The model of `env`: the variables that a config sets for the code under test."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*")  # OPENAI_API_KEY


def _check_name(name: str) -> str:
    if not VARIABLE_NAME.fullmatch(name):
        raise ValueError("should be the name of one variable, such as `MODEL`")
    if name.startswith("EVALHARNESS_"):
        raise ValueError("is a name that evalharness keeps for itself")
    return name


def _as_text(value: Any) -> Any:
    """`TEMPERATURE = 0.2` and `CACHE = false` need no quotes."""
    if isinstance(value, int | float):
        return json.dumps(value)
    return value


def _check_value(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character")
    return text


Variables = dict[
    Annotated[str, AfterValidator(_check_name)],
    Annotated[
        str,
        BeforeValidator(_as_text),
        AfterValidator(_check_value),
        WithJsonSchema({"type": ["string", "number", "boolean"]}),
    ],
]

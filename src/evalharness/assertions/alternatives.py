"""`anyOf`: several values in place of an assertion's one."""

from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.config import JsonDict

from evalharness.findings import shorten
from evalharness.targets.workers.values import preview, render

_MAX_LISTING_LENGTH = 160


def check_one_is_given(assertion: BaseModel, key: str) -> None:
    """Exactly one of `key` and `anyOf`. Raises ValueError."""
    given = assertion.model_fields_set
    if key in given and "any_of" in given:
        raise ValueError(f"has both `{key}` and `anyOf`: keep one")
    if key not in given and "any_of" not in given:
        # In pydantic's own form, so that it is worded as any other missing key.
        raise ValidationError.from_exception_data(
            type(assertion).__name__, [{"type": "missing", "loc": (key,), "input": {}}]
        )


def schema_with_alternatives(key: str) -> JsonDict:
    """The same rule, for the published JSON schema."""
    return {
        "patternProperties": {"^(x-|\\$schema$)": {}},
        "oneOf": [{"required": [key]}, {"required": ["anyOf"]}],
    }


def show_alternatives(values: list[Any]) -> str:
    if len(values) == 1:
        return preview(values[0])
    return f"any of {shorten(render(values), _MAX_LISTING_LENGTH)}"

"""Validates a value against a user's JSON Schema, and says what is wrong."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import UnknownType, best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from evalharness.assertions.base import CannotCheck
from evalharness.assertions.diffs import show_path
from evalharness.assertions.schema_keywords import keywords_met, validator_class
from evalharness.findings import shorten
from evalharness.targets.workers.values import UNDEFINED, preview

_MAX_MESSAGE_LENGTH = 160

# Each of these keywords lets any value of another type pass.
_KEYWORDS_BY_TYPE = {
    "object": """required properties patternProperties additionalProperties
        unevaluatedProperties propertyNames minProperties maxProperties
        dependencies dependentRequired dependentSchemas""",
    "array": """items prefixItems additionalItems unevaluatedItems contains
        minItems maxItems uniqueItems""",
    "string": "pattern minLength maxLength",
    "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
}
_TYPING_KEYWORDS = {"type", "const", "enum"}


def violation(schema: Any, value: Any) -> str | None:
    """Why the value is not valid. Raises CannotCheck, or TimeoutError."""
    if value is UNDEFINED:
        value = None
    # Without a registry of our own, jsonschema would download a remote $ref.
    validator = validator_class(schema)(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(value))
        if error is None and isinstance(schema, dict):
            _require_keywords_apply(validator, value)
    except Unresolvable as unresolved:
        raise CannotCheck(
            f"the schema refers to `{unresolved.ref}`, which is not in it; "
            "nothing is fetched"
        ) from None
    except (RecursionError, AttributeError, TypeError, UnknownType):
        raise CannotCheck(
            "a `$ref` in the schema leads in a circle, "
            "or to something that is not a schema"
        ) from None
    if error is None:
        return None
    if error.absolute_path:
        place = show_path(error.absolute_path)
        return f"breaks the schema at `{place}`: {_message(error)}"
    return f"breaks the schema: {_message(error)}"


def _require_keywords_apply(validator: Any, value: Any) -> None:
    """By the standard, `required` alone passes any text. Raises CannotCheck."""
    keywords = keywords_met(validator, value)
    if keywords & _TYPING_KEYWORDS:
        return
    described = [
        name
        for name, its_keywords in _KEYWORDS_BY_TYPE.items()
        if keywords.intersection(its_keywords.split())
    ]
    if described and not any(validator.is_type(value, name) for name in described):
        raise CannotCheck(
            f"the schema's keywords are for the type {' or '.join(described)}, "
            f"and do not apply to {preview(value)}"
        )


def _message(error: ValidationError) -> str:
    """jsonschema often starts with the value, as Python writes it. We show JSON."""
    message = error.message
    as_python = repr(error.instance)
    if message.startswith(as_python):
        message = preview(error.instance) + message.removeprefix(as_python)
    return shorten(message, _MAX_MESSAGE_LENGTH)


def check_schema(schema: Any) -> Any:
    if not isinstance(schema, dict | bool):
        raise ValueError("should be a JSON Schema object")
    try:
        draft = validator_for(schema, Draft202012Validator)
        draft.check_schema(schema)  # type: ignore[arg-type]
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {error.message}") from None
    except (AttributeError, TypeError, RecursionError):
        raise ValueError("is not a valid JSON Schema") from None
    return schema

"""Which keys of an object a JSON Schema covers, with a time limit on its patterns."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any

from jsonschema import ValidationError

from evalharness.assertions.patterns import search

# Takes the validator, the keyword's value, the instance and the enclosing schema.
SchemaKeyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

# jsonschema has no public way to look up a reference, only to validate against one.
# So we validate this marker, to which every keyword answers with its own validator.
_LOCATE = object()


class _Located(ValidationError):
    def __init__(self, found: Any) -> None:
        super().__init__("not an error")
        self.found = found


def locatable(keyword: SchemaKeyword) -> SchemaKeyword:
    """The keyword, able to answer the marker. `evaluated_keys` needs this of all."""

    @wraps(keyword)
    def run(validator: Any, value: Any, instance: Any, schema: Any) -> Any:
        if instance is _LOCATE:
            return [_Located(validator)]
        return keyword(validator, value, instance, schema)

    return run


def _located(errors: Iterable[ValidationError]) -> Iterator[Any]:
    """The validator that met the marker. A schema with no keywords has none."""
    first = next(iter(errors), None)
    if isinstance(first, _Located):
        yield first.found


def declared_keys(instance: dict[str, Any], schema: dict[str, Any]) -> set[str]:
    """The keys that the schema's own `properties` or `patternProperties` cover."""
    names = schema.get("properties", {})
    patterns = schema.get("patternProperties", {})
    return {
        key
        for key in instance
        if key in names or any(search(pattern, key) for pattern in patterns)
    }


def evaluated_keys(validator: Any, instance: dict[str, Any]) -> set[str]:
    """The keys that the validator's schema covers, itself or through a subschema."""
    schema = validator.schema
    keys = declared_keys(instance, schema)
    for keyword in ("additionalProperties", "unevaluatedProperties"):
        if keyword in schema:
            keys |= _keys_with_valid_values(validator, instance, schema[keyword])
    for inner in _inner_validators(validator, instance):
        keys |= evaluated_keys(inner, instance)
    return keys


def keywords_met(validator: Any, instance: Any) -> set[str]:
    """Those that were put to the instance itself, and not to a part of it."""
    keywords = set(validator.schema)
    for inner in _inner_validators(validator, instance):
        keywords |= keywords_met(inner, instance)
    return keywords


def _keys_with_valid_values(
    validator: Any, instance: dict[str, Any], subschema: Any
) -> set[str]:
    return {key for key in instance if _is_valid(validator, instance[key], subschema)}


def _inner_validators(validator: Any, instance: Any) -> Iterator[Any]:
    """A validator for each schema that applies to the same value."""
    schema = validator.schema
    for keyword in _REFERENCES:
        if keyword in schema and keyword in validator.VALIDATORS:
            # Unwrapped, or the reference itself would answer, and not its target.
            follow = validator.VALIDATORS[keyword].__wrapped__
            yield from _located(follow(validator, schema[keyword], _LOCATE, schema))
    for subschema in _subschemas_that_apply(validator, instance):
        yield from _located(validator.descend(_LOCATE, subschema))


def _subschemas_that_apply(validator: Any, instance: Any) -> Iterator[Any]:
    schema = validator.schema
    for keyword in ("allOf", "anyOf", "oneOf"):
        for branch in schema.get(keyword, ()):
            if _is_valid(validator, instance, branch):
                yield branch
    for key, dependent in schema.get("dependentSchemas", {}).items():
        if isinstance(instance, dict) and key in instance:
            yield dependent
    if "if" not in schema:
        return
    if _is_valid(validator, instance, schema["if"]):
        yield schema["if"]
        yield schema.get("then", True)
    else:
        yield schema.get("else", True)


def _is_valid(validator: Any, instance: Any, subschema: Any) -> bool:
    errors = validator.descend(instance, subschema)
    return next(errors, None) is None

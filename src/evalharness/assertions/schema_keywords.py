"""jsonschema's validators, with a time limit on patterns and an exact `multipleOf`.

jsonschema matches patterns with `re`, which has no time limit. So each of the four
keywords that match one is replaced here. `enum` and `const` compare text in NFC.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any

import jsonschema
from jsonschema import ValidationError
from jsonschema.validators import extend, validator_for

from evalharness.assertions.equality import equal, exact
from evalharness.assertions.patterns import search
from evalharness.targets.workers.values import is_number

# Takes the validator, the keyword's value, the instance and the enclosing schema.
SchemaKeyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

# jsonschema has no public way to look up a reference, only to validate against one.
# So we validate this marker, to which every keyword answers with its own validator.
_LOCATE = object()

_ORIGINAL: Any = jsonschema.Draft202012Validator.VALIDATORS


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


def _pattern(
    validator: Any, pattern: str, instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not search(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _enum(
    validator: Any, allowed: list[Any], instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if not (
        isinstance(instance, str) and any(equal(each, instance) for each in allowed)
    ):
        yield from _ORIGINAL["enum"](validator, allowed, instance, schema)


def _const(
    validator: Any, wanted: Any, instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if not (isinstance(instance, str) and equal(wanted, instance)):
        yield from _ORIGINAL["const"](validator, wanted, instance, schema)


def _pattern_properties(
    validator: Any, subschemas: dict[str, Any], instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if not isinstance(instance, dict):
        return
    for pattern, subschema in subschemas.items():
        matching = [key for key in instance if search(pattern, key)]
        for key in matching:
            yield from validator.descend(instance[key], subschema, key, pattern)


def _additional_properties(
    validator: Any, subschema: Any, instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if not isinstance(instance, dict):
        return
    others = _without(instance, declared_keys(instance, schema))
    if others and subschema is False and "patternProperties" in schema:
        yield ValidationError(_match_no_pattern(others, schema["patternProperties"]))
    else:
        # Given an empty schema, the original takes every key for an additional one.
        yield from _ORIGINAL["additionalProperties"](validator, subschema, others, {})


def _match_no_pattern(keys: dict[str, Any], patterns: dict[str, Any]) -> str:
    verb = "does" if len(keys) == 1 else "do"
    return f"{_listed(keys)} {verb} not match any of the regexes: {_listed(patterns)}"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(names)))


def _unevaluated_properties(
    validator: Any, subschema: Any, instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if not isinstance(instance, dict):
        return
    others = _without(instance, evaluated_keys(validator, instance))
    yield from _ORIGINAL["unevaluatedProperties"](validator, subschema, others, {})


def _without(instance: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in instance.items() if key not in keys}


def _multiple_of(
    validator: Any, step: float, instance: Any, schema: Any
) -> Iterator[ValidationError]:
    if is_number(instance) and not _is_multiple(instance, step):
        yield ValidationError(f"{instance!r} is not a multiple of {step}")


def _is_multiple(number: float, step: float) -> bool:
    """By the digits as written. In floats, 19.99 is no multiple of 0.01."""
    try:
        return exact(number) % exact(step) == 0
    except ValueError:  # one of them is not finite
        return False


def _register(draft: Any) -> Any:
    """Extend a draft's validator, and make it the one for that draft's `$schema`.

    jsonschema picks the class anew at each subschema that has a `$schema`, such as
    the root behind `{"$ref": "#"}`. Only a registered class is kept there.
    """
    keywords: dict[str, SchemaKeyword] = {
        **draft.VALIDATORS,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "multipleOf": _multiple_of,
        "enum": _enum,
    }
    if "const" in keywords:  # since draft 6
        keywords["const"] = _const
    if "unevaluatedProperties" in keywords:  # since draft 2019-09
        keywords["unevaluatedProperties"] = _unevaluated_properties
    keywords = {name: locatable(keyword) for name, keyword in keywords.items()}
    version = f"evalharness {draft.__name__}"
    return extend(draft, keywords, version)  # type: ignore[no-untyped-call]


_register(jsonschema.Draft3Validator)
_register(jsonschema.Draft4Validator)
_register(jsonschema.Draft6Validator)
_register(jsonschema.Draft7Validator)
_register(jsonschema.Draft201909Validator)
_DEFAULT_DRAFT = _register(jsonschema.Draft202012Validator)


def validator_class(schema: Any) -> Any:
    return validator_for(schema, _DEFAULT_DRAFT)

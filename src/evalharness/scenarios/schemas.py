"""The `json-schema` assertion. It has a module of its own because jsonschema is slow to import."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from evalharness.findings import shorten
from evalharness.scenarios.diffs import show_path
from evalharness.scenarios.patterns import search
from evalharness.scenarios.values import UNDEFINED, preview


def violation(schema: Any, value: Any) -> str | None:
    """Why the value is not valid. Raises TimeoutError for a slow pattern."""
    cls = _with_time_limit(validators.validator_for(schema, Draft202012Validator))
    # Without a registry of our own, jsonschema would download a remote $ref.
    validator = cls(schema, registry=Registry())
    try:
        error = best_match(validator.iter_errors(None if value is UNDEFINED else value))
    except Unresolvable as unresolved:
        return f"the schema refers to `{unresolved.ref}`, which is not in it; nothing is fetched"
    except (RecursionError, AttributeError, TypeError, UnknownType):
        return "a `$ref` in the schema leads in a circle, or to something that is not a schema"
    if error is None:
        return None
    place = f" at `{show_path(error.absolute_path)}`" if error.absolute_path else ""
    message = error.message
    if message.startswith(instance := repr(error.instance)):
        message = preview(error.instance) + message.removeprefix(instance)
    return f"breaks the schema{place}: {shorten(message, 160)}"


@cache
def _with_time_limit(cls: Any) -> Any:
    return validators.extend(cls, {"pattern": _pattern})  # type: ignore[no-untyped-call]


def _pattern(_validator: Any, pattern: str, instance: Any, _schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not search(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")

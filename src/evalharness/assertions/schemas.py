"""The `json-schema` assertion. It has a module of its own because jsonschema is slow to import."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from types import SimpleNamespace
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from evalharness.assertions.diffs import show_path
from evalharness.assertions.patterns import search
from evalharness.findings import shorten
from evalharness.targets.workers.values import UNDEFINED, is_number, preview

# Several keywords match patterns, in helpers that `extend` cannot reach. These get a `re` with a time limit.
for _name in ("_keywords", "_legacy_keywords", "_utils"):
    if _module := sys.modules.get(f"jsonschema.{_name}"):
        vars(_module)["re"] = SimpleNamespace(**vars(re) | {"search": search})


def violation(schema: Any, value: Any) -> str | None:
    """Why the value is not valid. Raises TimeoutError for a slow pattern."""
    cls = _with_exact_steps(validators.validator_for(schema, Draft202012Validator))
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
def _with_exact_steps(cls: Any) -> Any:
    return validators.extend(cls, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]


def _multiple_of(
    _validator: Any, step: float, instance: Any, _schema: Any
) -> Iterator[ValidationError]:
    """By the digits as written. In floats, 19.99 is no multiple of 0.01."""
    with suppress(ValueError):  # one of them is not finite
        if (
            not is_number(instance)
            or Fraction(repr(instance)) % Fraction(repr(step)) == 0
        ):
            return
    yield ValidationError(f"{instance!r} is not a multiple of {step}")

"""The table of assertion types, and checking a reply against a case's assertions."""

import operator
from collections.abc import Collection, Sequence
from functools import reduce
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from evalharness.assertions.base import BaseAssertion, Failure, probed
from evalharness.assertions.types.throws import Throws, expects_error
from evalharness.formats.models import lowercased
from evalharness.targets.workers.protocol import Reply, raised_summary

# Each with our type, and the keys that it then needs.
_VARIANTS = {
    "icontains": ("contains", "`ignoreCase: true`"),
    "contains-any": ("contains", "`anyOf`"),
    "icontains-any": ("contains", "`anyOf`", "`ignoreCase: true`"),
    "type": ("typeof", "`expected`"),
    "regex": ("matches", "`pattern`"),
    "is-json": ("json-schema", "`schema`", "`parse: json`"),
}


def spelling_hint(word: str, types: Collection[str]) -> str | None:
    """For a word such as `not-contains`, which is none of the `types`."""
    name = word.lower().replace("_", "-").replace(" ", "-")
    is_negated = name.startswith("not")
    name = name.removeprefix("not").removeprefix("-")
    ours, *keys = _VARIANTS.get(name, (name,))
    if is_negated:
        keys.append("`not: true`")
    if ours not in types or not keys:
        return None
    return f"Write `type: {ours}` with {' and '.join(keys)}."


def _load(module: str, name: str) -> type[BaseAssertion]:
    loaded = import_module(f"evalharness.assertions.types.{module}")
    model: type[BaseAssertion] = getattr(loaded, name)
    return model


# Error messages and the JSON schema list the types in this order.
ASSERTION_TYPES = (
    _load("equals", "Equals"),
    _load("contains", "Contains"),
    _load("throws", "Throws"),
    _load("type_of", "TypeOf"),
    _load("matches", "Matches"),
    _load("truthiness", "Truthiness"),
    _load("custom", "Custom"),
    _load("json_schema", "JsonSchema"),
    _load("llm_rubric", "LlmRubric"),
    _load("score", "Score"),
)


def _with_lowercase_type(assertion: Any) -> Any:
    if isinstance(assertion, dict) and "type" in assertion:
        return {**assertion, "type": lowercased(assertion["type"])}
    return assertion


if TYPE_CHECKING:  # mypy cannot follow a union that is computed
    Assertion = BaseAssertion
else:
    Assertion = Annotated[
        reduce(operator.or_, ASSERTION_TYPES),
        Field(discriminator="type"),
        BeforeValidator(_with_lowercase_type),
    ]


def failures(assertions: Sequence[BaseAssertion], reply: Reply) -> list[Failure]:
    """What the deterministic assertions find wrong. What is undecided comes last."""
    raised = reply.get("raised")
    should_raise = any(map(expects_error, assertions))
    if raised and not should_raise:
        return [Failure(f"raised {raised_summary(raised)}")]

    found = []
    for index, assertion in enumerate(assertions):
        if should_raise and not raised and type(assertion) is not Throws:
            continue  # it is about an error that is not there
        if failure := assertion.check_reply(reply, probed(reply, index)):
            failure.reason = assertion.with_description(failure.reason)
            failure.index = index
            found.append(failure)
    return sorted(found, key=lambda failure: failure.is_undecided)

"""The `Assertion` that a scenario holds: any one of the registered types."""

import operator
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from evalharness.assertions.base import BaseAssertion
from evalharness.assertions.registry import ASSERTION_TYPES
from evalharness.assertions.types.contains import Contains
from evalharness.assertions.types.custom import Custom
from evalharness.assertions.types.equals import Equals
from evalharness.assertions.types.json_schema import JsonSchema
from evalharness.assertions.types.llm_rubric import LlmRubric
from evalharness.assertions.types.matches import Matches
from evalharness.assertions.types.score import Score
from evalharness.assertions.types.throws import Throws
from evalharness.assertions.types.type_of import TypeOf
from evalharness.formats.models import lowercased

# The types that other packages know by name. A new type need not be among them.
__all__ = [
    "Assertion",
    "BaseAssertion",
    "Contains",
    "Custom",
    "Equals",
    "JsonSchema",
    "LlmRubric",
    "Matches",
    "Score",
    "Throws",
    "TypeOf",
]


def _normalise_spelling(assertion: Any) -> Any:
    """Accept the type's name in any case, and refuse the older spellings."""
    if not isinstance(assertion, dict) or "type" not in assertion:
        return assertion
    name = lowercased(assertion["type"])
    if name == "type" or "target" in assertion:
        raise ValueError(f"uses an older spelling: {_spelling_advice(name, assertion)}")
    if name == assertion["type"]:
        return assertion
    return {**assertion, "type": name}


def _spelling_advice(name: Any, assertion: dict[str, Any]) -> str:
    advice = []
    if name == "type":
        advice.append('write `"type": "typeof"`')
    if "target" in assertion:
        advice.append("drop `target` (`path` picks a part of the returned value)")
    if name == "contains" and "expected" in assertion:
        advice.append("write `value` for `expected`")
    return ", and ".join(advice)


if TYPE_CHECKING:  # mypy cannot follow a union that is computed
    Assertion = BaseAssertion
else:
    Assertion = Annotated[
        reduce(operator.or_, ASSERTION_TYPES),
        Field(discriminator="type"),
        BeforeValidator(_normalise_spelling),
    ]

"""Every assertion type that a suite can use."""

from importlib import import_module

from evalharness.assertions.base import BaseAssertion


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

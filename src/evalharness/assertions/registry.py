"""Every assertion type that a suite can use, and what other tools call them."""

from collections.abc import Collection
from importlib import import_module

from evalharness.assertions.base import BaseAssertion

# Each with our type, and the keys that it then needs.
_VARIANTS = {
    "icontains": ("contains", "`ignoreCase: true`"),
    "contains-any": ("contains", "`anyOf`"),
    "icontains-any": ("contains", "`anyOf`", "`ignoreCase: true`"),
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

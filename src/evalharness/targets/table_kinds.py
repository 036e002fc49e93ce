"""The type of a config table that says, by one of its keys, which kind it is."""

import operator
from collections.abc import Mapping
from functools import reduce
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag

_WORD_TAG = "builtin"


def union_of_kinds(kinds: Mapping[str, str], word: str | None = None) -> Any:
    """`kinds` gives each key its model, as `module:Class`. `word` may stand alone."""
    models = {key: resolve_name(name) for key, name in kinds.items()}

    def tag_of(value: Any) -> str | None:
        """Which member the value means. A model's tag is its class name."""
        if word and value == word:
            return _WORD_TAG
        if not isinstance(value, dict):
            return type(value).__name__
        chosen = [model.__name__ for key, model in models.items() if key in value]
        return chosen[0] if len(chosen) == 1 else None

    members = [Annotated[model, Tag(model.__name__)] for model in models.values()]
    *others, last = [f"`{key}`" for key in kinds]
    expected = f"a table with one of {', '.join(others)} and {last}"
    if word:
        members.insert(0, Annotated[Literal[word], Tag(_WORD_TAG)])
        expected = f'"{word}", or {expected}'
    discriminator = Discriminator(
        tag_of, custom_error_type="kind", custom_error_message=f"should be {expected}"
    )
    return Annotated[reduce(operator.or_, members), discriminator]

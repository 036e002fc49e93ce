"""The kinds of searcher, and the type of the `searcher` setting that they make up."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Discriminator, Tag

from evalharness.targets.searchers.settings import SearcherSettings

# The key that chooses a kind in a `searcher` table, and the kind's settings model.
_KINDS = {
    "python": "evalharness.targets.searchers.tables:PythonSearcher",
    "command": "evalharness.targets.searchers.tables:CommandSearcher",
    "http": "evalharness.targets.searchers.tables:HttpSearcher",
    "mcp": "evalharness.targets.searchers.tables:McpSearcher",
}

_MODELS = {key: resolve_name(name) for key, name in _KINDS.items()}
_BUILTIN_TAG = "builtin"


def _tag_of(value: Any) -> str | None:
    """Which member of the union the value means. A model's tag is its class name."""
    if value == "bm25":
        return _BUILTIN_TAG
    if not isinstance(value, dict):
        return type(value).__name__
    chosen = [model for key, model in _MODELS.items() if key in value]
    if len(chosen) != 1:
        return None
    return str(chosen[0].__name__)


def _union_of_kinds() -> Any:
    union: Any = Annotated[Literal["bm25"], Tag(_BUILTIN_TAG)]
    for model in _MODELS.values():
        union |= Annotated[model, Tag(model.__name__)]

    *others, last = [f"`{key}`" for key in _KINDS]
    keys = f"{', '.join(others)} and {last}"
    discriminator = Discriminator(
        _tag_of,
        custom_error_type="searcher",
        custom_error_message=f'should be "bm25", or a table with one of {keys}',
    )
    return Annotated[union, discriminator]


if TYPE_CHECKING:
    SearcherChoice = Literal["bm25"] | SearcherSettings
else:
    SearcherChoice = _union_of_kinds()

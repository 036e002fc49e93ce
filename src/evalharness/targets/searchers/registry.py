"""The kinds of searcher, and the type of the `searcher` setting that they make up."""

from typing import TYPE_CHECKING, Literal

from evalharness.targets.searchers.base import SearcherSettings
from evalharness.targets.table_kinds import union_of_kinds

# The key that chooses a kind in a `searcher` table, and the kind's settings model.
_KINDS = {
    "python": "evalharness.targets.searchers.python:PythonSearcher",
    "command": "evalharness.targets.searchers.command:CommandSearcher",
    "http": "evalharness.targets.searchers.http:HttpSearcher",
    "mcp": "evalharness.targets.searchers.mcp:McpSearcher",
}

if TYPE_CHECKING:
    SearcherChoice = Literal["bm25"] | SearcherSettings
else:
    SearcherChoice = union_of_kinds(_KINDS, "bm25")

"""From a `searcher` setting to the searcher."""

from pathlib import Path

from evalharness.process import Workspace
from evalharness.targets.searchers.base import Searcher
from evalharness.targets.searchers.registry import SearcherChoice


def choose_searcher(
    settings: SearcherChoice, workspace: Workspace, corpus: Path
) -> Searcher:
    if settings == "bm25":
        from evalharness.targets.searchers.builtin import Builtin  # loads numpy

        return Builtin(corpus)
    return settings.open(workspace, corpus)

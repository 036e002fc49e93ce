"""The keyword searcher that needs no set-up."""

from pathlib import Path

from evalharness.targets.keyword.index import VERSION, KeywordIndex
from evalharness.targets.searchers.base import ResultUnit, Searcher


class Builtin(Searcher):
    description = f"bm25 (built in, version {VERSION})"
    is_ours = True

    def __init__(self, corpus: Path) -> None:
        self._corpus = corpus
        self._index: KeywordIndex | None = None

    def start(self) -> bool:
        if self._index is None:
            self._index = KeywordIndex(self._corpus)
        return False

    def search(self, query: str, limit: int, unit: ResultUnit) -> list[str]:
        assert self._index
        return self._index.search(query, limit)

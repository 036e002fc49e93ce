"""The built-in searcher."""

import re
from pathlib import Path

import bm25s

from evalharness.retrieval.corpus import list_files, read_source
from evalharness.suites.project import looks_like_suite

VERSION = 1


def _terms(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


class KeywordIndex:
    def __init__(self, folder: Path) -> None:
        self.files = [path for path in list_files(folder) if not looks_like_suite(folder / path)]
        self._model = bm25s.BM25()
        if self.files:
            texts = [_terms(f"{path} {read_source(folder / path)}") for path in self.files]
            self._model.index(texts, show_progress=False)

    def search(self, query: str, limit: int) -> list[str]:
        if not self.files or not _terms(query):
            return []
        scored = zip(-self._model.get_scores(_terms(query)), self.files, strict=True)
        return [path for score, path in sorted(scored)[:limit] if score]

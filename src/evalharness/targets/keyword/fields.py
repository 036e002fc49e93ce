"""One BM25 index, over one aspect of the files."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

import bm25s
import numpy as np
from numpy.typing import NDArray

K1 = 1.2

Scores = NDArray[np.float32]


class Field:
    def __init__(self, documents: list[list[int]], terms: int, b: float = 0.75) -> None:
        """Each document is a list of numbers below `terms`."""
        self._size = len(documents)
        self._terms = terms if any(documents) else 0
        self._model = BulkBM25(k1=K1, b=b)
        if self._terms:
            ids = {term: term for term in range(terms)}
            self._model.index(
                (documents, ids), create_empty_token=False, show_progress=False
            )

    def scores(self, weights: Mapping[int, float]) -> Scores:
        """Each document's score for the weighted terms, from 0 to 1."""
        total = np.zeros(self._size, np.float32)
        for term, weight in weights.items():
            if term < self._terms:
                total += weight * self._model.get_scores_from_ids([term])
        # Scaling by the best score alone would blow a match on a common word up to the full weight.
        one_rare_term = math.log(1 + (self._size - 0.5) / 1.5) / (1 + K1)
        return total / np.float32(max(total.max(), one_rare_term))


class BulkBM25(bm25s.BM25):  # type: ignore[misc]
    """Builds the same index as bm25s, without its Python loop over documents: we have five to build."""

    nonoccurrence_array = None  # only other variants of BM25 have one

    def build_index_from_ids(
        self, unique_token_ids: list[int], corpus_token_ids: list[list[int]], **_: Any
    ) -> dict[str, Any]:
        size = len(corpus_token_ids)
        lengths = np.array([len(document) for document in corpus_token_ids])
        flat = np.fromiter(
            chain.from_iterable(corpus_token_ids), np.int64, lengths.sum()
        )
        pairs, counts = np.unique(
            flat * size + np.repeat(np.arange(size), lengths), return_counts=True
        )
        terms, documents = np.divmod(pairs, size)
        holders = np.bincount(terms, minlength=len(unique_token_ids))
        idf = np.log(1 + (size - holders + 0.5) / (holders + 0.5))
        damping = self.k1 * (1 - self.b + self.b * lengths / lengths.mean())
        return {
            "data": (idf[terms] * counts / (counts + damping[documents])).astype(
                self.dtype
            ),
            "indices": documents.astype(self.int_dtype),
            "indptr": np.concatenate([[0], holders.cumsum()]),
            "num_docs": size,
        }

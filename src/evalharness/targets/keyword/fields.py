"""One BM25 index, over one aspect of the files."""

import math
from collections.abc import Mapping
from itertools import chain
from typing import Any

import bm25s
import numpy as np
from numpy.typing import NDArray

K1 = 1.2  # how soon more of the same term stops adding to a score

ScoreArray = NDArray[np.float32]


class FieldIndex:
    def __init__(
        self, documents: list[list[int]], term_count: int, b: float = 0.75
    ) -> None:
        """Each document is a list of terms, which are numbers below `term_count`.

        `b` is how much a document's length counts against it, from 0 to 1.
        """
        self._size = len(documents)
        self._term_count = 0
        self._model = BulkBM25(k1=K1, b=b)
        if any(documents):
            self._term_count = term_count
            ids = {term: term for term in range(term_count)}
            self._model.index(
                (documents, ids), create_empty_token=False, show_progress=False
            )

    def scores(self, weights: Mapping[int, float]) -> ScoreArray:
        """Each document's score for the weighted terms, from 0 to 1."""
        total = np.zeros(self._size, np.float32)
        for term, weight in weights.items():
            if term < self._term_count:
                total += weight * self._model.get_scores_from_ids([term])
        # Scaled by the best score alone, a match on a common word would count in full.
        one_rare_term = math.log(1 + (self._size - 0.5) / 1.5) / (1 + K1)
        return total / np.float32(max(total.max(), one_rare_term))


class BulkBM25(bm25s.BM25):  # type: ignore[misc]
    """Builds the same index as bm25s, without its slow loop over the documents."""

    nonoccurrence_array = None  # only other variants of BM25 have one

    def build_index_from_ids(
        self, unique_token_ids: list[int], corpus_token_ids: list[list[int]], **_: Any
    ) -> dict[str, Any]:
        size = len(corpus_token_ids)
        lengths = np.array([len(document) for document in corpus_token_ids])
        tokens = chain.from_iterable(corpus_token_ids)
        token_terms = np.fromiter(tokens, np.int64, lengths.sum())
        token_documents = np.repeat(np.arange(size), lengths)

        # With each (term, document) as one number, a single sort counts all pairs.
        token_pairs = token_terms * size + token_documents
        pairs, counts = np.unique(token_pairs, return_counts=True)
        terms, documents = np.divmod(pairs, size)

        documents_with = np.bincount(terms, minlength=len(unique_token_ids))
        idf = np.log(1 + (size - documents_with + 0.5) / (documents_with + 0.5))
        damping = self.k1 * (1 - self.b + self.b * lengths / lengths.mean())
        scores = idf[terms] * counts / (counts + damping[documents])

        # A sparse matrix in CSC form, with a column for each term.
        return {
            "data": scores.astype(self.dtype),
            "indices": documents.astype(self.int_dtype),
            "indptr": np.concatenate([[0], documents_with.cumsum()]),
            "num_docs": size,
        }

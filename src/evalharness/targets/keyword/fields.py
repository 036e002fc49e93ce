"""One BM25 index, over one aspect of the files."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

K1 = 1.2  # how soon more of the same term stops adding to a score
_BLOCK = 1000  # documents that are counted at once, which bounds the memory

Terms = list[int] | NDArray[np.int32]  # a document, with a number for each term
ScoreArray = NDArray[np.float32]


class FieldIndex:
    def __init__(self, documents: Sequence[Terms], b: float = 0.75) -> None:
        """`b` is how much a document's length counts against it, from 0 to 1."""
        self._size = len(documents)
        lengths = np.array([len(document) for document in documents])
        mean_length = lengths.mean() if lengths.any() else 1
        self._damping = K1 * (1 - b + b * lengths / mean_length)
        self._blocks = [
            _count_pairs(documents[start : start + _BLOCK], start)
            for start in range(0, self._size, _BLOCK)
        ]

    def scores(self, weights: Mapping[int, float]) -> ScoreArray:
        """Each document's score for the weighted terms, from 0 to 1."""
        total = np.zeros(self._size, np.float32)
        for term, weight in weights.items():
            total += weight * self.bm25(term)
        # Scaled by the best score alone, a match on a common word would count in full.
        one_rare_term = math.log(1 + (self._size - 0.5) / 1.5) / (1 + K1)
        return total / np.float32(max(total.max(), one_rare_term))

    def bm25(self, term: int) -> ScoreArray:
        """Each document's score for one term, by Lucene's formula."""
        documents, counts = np.hstack([each.with_term(term) for each in self._blocks])
        idf = np.log(1 + (self._size - len(documents) + 0.5) / (len(documents) + 0.5))
        scores = np.zeros(self._size, np.float32)
        scores[documents] = idf * counts / (counts + self._damping[documents])
        return scores


class _TermCounts(NamedTuple):
    """How often each term is in each document, sorted by term."""

    terms: NDArray[np.int32]
    documents: NDArray[np.int32]
    counts: NDArray[np.int32]

    def with_term(self, term: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The documents that have it, and its count in each."""
        # With any other type, NumPy would first convert all the terms.
        start, end = self.terms.searchsorted(np.array([term, term + 1], np.int32))
        return self.documents[start:end], self.counts[start:end]


def _count_pairs(documents: Sequence[Terms], first_number: int) -> _TermCounts:
    size = len(documents)
    token_terms = np.concatenate([np.asarray(each, np.int64) for each in documents])
    token_documents = np.repeat(np.arange(size), [len(each) for each in documents])
    # With each (term, document) as one number, a single sort counts all pairs.
    pairs, counts = np.unique(token_terms * size + token_documents, return_counts=True)
    terms, numbers = np.divmod(pairs, size)
    columns = terms, numbers + first_number, counts
    return _TermCounts(*(column.astype(np.int32) for column in columns))

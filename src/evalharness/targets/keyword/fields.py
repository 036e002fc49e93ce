"""One BM25 index, over one aspect of the files."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import bm25s
import numpy as np
from numpy.typing import NDArray

K1 = 1.2  # how soon more of the same term stops adding to a score
_BLOCK = 1000  # documents that are counted at once, which bounds the memory

Terms = list[int] | NDArray[np.int32]
ScoreArray = NDArray[np.float32]


class FieldIndex:
    def __init__(
        self, documents: Sequence[Terms], term_count: int, b: float = 0.75
    ) -> None:
        """Each document is a list of terms, which are numbers below `term_count`.

        `b` is how much a document's length counts against it, from 0 to 1.
        """
        self._size = len(documents)
        self._term_count = 0
        self._model = BulkBM25(k1=K1, b=b)
        if any(map(len, documents)):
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
        self, unique_token_ids: list[int], corpus_token_ids: Sequence[Terms], **_: Any
    ) -> dict[str, Any]:
        size = len(corpus_token_ids)
        term_count = len(unique_token_ids)
        lengths = np.array([len(document) for document in corpus_token_ids])
        blocks = [
            _count_pairs(corpus_token_ids[start : start + _BLOCK], start)
            for start in range(0, size, _BLOCK)
        ]
        documents_with = np.zeros(term_count, np.int64)
        for block in blocks:
            documents_with += np.bincount(block.terms, minlength=term_count)
        idf = np.log(1 + (size - documents_with + 0.5) / (documents_with + 0.5))
        damping = self.k1 * (1 - self.b + self.b * lengths / lengths.mean())

        # A sparse matrix in CSC form, with a column for each term.
        column_starts = np.concatenate([[0], documents_with.cumsum()])
        data = np.empty(column_starts[-1], self.dtype)
        indices = np.empty(column_starts[-1], self.int_dtype)
        next_free = column_starts[:-1].copy()
        for terms, documents, counts in blocks:
            in_block = np.bincount(terms, minlength=term_count)
            starts_in_block = in_block.cumsum() - in_block
            places = (next_free - starts_in_block)[terms] + np.arange(len(terms))
            data[places] = idf[terms] * counts / (counts + damping[documents])
            indices[places] = documents
            next_free += in_block
        return {
            "data": data,
            "indices": indices,
            "indptr": column_starts,
            "num_docs": size,
        }


class _TermCounts(NamedTuple):
    """How often each term is in each document, sorted by term."""

    terms: NDArray[np.int32]
    documents: NDArray[np.int32]
    counts: NDArray[np.int32]


def _count_pairs(documents: Sequence[Terms], first_number: int) -> _TermCounts:
    size = len(documents)
    token_terms = np.concatenate([np.asarray(each, np.int64) for each in documents])
    token_documents = np.repeat(np.arange(size), [len(each) for each in documents])
    # With each (term, document) as one number, a single sort counts all pairs.
    pairs, counts = np.unique(token_terms * size + token_documents, return_counts=True)
    terms, numbers = np.divmod(pairs, size)
    columns = terms, numbers + first_number, counts
    return _TermCounts(*(column.astype(np.int32) for column in columns))

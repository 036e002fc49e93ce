"""BM25 over a file's text, best passage, definitions, name and folders."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path, PurePosixPath

import numpy as np

from evalharness.findings import distinct
from evalharness.formats.recognising import is_saved_report, looks_like_suite
from evalharness.targets.corpus import list_files, read_source
from evalharness.targets.keyword.fields import FieldIndex, ScoreArray, Terms
from evalharness.targets.keyword.file_kinds import FileKind, is_source, kinds_of
from evalharness.targets.keyword.symbols import VALUE, definitions
from evalharness.targets.keyword.terms import (
    Vocabulary,
    joined,
    joined_neighbours,
    query_words,
    words,
)
from evalharness.targets.searchers.base import ResultUnit, Searcher

# Results record this. Raise it with any change that can move a ranking.
VERSION = 1

# Each field's weight, where the whole text counts 1. A field's scores run from 0 to 1.
PASSAGE = 0.5
SYMBOLS = 0.5
NAME = 0.75
FOLDERS = 0.5
MENTIONED_DEFINITION = 1.0  # the query mentions an identifier that the file defines
ASKED_DEFINITION = 3.0  # the query is that identifier and nothing else

# A term's weight, where a word of the query counts 1.
LOOSE_MATCH = 0.5  # it is not in the query as such
COMMON = 0.5  # it is in nearly all files, as the project's name is

COMMON_SHARE = 0.8  # of the files
PASSAGE_TERMS = 300

# A query that is one identifier: `Ledger`, `shop::Ledger` or `cart.empty?`
_SYMBOL_QUERY = re.compile(r"(?:[\w$]+(?:\.|::|#|->|\\))*+([\w$]+)[?!]?(?:\(\))?")
# An identifier among the words of a query
_IDENTIFIER = re.compile(
    r"\w*(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|_)\w*"  # addItem, HTTPReply or add_item
    r"|(?<=\w[.:#])\w+"  # cart.add
    r"|\w+(?=\()"  # add()
    r"|(?<= )[A-Z][a-z]\w+"  # the Ledger
)
# A file with such a name goes by its folder's name.
_GENERIC_NAMES = {"index", "__init__", "mod", "init", "lib"}


class KeywordIndex:
    def __init__(self, folder: Path) -> None:
        texts = dict(_sources(folder))
        self.files = list(texts)
        self._vocabulary = Vocabulary()
        # Paths come first. Their terms get low numbers, which keeps their fields small.
        self._index_paths()
        self._index_definitions(texts)
        self._index_texts(texts)

    def search(self, query: str, limit: int) -> list[str]:
        """The files that share a term with the query, best first. Ties go by path."""
        if not self.files:
            return []
        scores = self._scores(query) * self._kind_weights(query)
        # The last bits of a float differ between machines, and must not break ties.
        order = np.argsort(-scores.round(4), kind="stable")[:limit]
        return [self.files[file] for file in order if scores[file] > 0]

    def _index_paths(self) -> None:
        names = [_name(path) for path in self.files]
        name_terms = [self._distinct_terms(name) for name in names]
        self._names = FieldIndex(name_terms, self._vocabulary.size)

        folders = [path.rpartition("/")[0] for path in self.files]
        folder_terms = [self._distinct_terms(folder) for folder in folders]
        self._folders = FieldIndex(folder_terms, self._vocabulary.size, b=0.3)

        self._path_terms = dict(self._vocabulary.ids)
        first_words = [name.partition(".")[0] for name in names]  # `cart.service`
        self._joined_names = np.array([joined(word) for word in first_words])

    def _distinct_terms(self, text: str) -> list[int]:
        terms = self._vocabulary.terms(words(text))
        return distinct(terms)

    def _index_definitions(self, texts: Mapping[str, str]) -> None:
        # By the name in lower case: the file's number, its spelling, and the strength.
        self._definitions: dict[str, list[tuple[int, str, float]]] = defaultdict(list)
        self._files_by_kind: dict[FileKind, list[int]] = defaultdict(list)
        documents = []
        for file, (path, text) in enumerate(texts.items()):
            defined = definitions(path, text) if is_source(path) else {}
            documents.append(self._vocabulary.terms(defined))
            for name, strength in defined.items():
                self._definitions[name.lower()].append((file, name, strength))
            has_code = max(defined.values(), default=0) > VALUE
            for kind in kinds_of(path, text, has_code=has_code):
                self._files_by_kind[kind].append(file)
        self._symbols = FieldIndex(documents, self._vocabulary.size, b=0.5)

    def _index_texts(self, texts: Mapping[str, str]) -> None:
        # As arrays, they take half the memory, and their passages none.
        bodies = [
            np.array(self._vocabulary.terms(words(f"{path} {text}")), np.int32)
            for path, text in texts.items()
        ]
        self._bodies = FieldIndex(bodies, self._vocabulary.size)

        passages_by_file = [_passages(body) for body in bodies]
        passages = list(chain.from_iterable(passages_by_file))
        self._passages = FieldIndex(passages, self._vocabulary.size, b=0.3)
        # The number of each file's first passage.
        self._first_passages = np.cumsum([0, *map(len, passages_by_file)])[:-1]

    def _scores(self, query: str) -> ScoreArray:
        terms = self._query_terms(query)
        # The short fields cannot tell by themselves that a term is all over the text.
        symbol_terms = {
            term: weight * self._rarity(term) for term, weight in terms.items()
        }
        path_terms = self._abbreviations(query) | symbol_terms
        passage_scores = self._passages.scores(terms)
        best_passages = np.maximum.reduceat(passage_scores, self._first_passages)
        scores: ScoreArray = (
            self._bodies.scores(terms)
            + PASSAGE * best_passages
            + SYMBOLS * self._symbols.scores(symbol_terms)
            + NAME * self._names.scores(path_terms)
            + FOLDERS * self._folders.scores(path_terms)
            + self._definition_scores(query.strip())
        )
        return scores

    def _query_terms(self, query: str) -> dict[int, float]:
        """The weight of each term of the query that some file has."""
        weights = dict.fromkeys(joined_neighbours(query), LOOSE_MATCH)
        weights |= dict.fromkeys(query_words(query), 1.0)
        terms = {}
        for word, weight in weights.items():
            term = self._vocabulary.known_term(word)
            if term is not None:
                terms[term] = weight
        return terms

    def _rarity(self, term: int | None) -> float:
        if term is None:
            return 1.0
        files_with_term = np.count_nonzero(self._bodies.scores({term: 1.0}))
        if files_with_term > len(self.files) * COMMON_SHARE:
            return COMMON
        return 1.0

    def _abbreviations(self, query: str) -> dict[int, float]:
        """The terms in paths that shorten a word of the query, or run it together."""
        found = {}
        for word in query_words(query):
            stem = self._vocabulary.stem(word)
            # Nearly all fail this test, which is far quicker than the exact ones.
            near = [text for text in self._path_terms if text in word or stem in text]
            for text in near:
                # `auth` for "authentication"
                is_short_form = len(text) >= 3 and word.startswith(text)
                # `routergroup` for "router"
                is_compound = len(stem) >= 4 and (
                    text.startswith(stem) or text.endswith(stem)
                )
                if is_short_form or is_compound:
                    found[self._path_terms[text]] = LOOSE_MATCH
        return found

    def _definition_scores(self, query: str) -> ScoreArray:
        symbol = _SYMBOL_QUERY.fullmatch(query)
        if symbol and joined(symbol[1]):
            return self._asked_definition_scores(symbol[1])
        return self._mentioned_definition_scores(query)

    def _asked_definition_scores(self, name: str) -> ScoreArray:
        named_after_it = np.zeros(len(self.files), np.float32)
        named_after_it[self._joined_names == joined(name)] = 1
        return named_after_it + np.float32(ASKED_DEFINITION) * self._strengths(name)

    def _mentioned_definition_scores(self, query: str) -> ScoreArray:
        scores = np.zeros(len(self.files), np.float32)
        for name in dict.fromkeys(_IDENTIFIER.findall(query)):
            strengths = self._strengths(name)
            rarity = self._rarity(self._vocabulary.known_term(joined(name)))
            # A name that many files define says less about each of them.
            spread = math.sqrt(np.count_nonzero(strengths) or 1)
            scores += MENTIONED_DEFINITION * rarity * strengths / spread
        return scores

    def _strengths(self, name: str) -> ScoreArray:
        """How strongly each file defines the name."""
        strengths = np.zeros(len(self.files), np.float32)
        for file, spelling, strength in self._definitions.get(name.lower(), ()):
            if spelling != name:
                strength *= LOOSE_MATCH
            strengths[file] = max(strengths[file], strength)
        return strengths

    def _kind_weights(self, query: str) -> ScoreArray:
        """Below 1 for tests, docs and the like, unless the query asks for them."""
        asked = {word.lower() for word in words(query)}
        weights = np.ones(len(self.files), np.float32)
        for kind, files in self._files_by_kind.items():
            if asked.isdisjoint(kind.asked_by.split()):
                weights[files] *= kind.weight
        return weights


def _sources(folder: Path) -> Iterator[tuple[str, str]]:
    """Each file's path and text, but for suites and results, which hold the answers."""
    for path in list_files(folder):
        text = read_source(folder, path)
        if not is_saved_report(text) and not looks_like_suite(folder / path, text):
            yield path, text


def _name(path: str) -> str:
    file = PurePosixPath(path)
    if file.stem in _GENERIC_NAMES and file.parent.name:
        return file.parent.name
    return file.stem


def _passages(body: Terms) -> list[Terms]:
    if len(body) == 0:
        return [[]]  # every file needs a best passage
    starts = range(0, len(body), PASSAGE_TERMS)
    return [body[start : start + PASSAGE_TERMS] for start in starts]


class Builtin(Searcher):
    """The searcher that needs no set-up."""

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

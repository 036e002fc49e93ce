"""The built-in searcher: BM25 over a file's text, best passage, definitions, name and folders."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

import numpy as np

from evalharness.recognising import looks_like_suite
from evalharness.results import is_saved_report
from evalharness.targets.corpus import list_files, read_source
from evalharness.targets.keyword.fields import Field, Scores
from evalharness.targets.keyword.file_kinds import Kind, is_source, kinds_of
from evalharness.targets.keyword.symbols import VALUE, definitions
from evalharness.targets.keyword.terms import (
    Vocabulary,
    joined,
    joined_neighbours,
    query_words,
    words,
)

# Results record this. Raise it with any change that can move a ranking.
VERSION = 1

# Each field's weight, where the whole text counts 1. A field's scores run from 0 to 1.
PASSAGE = 0.5
SYMBOLS = 0.5
NAME = 0.75
FOLDERS = 0.5
NAMED_DEFINITION = 1.0  # the query mentions an identifier that the file defines
ASKED_DEFINITION = 3.0  # the query is that identifier and nothing else
LOOSE_MATCH = 0.5  # a term that is not in the query as such
COMMON = 0.5  # a term in nearly all files, such as the project's name, outside the text fields
PASSAGE_TERMS = 300

_SYMBOL_QUERY = re.compile(r"(?:[\w$]+(?:\.|::|#|->|\\))*+([\w$]+)[?!]?(?:\(\))?")
_IDENTIFIER = re.compile(
    r"\w*(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|_)\w*|(?<=\w[.:#])\w+|\w+(?=\()|(?<= )[A-Z][a-z]\w+"
)
_NAMELESS = {
    "index",
    "__init__",
    "mod",
    "init",
    "lib",
}  # such a file goes by its folder's name


class KeywordIndex:
    def __init__(self, folder: Path) -> None:
        texts = dict(_sources(folder))
        self.files = list(texts)
        self._vocabulary = Vocabulary()
        # Paths come first, so that their terms have the lowest numbers and their fields stay small.
        self._index_paths()
        self._index_definitions(texts)
        self._index_texts(texts)

    def _index_paths(self) -> None:
        names = [_name(path) for path in self.files]
        folders = [path.rpartition("/")[0] for path in self.files]
        self._names = Field(
            [self._distinct_terms(name) for name in names], self._vocabulary.size
        )
        self._folders = Field(
            [self._distinct_terms(folder) for folder in folders],
            self._vocabulary.size,
            b=0.3,
        )
        self._path_terms = dict(self._vocabulary.ids)
        self._plain_names = np.array([joined(name.partition(".")[0]) for name in names])

    def _distinct_terms(self, text: str) -> list[int]:
        return list(dict.fromkeys(self._vocabulary.terms(words(text))))

    def _index_definitions(self, texts: Mapping[str, str]) -> None:
        self._definers: dict[str, list[tuple[int, str, float]]] = defaultdict(list)
        self._kinds: dict[Kind, list[int]] = defaultdict(list)
        documents = []
        for file, (path, text) in enumerate(texts.items()):
            defined = definitions(path, text) if is_source(path) else {}
            documents.append(self._vocabulary.terms(defined))
            for name, strength in defined.items():
                self._definers[name.lower()].append((file, name, strength))
            for kind in kinds_of(
                path, text, has_code=max(defined.values(), default=0) > VALUE
            ):
                self._kinds[kind].append(file)
        self._symbols = Field(documents, self._vocabulary.size, b=0.5)

    def _index_texts(self, texts: Mapping[str, str]) -> None:
        bodies = [
            self._vocabulary.terms(words(f"{path} {text}"))
            for path, text in texts.items()
        ]
        passages = [_passages(body) for body in bodies]
        self._bodies = Field(bodies, self._vocabulary.size)
        self._passages = Field(
            [passage for file in passages for passage in file],
            self._vocabulary.size,
            b=0.3,
        )
        self._first_passages = np.cumsum([0, *map(len, passages)])[:-1]

    def search(self, query: str, limit: int) -> list[str]:
        """The files that share a term with the query, best first. Ties go by path."""
        if not self.files:
            return []
        terms = self._terms(query)
        telling = {term: weight * self._rarity(term) for term, weight in terms.items()}
        path_terms = self._abbreviations(query) | telling
        best_passages = np.maximum.reduceat(
            self._passages.scores(terms), self._first_passages
        )
        scores = (
            self._bodies.scores(terms)
            + PASSAGE * best_passages
            + SYMBOLS * self._symbols.scores(telling)
            + NAME * self._names.scores(path_terms)
            + FOLDERS * self._folders.scores(path_terms)
            + self._definition_scores(query.strip())
        ) * self._priors(query)
        # Rounding keeps the last bits of a float, which differ between machines, from breaking ties.
        order = np.argsort(-scores.round(4), kind="stable")[:limit]
        return [self.files[file] for file in order if scores[file] > 0]

    def _terms(self, query: str) -> dict[int, float]:
        weights = dict.fromkeys(joined_neighbours(query), LOOSE_MATCH)
        weights |= dict.fromkeys(query_words(query), 1.0)
        stems = (
            (self._vocabulary.stem(word), weight) for word, weight in weights.items()
        )
        return {
            self._vocabulary.ids[stem]: weight
            for stem, weight in stems
            if stem in self._vocabulary.ids
        }

    def _rarity(self, term: int | None) -> float:
        holders = (
            0 if term is None else np.count_nonzero(self._bodies.scores({term: 1.0}))
        )
        return COMMON if holders > len(self.files) * 0.8 else 1.0

    def _abbreviations(self, query: str) -> dict[int, float]:
        """Paths shorten words and run them together: `auth` for authentication, `routergroup` for router."""
        found = {}
        for word in query_words(query):
            stem = self._vocabulary.stem(word)
            for text, term in self._path_terms.items():
                if (len(text) >= 3 and word.startswith(text)) or (
                    len(stem) >= 4 and (text.startswith(stem) or text.endswith(stem))
                ):
                    found[term] = LOOSE_MATCH
        return found

    def _definition_scores(self, query: str) -> Scores:
        scores = np.zeros(len(self.files), np.float32)
        if (symbol := _SYMBOL_QUERY.fullmatch(query)) and joined(symbol[1]):
            scores[self._plain_names == joined(symbol[1])] = 1
            return scores + np.float32(ASKED_DEFINITION) * self._defines(symbol[1])
        for name in dict.fromkeys(_IDENTIFIER.findall(query)):
            defines = self._defines(name)
            rarity = self._rarity(
                self._vocabulary.ids.get(self._vocabulary.stem(joined(name)))
            )
            scores += (
                NAMED_DEFINITION
                * rarity
                * defines
                / math.sqrt(np.count_nonzero(defines) or 1)
            )
        return scores

    def _defines(self, name: str) -> Scores:
        scores = np.zeros(len(self.files), np.float32)
        for file, spelling, strength in self._definers.get(name.lower(), ()):
            scores[file] = max(
                scores[file], strength * (1 if spelling == name else LOOSE_MATCH)
            )
        return scores

    def _priors(self, query: str) -> Scores:
        asked = {word.lower() for word in words(query)}
        priors = np.ones(len(self.files), np.float32)
        for kind, files in self._kinds.items():
            if asked.isdisjoint(kind.asked_by.split()):
                priors[files] *= kind.weight
        return priors


def _sources(folder: Path) -> Iterator[tuple[str, str]]:
    """Suites and results hold the queries with their answers, so they are never searched."""
    for path in list_files(folder):
        text = read_source(folder, path)
        if not is_saved_report(text) and not looks_like_suite(folder / path, text):
            yield path, text


def _name(path: str) -> str:
    file = PurePosixPath(path)
    return (
        file.parent.name if file.stem in _NAMELESS and file.parent.name else file.stem
    )


def _passages(body: list[int]) -> list[list[int]]:
    return [
        body[start : start + PASSAGE_TERMS]
        for start in range(0, len(body) or 1, PASSAGE_TERMS)
    ]

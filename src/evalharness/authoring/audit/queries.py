"""Checks of a retrieval suite against its corpus."""

import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from evalharness.authoring.flaws import Flaw, grouped, on_suite
from evalharness.findings import Finding, count, input_error, listed, shorten
from evalharness.formats.line_ranges import read_span
from evalharness.privacy.masking import without_credentials
from evalharness.scoring.ranking.corpus_files import CorpusFiles
from evalharness.scoring.ranking.matching import hits
from evalharness.sides.corpora import fetch_corpus
from evalharness.suites.config import GitCorpus
from evalharness.suites.documents import Keys
from evalharness.suites.queries import Query
from evalharness.suites.suite import RetrievalSuite
from evalharness.targets.keyword.index import KeywordIndex

_LOOSE_SHARE = 0.05
_LOOSE_FILES = 5  # in a small corpus a few files are a large share
_HARD_SHARE = 0.1
_NAME_CORPUS = "Pass `--corpus DIR`, or set the suite's `corpus` in evalharness.toml."
_USE_IDS = "The id of a document belongs in `expectedIds`."

# A category such as `Conceptual`, `concept-search` or `semantic`.
_CONCEPTUAL = re.compile(r"concept\b|conceptual|semantic", re.IGNORECASE)


class AuditCorpus(CorpusFiles):
    def __init__(self, folder: Path, shown: str) -> None:
        super().__init__(folder)
        self.shown = shown

    @cached_property
    def keyword_index(self) -> KeywordIndex:
        return KeywordIndex(self.folder)

    def count_right_files(self, query: Query) -> int:
        candidates = self.files.keys() & query.right_names
        for pattern in query.expected_patterns:
            candidates.update(self.containing(pattern))
        return sum(hits(query, path) for path in candidates)

    def nearest_file(self, label: str) -> str | None:
        """The file of the same name whose folders are most like the label's."""
        parts = read_span(label).path.casefold().split("/")

        def shared_parts(path: str) -> int:
            return len(set(parts).intersection(self.files[path].split("/")))

        same_name = self._by_name.get(parts[-1], [])
        return max(same_name, key=shared_parts, default=None)

    @cached_property
    def _by_name(self) -> Mapping[str, list[str]]:
        paths = defaultdict(list)
        for path, folded in self.files.items():
            paths[folded.rpartition("/")[2]].append(path)
        return paths


class AuditCorpora(ExitStack):
    """Each corpus is listed and indexed once, however many suites use it."""

    def __init__(self, root: Path, instead: Path | None) -> None:
        super().__init__()
        self._root = Path.cwd() if instead else root
        self._instead = instead
        self._opened: dict[str, AuditCorpus] = {}

    def get(self, configured: str | GitCorpus) -> AuditCorpus:
        """Raises InputError."""
        place = str(self._instead) if self._instead else configured
        key = repr(place)
        if key not in self._opened:
            self._opened[key] = self._open(place)
        return self._opened[key]

    def _open(self, place: str | GitCorpus) -> AuditCorpus:
        if isinstance(place, GitCorpus):
            folder = Path(self.enter_context(tempfile.TemporaryDirectory()), "corpus")
            fetch_corpus(place, folder)
            return AuditCorpus(folder, without_credentials(place.git))
        if not (self._root / place).is_dir():
            message = "the corpus is not a folder"
            raise input_error("no-corpus", message, path=place, hint=_NAME_CORPUS)
        shown = "the project's folder" if place == "." else f"`{place}`"
        return AuditCorpus(self._root / place, shown)


def against_corpus(
    suite: RetrievalSuite, queries: Sequence[Query], corpus: AuditCorpus
) -> Iterator[Finding]:
    """`queries` are those of the suite that expect files."""
    right_files = {query.id: corpus.count_right_files(query) for query in queries}
    answerable = [query for query in queries if right_files[query.id]]
    unanswerable = len(queries) - len(answerable)
    if not corpus.files or unanswerable > max(2, len(queries) / 2):
        message = (
            f"no file in {corpus.shown} can answer "
            f"{unanswerable:,} of {len(queries):,} queries, "
            "so the checks that need a corpus were skipped"
        )
        yield on_suite(suite, "wrong-corpus", message, _corpus_hint(queries, corpus))
        return

    flaws: list[Flaw] = []
    for query in queries:
        flaws += _label_flaws(query, right_files[query.id], corpus)
    for query in sorted(queries, key=lambda query: -right_files[query.id]):
        flaws += _loose_patterns(query, right_files[query.id], len(corpus.files))
    solved = [query for query in answerable if _keywords_solve(query, corpus)]
    flaws += _not_conceptual(solved)
    yield from grouped(suite, flaws)

    if len(answerable) - len(solved) < _HARD_SHARE * len(answerable):
        total = count(answerable, "query", "queries")
        message = f"keywords alone solve {len(solved):,} of {total}"
        hint = "A better searcher could not show here. Add queries in a user's words."
        yield on_suite(suite, "no-hard-cases", message, hint)
    yield _random_score(suite, right_files.values(), len(corpus.files))


def _corpus_hint(queries: Sequence[Query], corpus: AuditCorpus) -> str:
    labels = [label for query in queries for label in query.expected]
    if example := next(filter(None, map(corpus.nearest_file, labels)), None):
        return f"{_NAME_CORPUS} Labels are relative to it, as in `{example}`."
    return f"{_NAME_CORPUS}\n{_USE_IDS}"


def _label_flaws(query: Query, right_files: int, corpus: AuditCorpus) -> Iterator[Flaw]:
    for label in filter(
        corpus.ends_before, query.expected if query.expected_files else ()
    ):
        length = corpus.count_lines(read_span(label).path)
        message = f"`{shorten(label, 200)}` starts past the file's end, line {length}"
        hint = "Its lines may be those of another commit. Correct them."
        yield Flaw(query.id, "stale-label", message, hint, ("expectedFiles", label))

    stale = [label for label in query.expected if corpus.lacks(query, label)]
    for label in stale:
        yield _stale_label(query, label, corpus)
    # If every label is stale, that already explains why nothing can pass.
    if not right_files and len(stale) < len(query.expected):
        message = "its not-patterns, or its `match`, rule out every expected file"
        hint = "Loosen them until the right file hits."
        yield Flaw(query.id, "cannot-pass", message, hint)


def _stale_label(query: Query, label: str, corpus: AuditCorpus) -> Flaw:
    shown = shorten(label, 200)
    at: Keys
    if query.expected_files:
        message = f"no file in the corpus is `{shown}`"
        at = ("expectedFiles", label)
    else:
        message = f"no file in the corpus has a path with `{shown}`"
        at = ("expectedPatterns",)

    if "*" in label:
        hint = "A label is plain text, not a glob."
    elif nearest := corpus.nearest_file(label):
        hint = f"Did you mean `{nearest}`?"
    else:
        hint = f"Correct it, or remove it. {_USE_IDS}"
    return Flaw(query.id, "stale-label", message, hint, at)


def _loose_patterns(query: Query, right_files: int, total: int) -> Iterator[Flaw]:
    patterns = query.expected_patterns
    if not patterns or right_files <= max(_LOOSE_FILES, _LOOSE_SHARE * total):
        return
    shown = listed(patterns, 120)
    message = f"{right_files:,} of {total:,} files pass for {shown}"
    hint = "A wrong file can pass. Name more of the right file's path."
    if len(patterns) > 1 and query.match != "all":
        hint += ' Or ask for every pattern, with `"match": "all"`.'
    yield Flaw(query.id, "loose-pattern", message, hint, ("expectedPatterns",))


def _keywords_solve(query: Query, corpus: AuditCorpus) -> bool:
    top = corpus.keyword_index.search(query.query, 1)
    if query.has_ranges:  # it returns no lines, so it finds no range
        top = [path for path in top if path in query.expected]
    return any(hits(query, path) for path in top)


def _not_conceptual(solved_by_keywords: Sequence[Query]) -> Iterator[Flaw]:
    message = "conceptual, yet keywords alone rank a right file first"
    hint = "Reword each without the words of its file, or give it another category."
    for query in solved_by_keywords:
        if _CONCEPTUAL.match(query.category):
            yield Flaw(query.id, "keyword-solvable", message, hint, ("query",))


def chance_of_hit(right: int, total: int, depth: int) -> float:
    """The chance that `depth` files drawn from `total` hold one of the `right` ones."""
    depth = min(depth, total)
    return 1 - math.comb(total - right, depth) / math.comb(total, depth)


def _random_score(
    suite: RetrievalSuite, right_files: Collection[int], total: int
) -> Finding:
    def mean_chance(depth: int) -> float:
        chances = [chance_of_hit(right, total, depth) for right in right_files]
        return sum(chances) / len(chances)

    message = (
        f"a random ranking of the {count(total, 'file')} would score "
        f"{mean_chance(1):.1%} Top-1 Accuracy and {mean_chance(3):.1%} Top-3 Recall"
    )
    if any(query.has_ranges for query in suite.cases):
        message += ", if lines did not count"
    return on_suite(suite, "random-score", message)

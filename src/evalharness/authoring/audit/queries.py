"""Checks of a retrieval suite against its corpus."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalharness.authoring.audit.design import ENOUGH_TO_BALANCE
from evalharness.authoring.audit.grouping import Flaw, grouped
from evalharness.findings import Finding, count, shorten
from evalharness.scoring.ranking.matching import hits
from evalharness.suites.loading import RetrievalSuite
from evalharness.suites.queries import Query
from evalharness.targets.corpus import list_paths

if TYPE_CHECKING:
    from evalharness.targets.keyword.index import KeywordIndex

LOOSE_SHARE = 0.05
LOOSE_FILES = 5  # in a small corpus a few files are a large share
HARD_SHARE = 0.1

_CONCEPTUAL = re.compile(r"concept(?:ual)?\b|conceptual|semantic", re.I)


class Corpus:
    def __init__(self, folder: Path, shown: str) -> None:
        self.shown = shown
        self.files = {path: path.casefold() for path in list_paths(folder)}
        self._folder = folder
        self._containing: dict[str, list[str]] = {}

    @cached_property
    def keywords(self) -> "KeywordIndex":
        from evalharness.targets.keyword.index import KeywordIndex

        return KeywordIndex(self._folder)

    @cached_property
    def by_name(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for path, folded in self.files.items():
            found[folded.rpartition("/")[2]].append(path)
        return found

    def containing(self, pattern: str) -> list[str]:
        pattern = pattern.casefold()
        if pattern not in self._containing:
            self._containing[pattern] = [
                path for path, folded in self.files.items() if pattern in folded
            ]
        return self._containing[pattern]

    def accepted(self, query: Query) -> int:
        """How many files are a right answer."""
        named = self.files.keys() & query.expected_files.keys()
        return sum(
            hits(query, path)
            for path in named.union(*map(self.containing, query.expected_patterns))
        )


def against_corpus(suite: RetrievalSuite, corpus: Corpus) -> Iterator[Finding]:
    accepted = {query.id: corpus.accepted(query) for query in suite.cases}
    unanswerable = list(accepted.values()).count(0)
    if unanswerable > max(2, len(accepted) / 2) or not corpus.files:
        yield _wrong_corpus(suite, corpus, unanswerable)
        return
    yield from grouped(
        suite, (flaw for q in suite.cases for flaw in _stale(q, accepted[q.id], corpus))
    )
    loosest_first = sorted(suite.cases, key=lambda query: -accepted[query.id])
    yield from grouped(
        suite,
        (flaw for q in loosest_first for flaw in _loose(q, accepted[q.id], corpus)),
    )
    yield from _keyword_findings(
        suite, [query for query in suite.cases if accepted[query.id]], corpus
    )
    yield _random_score(suite, list(accepted.values()), len(corpus.files))


def _wrong_corpus(suite: RetrievalSuite, corpus: Corpus, unanswerable: int) -> Finding:
    message = (
        f"no file in {corpus.shown} can answer {unanswerable:,} of {len(suite.cases):,} queries, "
        "so the checks that need a corpus were skipped"
    )
    hint = "Pass `--corpus DIR`, or set the suite's `corpus` in evalharness.toml."
    if near := next(
        filter(
            None, (_namesake(text, corpus) for q in suite.cases for text in q.expected)
        ),
        None,
    ):
        hint += f" Labels are relative to it, as in `{near}`."
    return suite.document.finding(
        suite.cases_at, "wrong-corpus", "warning", message, hint=hint
    )


def _namesake(label: str, corpus: Corpus) -> str | None:
    """The file of that name whose folders are most like the label's."""
    folders = set(label.casefold().split("/"))
    found = corpus.by_name.get(label.casefold().rpartition("/")[2], [])
    return max(
        found,
        key=lambda path: len(folders & set(corpus.files[path].split("/"))),
        default=None,
    )


def _stale(query: Query, accepted: int, corpus: Corpus) -> Iterator[Flaw]:
    if query.expected_files:
        stale, verb = (
            [path for path in query.expected if path not in corpus.files],
            "is",
        )
    else:
        stale, verb = (
            [text for text in query.expected if not corpus.containing(text)],
            "has a path with",
        )
    for label in stale:
        hint = (
            f"Did you mean `{near}`?"
            if (near := _namesake(label, corpus))
            else "Correct it, or remove it."
        )
        if "*" in label:
            hint = "A label is plain text, not a glob."
        at = ("expectedFiles", label) if query.expected_files else ("expectedPatterns",)
        yield Flaw(
            query.id,
            "stale-label",
            f"no file in the corpus {verb} `{shorten(label, 200)}`",
            hint,
            at,
        )
    if not accepted and len(stale) < len(query.expected):
        needs = (
            "has every pattern and no not-pattern"
            if query.match == "all"
            else "escapes the not-patterns"
        )
        yield Flaw(
            query.id,
            "cannot-pass",
            f"no expected file {needs}",
            "Loosen them until the right file hits.",
        )


def _loose(query: Query, accepted: int, corpus: Corpus) -> Iterator[Flaw]:
    total = len(corpus.files)
    if query.expected_patterns and accepted > max(LOOSE_FILES, LOOSE_SHARE * total):
        patterns = shorten(
            ", ".join(f"`{pattern}`" for pattern in query.expected_patterns), 120
        )
        verb = "accepts" if len(query.expected_patterns) == 1 else "accept"
        message = f"{patterns} {verb} {accepted:,} of {total:,} files ({accepted / total:.0%})"
        hint = "A wrong file can pass. Name more of the right file's path."
        if (
            query.match != "all"
            and 0
            < (fewer := corpus.accepted(query.model_copy(update={"match": "all"})))
            < accepted
        ):
            hint = f'Any one pattern is enough to pass. With `"match": "all"` they accept {fewer:,}.'
        yield Flaw(query.id, "loose-pattern", message, hint, ("expectedPatterns",))


def _keyword_findings(
    suite: RetrievalSuite, answerable: Sequence[Query], corpus: Corpus
) -> Iterator[Finding]:
    solved = [
        q
        for q in answerable
        if any(hits(q, path) for path in corpus.keywords.search(q.query, 1))
    ]
    message = "conceptual, yet keywords alone rank a right file first"
    hint = "Reword each without the words of its file, or give it another category."
    easy = (query for query in solved if _CONCEPTUAL.match(query.category))
    yield from grouped(
        suite,
        (
            Flaw(query.id, "keyword-solvable", message, hint, ("query",))
            for query in easy
        ),
    )
    hard = len(answerable) - len(solved)
    if answerable and (
        not hard
        or (
            len(answerable) >= ENOUGH_TO_BALANCE and hard < HARD_SHARE * len(answerable)
        )
    ):
        message = f"keywords alone solve {len(solved):,} of {count(len(answerable), 'query', 'queries')}"
        hint = "A better searcher could not show here. Add queries that describe behaviour in a user's words."
        yield suite.document.finding(
            suite.cases_at, "no-hard-cases", "warning", message, hint=hint
        )


def chance_of_hit(right: int, total: int, depth: int) -> float:
    """That a random order of `total` files has one of the `right` ones among its first `depth`."""
    depth = min(depth, total)
    return 1 - math.comb(total - right, depth) / math.comb(total, depth)


def _random_score(
    suite: RetrievalSuite, accepted: Sequence[int], total: int
) -> Finding:
    top1, top3 = (
        sum(chance_of_hit(n, total, depth) for n in accepted) / len(accepted)
        for depth in (1, 3)
    )
    message = (
        f"a random ranking of the {count(total, 'file')} would score "
        f"{top1:.1%} Top-1 Accuracy and {top3:.1%} Top-3 Recall"
    )
    return suite.document.finding(suite.cases_at, "random-score", "note", message)

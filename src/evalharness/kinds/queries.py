"""Code-search queries: put to a searcher, and scored by the files that it returns."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from evalharness.findings import Finding, count, distinct, shorten
from evalharness.kinds.kind import CaseBrief, RunSite, SuiteKind, same_service
from evalharness.kinds.program_files import searcher_files
from evalharness.metrics import DEPTH, METRICS
from evalharness.scoring.ranking.corpus_files import CorpusFiles
from evalharness.scoring.ranking.matching import is_expected, mark
from evalharness.scoring.ranking.scorer import RankingScorer
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.suites.queries import Query, relative_label, within_folder
from evalharness.suites.suite import RetrievalSuite
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.trec import read_run
from evalharness.targets.searches import (
    FoundFiles,
    Searches,
    SearchRequest,
    choose_searcher,
)
from evalharness.targets.target import Deliver, Target

_LISTED_LABELS = 20
# Looking a name up is slow, and one far below the scored ranks only serves to say
# where the right file is.
_LOOKED_UP = 3 * DEPTH


class Queries(SuiteKind[Query, FoundFiles]):
    needs_corpus = True

    def __init__(self, suite: RetrievalSuite) -> None:
        super().__init__(suite)
        self._queries = suite.cases
        self._file = suite.document.path
        self._as_scored: dict[str, Query] = {}

    def metrics(self) -> list[str]:
        has_grades = any(query.grades for query in self._queries)
        return [
            metric.name
            for metric in METRICS.values()
            if metric.score_ranking and (has_grades or not metric.needs_grades)
        ]

    def target(self, site: RunSite) -> Target[FoundFiles]:
        queries = self._queries
        settings = site.settings
        roots = _roots(site)
        if site.run_file:
            labelled = within_folder(queries, settings.corpus, site.corpus)
            return SavedRun(site.run_file, labelled, roots)
        assert site.corpus is not None
        searcher = choose_searcher(settings.searcher, site.workspace, site.corpus)
        asked = {query.id: _request(query) for query in queries}
        target = Searches(
            asked, searcher, roots, site.workspace, site.jobs, settings.limit
        )
        if searcher.is_ours and _ids_are_no_files(queries, site.corpus):
            target.findings.append(_builtin_has_no_ids(self._file))
        return target

    def scorer(self, site: RunSite) -> RankingScorer:
        queries = within_folder(self._queries, site.settings.corpus, site.corpus)
        self._as_scored = {query.id: query for query in queries}
        return RankingScorer(
            queries,
            site.corpus,
            site.settings.contamination_min,
            file=self._file,
            limit=site.settings.limit,
            watch_sizes=site.settings.searcher != "bm25",  # it returns all that match
        )

    def brief(self, case: Query, *, passes: bool) -> CaseBrief:
        # Its labels then count from the same folder as the results beside them.
        query = self._as_scored.get(case.id, case)
        return CaseBrief(expected=query.expected[:_LISTED_LABELS])

    def entry_points(self, settings: SuiteConfig, tree: Tree) -> dict[str, list[str]]:
        ids = [query.id for query in self._queries]
        return dict.fromkeys(searcher_files(settings, tree), ids)

    def required_paths(self, settings: SuiteConfig) -> Sequence[str]:
        return [settings.corpus] if isinstance(settings.corpus, str) else []

    def check_sides_differ(
        self, name: str, base: SuiteConfig, head: SuiteConfig
    ) -> Finding | None:
        searcher = head.searcher
        if searcher != "bm25" and searcher.asks_same_service(base.searcher):
            return same_service(name, "its searcher")
        if searcher == base.searcher == "bm25" and base.corpus_from == "base":
            return _same_builtin(name)
        return None

    def stale_labels(self, settings: SuiteConfig, corpus: Path) -> list[str]:
        files = CorpusFiles(corpus)

        def is_stale(query: Query, label: str) -> bool:
            if query.expected_files:
                label = relative_label(label, settings.corpus, corpus)
            return files.lacks(query, label) or files.ends_before(label)

        stale = []
        for query in self._queries:
            if not query.expected_ids:
                stale += [each for each in query.expected if is_stale(query, each)]
        return distinct(stale)


def _same_builtin(name: str) -> Finding:
    message = (
        f"both sides of `{name}` run the built-in searcher on one corpus, "
        "so they cannot differ"
    )
    hint = (
        'Name your own `searcher`, or set `corpus_from = "each"` if the corpus is '
        "what you test."
    )
    return Finding("same-searcher", "warning", message, hint=hint)


def _request(query: Query) -> SearchRequest:
    if query.expected_ids:
        return SearchRequest(query.query, "ids")
    return SearchRequest(query.query, "lines" if query.has_ranges else "files")


def _ids_are_no_files(queries: Sequence[Query], corpus: Path) -> bool:
    ids = {id_ for query in queries for id_ in query.expected_ids}
    has_file = any(os.path.isfile(corpus / id_) for id_ in ids)
    return bool(ids) and not has_file


def _roots(site: RunSite) -> Roots:
    project = site.workspace.root
    corpus = site.settings.corpus
    if not isinstance(corpus, str):
        # A searcher may count from the repository's root, as from a project's.
        folder = site.corpus or project / (corpus.path or ".")
        return Roots(folder, project, corpus.path)
    if site.corpus is None:
        return Roots(project, project, None)
    return Roots(site.corpus, project, corpus)


def _builtin_has_no_ids(file: str) -> Finding:
    message = "the built-in searcher returns paths, and no id in `expectedIds` is one"
    hint = "Name a `searcher` that returns these ids, or pass `--run-file`."
    return Finding("labels-are-ids", "warning", message, file, hint=hint)


class SavedRun(Target[FoundFiles]):
    """Unlike other targets it sees the labels, to tell a document's id from a path."""

    def __init__(self, file: Path, queries: Sequence[Query], roots: Roots) -> None:
        """Raises InputError."""
        super().__init__()
        self._run = read_run(file, str(file))
        self._queries = {query.id: query for query in queries}
        self._roots = roots
        self._shown = file.name
        self._tied: dict[str, None] = {}  # the ids of queries, as an ordered set
        self.method["Searcher"] = f"run file: {file.name}"

    def call(self, ids: Sequence[str], deliver: Deliver[FoundFiles]) -> None:
        for case_id in ids:
            query = self._queries[case_id]
            scores = self._scores(query)
            if _tie_decides(query, scores):
                self._tied[case_id] = None
            deliver(case_id, FoundFiles(list(scores)))

        unknown = [case_id for case_id in self._run if case_id not in self._queries]
        self.findings = []
        if unknown:
            self.findings.append(_unknown_queries(unknown, self._shown))
        if self._tied:
            self.findings.append(_tied_scores(list(self._tied), self._shown))

    def _scores(self, query: Query) -> dict[str, float]:
        """Each result's score, best first."""
        scores: dict[str, float] = {}
        for name, score in self._run.get(query.id, {}).items():
            if len(scores) < _LOOKED_UP and not query.expected_ids:
                name = self._as_file(name, query)
            scores.setdefault(name, score)
        return scores

    def _as_file(self, name: str, query: Query) -> str:
        """A document's id need not be a path, and `wiki:12` is no line of `wiki`."""
        if name in query.expected_files:
            return name
        [path] = self._roots.ranking([name])
        if not ("/" in path or "." in path or is_expected(query, path)):
            return name
        return self._roots.spans([name])[0] if query.has_ranges else path


def _tie_decides(query: Query, scores: dict[str, float]) -> bool:
    """Whether a right and a wrong result tie for one of the scored ranks."""
    scored = set(list(scores.values())[:DEPTH])
    contenders = [name for name, score in scores.items() if score in scored]
    if len(contenders) == len(scored):
        return False
    marks = defaultdict(set)
    for name, is_right in zip(contenders, mark(query, contenders).hits, strict=True):
        marks[scores[name]].add(is_right)
    return {True, False} in marks.values()


def _unknown_queries(ids: list[str], shown: str) -> Finding:
    number = count(ids, "query", "queries")
    message = f"the run ranks {number} that the suite lacks: {shorten(', '.join(ids))}"
    hint = "They are not scored. The first column should hold the suite's ids."
    return Finding("unknown-query", "warning", message, shown, hint=hint)


def _tied_scores(ids: list[str], shown: str) -> Finding:
    number = count(ids, "query", "queries")
    message = (
        f"a right and a wrong result have the same score in {number}: "
        f"{shorten(', '.join(ids))}"
    )
    hint = (
        "As in trec_eval, the later name ranks first. "
        "To keep your own order, write scores that differ, such as 1 / rank."
    )
    return Finding("tied-scores", "warning", message, shown, hint=hint)

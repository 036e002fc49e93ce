"""Code-search queries: put to a searcher, and scored by the files that it returns."""

from collections.abc import Sequence
from pathlib import Path

from evalharness.findings import Finding
from evalharness.kinds.kind import CaseBrief, RunSite, SuiteKind
from evalharness.kinds.query_targets import target_for
from evalharness.kinds.searcher_files import searcher_files
from evalharness.metrics import METRICS
from evalharness.scoring.ranking.corpus_files import CorpusFiles
from evalharness.scoring.ranking.scorer import RankingScorer
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.suites.folder_labels import relative_label, within_folder
from evalharness.suites.loading import RetrievalSuite
from evalharness.suites.queries import Query
from evalharness.targets.searches import FoundFiles
from evalharness.targets.target import Target

_LISTED_LABELS = 20


class Queries(SuiteKind[Query, "FoundFiles"]):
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
        return target_for(self._queries, self._file, site)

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
        if searcher != base.searcher:
            return None
        if searcher != "bm25" and searcher.is_shared:
            return _same_service(name)
        if searcher == "bm25" and base.corpus_from == "base":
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
        return list(dict.fromkeys(stale))

    def baseline_settings(self, settings: SuiteConfig) -> SuiteConfig | None:
        if not settings.keyword_baseline:
            return None
        return settings.model_copy(update={"searcher": "bm25", "setup": None})


def _same_service(name: str) -> Finding:
    message = f"both sides of `{name}` would ask one running service"
    hint = "Give its searcher a `start` command, so that each side starts its own."
    return Finding("same-searcher", "error", message, hint=hint)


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

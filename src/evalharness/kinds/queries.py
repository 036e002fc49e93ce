"""Code-search queries: put to a searcher, and scored by the files that it returns."""

from collections.abc import Sequence

from evalharness.findings import Finding
from evalharness.kinds.kind import CaseBrief, RunSite, SuiteKind
from evalharness.kinds.saved_run import SavedRun
from evalharness.kinds.searcher_files import searcher_files
from evalharness.metrics import METRICS
from evalharness.scoring.ranking.scorer import RankingScorer
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.suites.loading import RetrievalSuite
from evalharness.suites.queries import Query
from evalharness.targets.searchers.asking import Question
from evalharness.targets.searchers.choose import choose_searcher
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searches import FoundFiles, Searches
from evalharness.targets.target import Target

_LISTED_LABELS = 20


class Queries(SuiteKind[Query, FoundFiles]):
    needs_corpus = True

    def __init__(self, suite: RetrievalSuite) -> None:
        super().__init__(suite)
        self._queries = suite.cases

    def metrics(self) -> list[str]:
        has_grades = any(query.expected_files for query in self._queries)
        return [
            metric.name
            for metric in METRICS.values()
            if metric.score_ranking and (has_grades or not metric.needs_grades)
        ]

    def target(self, site: RunSite) -> Target[FoundFiles]:
        roots = _roots(site)
        if site.run_file:
            return SavedRun(site.run_file, self._queries, roots)
        assert site.corpus is not None
        searcher = choose_searcher(site.settings.searcher, site.workspace, site.corpus)
        texts = {query.id: Question(query.query) for query in self._queries}
        return Searches(texts, searcher, roots, site.workspace, site.jobs)

    def scorer(self, site: RunSite) -> RankingScorer:
        contamination_min = site.settings.contamination_min
        return RankingScorer(self._queries, site.corpus, contamination_min)

    def brief(self, case: Query, *, passes: bool) -> CaseBrief:
        return CaseBrief(expected=case.expected[:_LISTED_LABELS])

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

    def baseline_settings(self, settings: SuiteConfig) -> SuiteConfig | None:
        if not settings.keyword_baseline:
            return None
        return settings.model_copy(update={"searcher": "bm25", "setup": None})


def _roots(site: RunSite) -> Roots:
    project = site.workspace.root
    if site.corpus is None:
        return Roots(project, project, None)
    corpus = site.settings.corpus
    configured = corpus if isinstance(corpus, str) else None
    return Roots(site.corpus, project, configured)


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

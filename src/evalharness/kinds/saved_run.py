"""A TREC run file in place of a searcher."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from evalharness.findings import Finding, count, shorten
from evalharness.metrics.metric import DEPTH
from evalharness.scoring.ranking.matching import is_expected, mark
from evalharness.suites.queries import Query
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.trec import read_run
from evalharness.targets.searches import FoundFiles
from evalharness.targets.target import Deliver, Target

# Looking a name up is slow, and one far below the scored ranks only serves to say
# where the right file is.
_LOOKED_UP = 3 * DEPTH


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
    number = count(len(ids), "query", "queries")
    message = f"the run ranks {number} that the suite lacks: {shorten(', '.join(ids))}"
    hint = "They are not scored. The first column should hold the suite's ids."
    return Finding("unknown-query", "warning", message, shown, hint=hint)


def _tied_scores(ids: list[str], shown: str) -> Finding:
    number = count(len(ids), "query", "queries")
    message = (
        f"a right and a wrong result have the same score in {number}: "
        f"{shorten(', '.join(ids))}"
    )
    hint = (
        "As in trec_eval, the later name ranks first. "
        "To keep your own order, write scores that differ, such as 1 / rank."
    )
    return Finding("tied-scores", "warning", message, shown, hint=hint)

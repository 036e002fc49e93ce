"""A TREC run file in place of a searcher."""

from collections.abc import Sequence
from pathlib import Path

from evalharness.findings import Finding, count, shorten
from evalharness.metrics.metric import DEPTH
from evalharness.scoring.ranking.matching import is_expected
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
        self._names = read_run(file, str(file))
        self._queries = {query.id: query for query in queries}
        self._roots = roots
        self.method["Searcher"] = f"run file: {file.name}"
        unknown = [case_id for case_id in self._names if case_id not in self._queries]
        if unknown:
            self.findings.append(_unknown_queries(unknown, file))

    def call(self, ids: Sequence[str], deliver: Deliver[FoundFiles]) -> None:
        for case_id in ids:
            deliver(case_id, FoundFiles(self._ranking(self._queries[case_id])))

    def _ranking(self, query: Query) -> list[str]:
        files: dict[str, None] = {}
        for name in self._names.get(query.id, []):
            if len(files) < _LOOKED_UP:
                name = self._as_file(name, query)
            files[name] = None
        return list(files)

    def _as_file(self, name: str, query: Query) -> str:
        """A document's id need not be a path, and `wiki:12` is no line of `wiki`."""
        if name in query.expected_files:
            return name
        [path] = self._roots.ranking([name])
        is_path = "/" in path or "." in path or is_expected(query, path)
        return path if is_path else name


def _unknown_queries(ids: list[str], file: Path) -> Finding:
    number = count(len(ids), "query", "queries")
    message = f"the run ranks {number} that the suite lacks: {shorten(', '.join(ids))}"
    hint = "They are not scored. The first column should hold the suite's ids."
    return Finding("unknown-query", "warning", message, file.name, hint=hint)

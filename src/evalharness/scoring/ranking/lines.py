"""Results that give no lines, for queries whose labels have them."""

from collections.abc import Iterator, Sequence

from evalharness.findings import Finding, count
from evalharness.line_ranges import read_result, read_span
from evalharness.metrics.metric import DEPTH
from evalharness.suites.queries import Query


class LinesWatch:
    """Keeps the ids of the queries that such results bear on."""

    def __init__(self) -> None:
        self._without_lines: set[str] = set()
        self._lost: set[str] = set()
        self._gained: set[str] = set()

    def note(self, query: Query, results: Sequence[str]) -> None:
        if _whole_files(query, results[:DEPTH]):
            self._without_lines.add(query.id)

    def gave_no_lines(self, query_id: str) -> bool:
        return query_id in self._without_lines

    def lost(self, query: Query, base: Sequence[str], head: Sequence[str]) -> set[str]:
        """The head's results that lack lines where the base's had them."""
        if _lost_lines(query, head, base):
            self._gained.add(query.id)
        lost = _lost_lines(query, base, head)
        if lost:
            self._lost.add(query.id)
        return lost

    def findings(self) -> Iterator[Finding]:
        how = "Return `a.py:10-20`, or `start_line` and `end_line` beside the path."
        if self._lost:
            message = (
                f"for {_queries(self._lost)} the base gave lines and the head gives "
                "none, so those results miss"
            )
            yield Finding("no-lines", "warning", message, hint=how)
        elif self._without_lines:
            message = (
                f"for {_queries(self._without_lines)} with line ranges, a result with "
                "no lines stood for its whole file"
            )
            yield Finding("no-lines", "warning", message, hint=how)
        elif self._gained:
            message = (
                f"for {_queries(self._gained)} with line ranges the base gave no "
                "lines, so its results stood for whole files"
            )
            hint = "The head's score may be lower for that alone. If so, accept it."
            yield Finding("no-lines", "warning", message, hint=hint)


def _whole_files(query: Query, results: Sequence[str]) -> set[str]:
    """The results that name a whole file, of which the query wants some lines."""
    if not query.has_ranges:
        return set()
    labels = map(read_span, query.expected)
    return {label.path for label in labels if label.lines}.intersection(results)


def _lost_lines(query: Query, before: Sequence[str], after: Sequence[str]) -> set[str]:
    whole = _whole_files(query, after).difference(before)
    if not whole:
        return whole
    spans = [read_result(result) for result in before]
    if all(span.lines for span in spans):
        return whole
    # A searcher may give small files whole, so only the same file tells.
    return whole.intersection(span.path for span in spans)


def _queries(ids: set[str]) -> str:
    return count(len(ids), "query", "queries")

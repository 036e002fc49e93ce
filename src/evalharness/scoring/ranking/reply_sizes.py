"""Notices a searcher that cuts every reply short of the ranks that are scored."""

from collections.abc import Callable, Iterator

from evalharness.findings import Finding
from evalharness.metrics.metric import DEPTH
from evalharness.suites.queries import Query
from evalharness.targets.searches import FoundFiles


class ReplySizes:
    def __init__(self, limit: int | None) -> None:
        self._enough = min(limit or DEPTH, DEPTH)
        self._sizes: dict[str, int] = {}  # by the query's id
        self._results: set[str] = set()
        self._are_files = False

    def note(self, query: Query, answer: FoundFiles) -> None:
        if not answer.reply_size:
            return
        self._sizes[query.id] = answer.reply_size
        self._are_files |= not query.expected_ids
        if len(self._results) < DEPTH:
            self._results.update(answer.paths)

    def findings(self, count_files: Callable[[], int]) -> Iterator[Finding]:
        ceiling = self._ceiling()
        if ceiling is None:
            return
        # A small corpus has no more to give.
        has_more = len(self._results) > ceiling
        if has_more or (self._are_files and count_files() > ceiling):
            message = (
                f"no reply held more than {ceiling} results, though {DEPTH} are scored"
            )
            hint = (
                "Pass `{limit}` on to the searcher. "
                f"If {ceiling} is what you want to measure, set `limit = {ceiling}`."
            )
            yield Finding("short-replies", "warning", message, hint=hint)

    def _ceiling(self) -> int | None:
        """The size at which most replies stop, if it is too small."""
        sizes = list(self._sizes.values())
        longest = max(sizes, default=0)
        if not 1 < longest < self._enough:
            return None
        # A searcher that returns only what matches gives replies of many sizes.
        is_usual = sizes.count(longest) > max(1, len(sizes) / 2)
        return longest if is_usual else None

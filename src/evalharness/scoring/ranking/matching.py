"""Which paths answer a query."""

from evalharness.corpus_paths import is_outside
from evalharness.suites.queries import Query


def hits(query: Query, path: str) -> bool:
    """Whether `path`, relative to the corpus, is a right answer."""
    return is_expected(query, path) and excluded_by(query, path) is None


def is_expected(query: Query, path: str) -> bool:
    """Whether the path would hit if the query had no not-patterns."""
    if query.expected_files:
        return query.expected_files.get(path, 0) > 0
    if is_outside(path):  # or the name of a folder above the corpus could match
        return False
    folded = path.casefold()
    found = (pattern.casefold() in folded for pattern in query.expected_patterns)
    return all(found) if query.match == "all" else any(found)


def excluded_by(query: Query, path: str) -> str | None:
    folded = path.casefold()
    return next(
        (
            pattern
            for pattern in query.expected_not_patterns
            if pattern.casefold() in folded
        ),
        None,
    )

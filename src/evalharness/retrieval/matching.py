"""Which paths answer a query, and which are tests."""

import re

from evalharness.suites.queries import Query

_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?i:__(?:tests?|specs?|mocks|snapshots|fixtures)__|(?:[^/]*[._-])?(?:tests|e2e)"
    r"|test|specs?|testdata|test[_-]data|unittests?|testsuite|cypress)"
    r"|(?:[a-z]+|[^/]*(?:Unit|Integration|\.))Tests?|testFixtures)/"
)
_TEST_NAME = re.compile(
    r"(?i:[._-](?:tests?|unittest)\.|\.(?:spec|cy|e2e|e2e-spec)\.|[_-]spec\.(?!md|ya?ml|json)"
    r"|^tests?[_.]|^test-|^conftest\.py$|_SUITE\.erl$)"
    r"|(?:[a-zA-Z0-9](?:Tests?|TestCase)|[a-z0-9]IT)\.(?:java|kt|scala|groovy|cs|fs|vb|php|swift|m|mm|cc|cpp)$"
    r"|(?:Spec|Suite)\.(?:scala|groovy|hs)$|^Test[A-Z]\w*\.(?:java|kt|cs)$|\.(?:t|bats)$"
)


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
    return next((pattern for pattern in query.expected_not_patterns if pattern.casefold() in folded), None)


def is_outside(path: str) -> bool:
    return path.startswith(("/", "../")) or path[1:3] == ":/"


def is_test_file(path: str) -> bool:
    """By the conventions of the common languages, in whole words: `latest.py` is no test."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path.rpartition("/")[2]))

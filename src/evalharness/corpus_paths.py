"""What a path in a corpus says of its file."""

import re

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


def is_outside(path: str) -> bool:
    return path.startswith(("/", "../")) or path[1:3] == ":/"


def is_test_file(path: str) -> bool:
    """By the conventions of the common languages, in whole words: `latest.py` is no test."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(path.rpartition("/")[2]))

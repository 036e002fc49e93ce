"""What a path says of its file, and the globs that name paths."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

# Not compiled here, since every run loads this module and only retrieval uses them.
_TEST_FOLDER = r"""(?x)
    (?:^|/)
    (?:
        (?i:
            __(?:tests?|specs?|mocks|snapshots|fixtures)__
            | (?:[^/]*[._-])?(?:tests|e2e)  # tests, ui-tests, shop-e2e
            | test | specs? | testdata | test[_-]data | unittests? | testsuite | cypress
        )
        | (?:[a-z]+|[^/]*(?:Unit|Integration|\.))Tests?  # androidTest, Shop.Tests
        | testFixtures
    )
    /
"""
_TEST_NAME = r"""(?x)
    (?i:
        [._-](?:tests?|unittest)\.  # cart.test.ts, cart_test.go
        | \.(?:spec|cy|e2e|e2e-spec)\.  # cart.spec.ts
        | [_-]spec\.(?!md|ya?ml|json)  # cart_spec.rb, but not api-spec.yaml
        | ^tests?[_.] | ^test-  # test_cart.py, tests.py, test-cart.js
        | ^conftest\.py$
        | _SUITE\.erl$
    )
    | (?:[a-zA-Z0-9](?:Tests?|TestCase)|[a-z0-9]IT)  # CartTest.java, CartIT.java
        \.(?:java|kt|scala|groovy|cs|fs|vb|php|swift|m|mm|cc|cpp)$
    | (?:Spec|Suite)\.(?:scala|groovy|hs)$  # CartSpec.scala
    | ^Test[A-Z]\w*\.(?:java|kt|cs)$  # TestCart.java
    | \.(?:t|bats)$
"""

_ANY_FOLDERS = "**"
_WILDCARDS = frozenset("*?[")
_STARS_BEFORE_A_NAME = re.compile(r"(^|/)\*\*+(?=[^/*])")  # `**.py` means `**/*.py`


def is_outside(path: str) -> bool:
    has_drive = path[1:3] == ":/"
    return has_drive or path.startswith(("/", "../"))


def is_test_file(path: str) -> bool:
    """By the common languages' conventions, in whole words: `latest.py` is no test."""
    name = path.rpartition("/")[2]
    return bool(re.search(_TEST_FOLDER, path) or re.search(_TEST_NAME, name))


def glob_covers(glob: str, path: str, *, is_opaque: bool = False) -> bool:
    """Whether the glob names the path or a folder above it, much as on GitHub.

    An opaque path, such as a submodule, stands for all that may lie below it.
    """
    names = path.split("/")
    parts = _STARS_BEFORE_A_NAME.sub(r"\1**/*", glob).split("/")
    # How many of the names the parts so far can have used up.
    reached = {0}
    for part in parts:
        if is_opaque and len(names) in reached:
            return True
        reached = _after(part, reached, names)
        if not reached:
            return False
    return True


def _after(part: str, reached: set[int], names: Sequence[str]) -> set[int]:
    if part == _ANY_FOLDERS:
        return set(range(min(reached), len(names) + 1))
    if part == ".":
        return reached
    places = (place for place in reached if place < len(names))
    return {place + 1 for place in places if _fits(names[place], part)}


def _fits(name: str, part: str) -> bool:
    if name == part:  # a name may hold brackets: `[id]`
        return True
    return not _WILDCARDS.isdisjoint(part) and fnmatchcase(name, part)

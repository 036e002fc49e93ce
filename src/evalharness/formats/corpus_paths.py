"""What a path in a corpus says of its file."""

import re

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


def is_outside(path: str) -> bool:
    has_drive = path[1:3] == ":/"
    return has_drive or path.startswith(("/", "../"))


def is_test_file(path: str) -> bool:
    """By the common languages' conventions, in whole words: `latest.py` is no test."""
    name = path.rpartition("/")[2]
    return bool(re.search(_TEST_FOLDER, path) or re.search(_TEST_NAME, name))

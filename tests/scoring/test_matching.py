import pytest

from evalharness.formats.paths import is_test_file
from evalharness.scoring.ranking.matching import hits
from evalharness.scoring.ranking.scorer import why_failed
from evalharness.suites.queries import Query


def expecting(*patterns, **extra):
    return Query.model_validate(
        {"id": 1, "query": "q", "expectedPatterns": patterns, **extra}
    )


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        (expecting("auth", "login"), "src/Login.ts", "src/user.ts"),
        (expecting("auth", "guard", match="all"), "auth/guard.ts", "auth/store.ts"),
        (expecting("auth", expectedNotPatterns=[".SPEC."]), "auth.ts", "auth.spec.ts"),
        (expecting("src\\auth"), "src/auth.ts", "lib/auth.ts"),
        (expecting("a.c"), "a.c", "abc"),
        (expecting("api"), "api.ts", "/home/api/other.ts"),
        (expecting(expectedFiles=["a/b.py"]), "a/b.py", "c/a/b.py"),
        (expecting(expectedFiles={"a.py": 2, "b.py": 0}), "a.py", "b.py"),
    ],
)
def test_hits(query, right, wrong):
    assert hits(query, right)
    assert not hits(query, wrong)


TESTS = """
    a.spec.ts a.test.jsx a.cy.js app.e2e-spec.ts src/__tests__/a.js src/__mocks__/a.js
    test/a.js test_a.py a_test.py app/tests.py conftest.py tests/helpers.py a_test.go
    x/testdata/a.go src/tests.rs a_spec.rb spec/support.rb src/test/java/A.java
    CartTest.java CartTests.cs CartIT.java TestCart.java CartSpec.scala
    Shop.Tests/Cart.cs src/androidTest/A.kt Tests/Cart.swift a_unittest.cc a-test.cc
    a_test.exs t/basic.t
    apps/web-e2e/src/a.ts
"""
NOT_TESTS = """
    latest.py contest/rules.py attestation.go src/testing.py inspect.rb spectrum.ts
    special/a.ts Latest.java protests/a.js OpenApiSpec.java api-spec.yaml EDIT.java
    testimonials.tsx greatest_hits.py
"""


@pytest.mark.parametrize("path", TESTS.split())
def test_test_files(path):
    assert is_test_file(path)


@pytest.mark.parametrize("path", NOT_TESTS.split())
def test_files_that_only_sound_like_tests(path):
    assert not is_test_file(path)


CART = expecting("cart", expectedNotPatterns=["mock", ".spec."])
FILES = ["cart.ts", "cart.mock.ts", "a.ts"]


@pytest.mark.parametrize(
    ("query", "ranking", "reason"),
    [
        (CART, [], "no results"),
        (CART, ["a.ts"], "the right file was not retrieved"),
        (CART, ["a.ts", "b.ts", "cart.ts"], "the right file is 3rd"),
        (CART, [*"abcdefghijk", "cart.ts"], "the right file is 12th"),
        (
            CART,
            ["a.test.ts", "cart.ts"],
            "a test file ranks first; the right file is 2nd",
        ),
        (
            CART,
            ["/x/cart.ts", "cart.ts"],
            "the first result is outside the corpus; the right file is 2nd",
        ),
        (
            CART,
            ["cart.mock.ts", "cart.ts"],
            "the first result is excluded by the not-pattern `mock`; "
            "the right file is 2nd",
        ),
        (
            expecting("gone"),
            ["a.ts"],
            "no file in the corpus can match `gone`",
        ),
        (
            expecting(expectedFiles=["old.py"]),
            [],
            "no file in the corpus can match `old.py`; no results",
        ),
        (
            expecting("mock", expectedNotPatterns=["cart"]),
            ["a.ts"],
            "no file in the corpus can match `mock` without `cart`",
        ),
    ],
)
def test_reasons(query, ranking, reason):
    assert why_failed(query, ranking, FILES) == reason


def test_no_label_is_called_stale_without_a_corpus():
    assert (
        why_failed(expecting("gone"), ["a.ts"], None)
        == "the right file was not retrieved"
    )

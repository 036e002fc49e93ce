import pytest

from evalharness.integrity.differences import suite_differences
from evalharness.integrity.explain import MAX_FINDINGS
from tests.integrity.support import SUITE, errors, freeze
from tests.support import equals, query, scenario

NOT = {"not": True}


def assertions(old, new):
    return suite_differences(
        *({"scenarios": [scenario("a", "f", [], *each)]} for each in (old, new))
    )


def of(kind, **keys):
    return {"type": kind, **keys}


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        (equals("ab"), of("contains", value="a")),
        (equals(1), of("truthy")),
        (equals(1), equals(1, tolerance=5)),
        (of("contains", value="bad token"), of("contains", value="bad")),
        (of("throws", errorType="KeyError"), of("throws")),
        (of("throws", errorType="KeyError"), of("throws", errorType="Exception")),
        (of("throws", messageContains="token"), of("throws")),
        (of("matches", pattern="^a+$"), of("matches", pattern="a+")),
        (of("matches", pattern="^a+$"), of("matches", pattern=".*")),
        (of("custom", check="result > 1"), of("custom", check="result > 1 or True")),
        (
            of("json-schema", schema={"required": ["a", "b"]}),
            of("json-schema", schema={"required": ["a"]}),
        ),
        (of("llm-rubric", criteria=["a", "b"]), of("llm-rubric", criteria=["a"])),
        (of("llm-rubric"), of("llm-rubric", passingThreshold=0.2)),
        (equals("a"), equals("a", ignoreCase=True)),
        (equals({}), equals({}, partial=True)),
        (equals({"a": 1, "b": 2}, partial=True), equals({"a": 1}, partial=True)),
        (
            of("contains", value={"a": 1, "b": 2}, partial=True),
            of("contains", value={"a": 1}, partial=True),
        ),
        (of("equals", anyOf=["a"]), of("equals", anyOf=["b", "a"])),
        (equals("a"), equals("a", **NOT)),
        (of("contains", value="a", **NOT), of("contains", value="ab", **NOT)),
        (of("contains", anyOf=["a", "b"], **NOT), of("contains", anyOf=["a"], **NOT)),
        (equals("a", ignoreCase=True, **NOT), equals("a", **NOT)),
        (of("score", min=0.5), of("score", min=0.4)),
        (of("score", max=100), of("score")),
    ],
)
def test_loosening_is_called_so_and_tightening_is_not(strict, loose):
    (looser,), (tighter,) = assertions([strict], [loose]), assertions([loose], [strict])
    assert looser.rule == tighter.rule == "expectation-changed"
    assert "loosens" in looser.message
    assert "loosens" not in tighter.message


@pytest.mark.parametrize(("any_of", "times"), [(["a", "b"], 1), (["b", "c"], 0)])
def test_any_of_loosens_a_value_only_if_it_still_holds_it(any_of, times):
    found = assertions([of("contains", value="a")], [of("contains", anyOf=any_of)])
    assert len(found) == 2
    assert sum("loosens" in each.message for each in found) == times


def test_an_unknown_type_of_assertion_gets_the_general_explanation():
    (difference,) = assertions([of("lacks", value="ab")], [of("lacks", value="a")])
    assert difference.rule == "expectation-changed"
    assert difference.message == (
        'case `a`: in its `lacks` assertion, `value` changed from "ab" to "a"'
    )


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ({"expectedPatterns": ["a/b"]}, {"expectedPatterns": ["a/b", "c"]}),
        ({"expectedPatterns": ["a/b"]}, {"expectedPatterns": ["a"]}),
        (
            {"expectedPatterns": ["a", "b"], "match": "all"},
            {"expectedPatterns": ["a"], "match": "all"},
        ),
        ({"expectedNotPatterns": ["spec"]}, {}),
        ({"expectedFiles": ["a"]}, {"expectedFiles": ["a", "b"]}),
        ({"match": "all"}, {}),
    ],
)
def test_loosened_labels(strict, loose):
    strict, loose = ([{"id": 1, **labels}] for labels in (strict, loose))
    (looser,), (tighter,) = (
        suite_differences(strict, loose),
        suite_differences(loose, strict),
    )
    assert looser.rule == tighter.rule == "expectation-changed"
    assert "loosens" in looser.message
    assert "loosens" not in tighter.message


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ([equals(1)], [equals(True)], "`expected` changed from 1 to true"),
        (
            [equals({"a": [1, {"b": 2}]})],
            [equals({"a": [1, {"b": 3}]})],
            "`expected.a[1].b` changed from 2 to 3",
        ),
        ([equals("x" * 500 + "old")], [equals("x" * 500 + "new")], 'xnew"'),
        (
            [equals(1), of("truthy")],
            [of("truthy")],
            '"expected": 1} was removed, which loosens it',
        ),
        ([equals(1)], [equals(1), of("truthy")], '{"type": "truthy"} was added'),
        ([equals(1), of("truthy")], [of("truthy"), equals(1)], "another order"),
        (
            [equals(1, path="a"), equals(2, path="b")],
            [equals(2, path="b"), equals(3, path="a")],
            "from 1 to 3",
        ),
    ],
)
def test_it_says_what_changed(old, new, said):
    (difference,) = assertions(old, new)
    assert said in difference.message


def test_what_is_not_an_expectation():
    one, two = query(1, "a", "x"), query(2, "b", "y")
    old = {"queries": [one, two], "note": "a"}

    def rules(**changes):
        return [each.rule for each in suite_differences(old, {**old, **changes})]

    assert rules(queries=[two, one]) == rules(note="b") == ["frozen-changed"]
    assert rules(match="all") == ["expectation-changed"]
    assert rules(queries=[one, two, one]) == ["case-added"]
    assert rules(queries=[one, {**two, "id": 3}]) == ["case-removed", "case-added"]
    assert rules(queries=7) == ["case-removed"] * 2


@pytest.mark.parametrize(
    ("file", "text", "line"),
    [
        (
            "a.yaml",
            "queries:\n  - id: 1\n    query: q\n    expectedPatterns: [old]\n",
            4,
        ),
        ("a.jsonl", '\n{"id": 1, "query": "q", "expectedPatterns": ["old"]}\n', 2),
    ],
)
def test_other_formats(repo, file, text, line):
    freeze(repo, file, text.encode())
    repo.write(file, text.replace("old", "new").encode())
    assert [(each.rule, each.case, each.line) for each in errors(repo)] == [
        ("expectation-changed", "1", line)
    ]


def test_a_wholesale_rewrite_is_cut_short(repo):
    freeze(
        repo, SUITE, [query(number, "q", "old") for number in range(MAX_FINDINGS + 7)]
    )
    repo.write(SUITE, [query(number, "q", "new") for number in range(MAX_FINDINGS + 7)])
    found = errors(repo)
    assert (len(found), found[-1].message) == (
        MAX_FINDINGS + 1,
        "and 7 more changes to this file",
    )

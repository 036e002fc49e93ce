import json

import pytest

from evalharness.integrity.differences import suite_differences
from evalharness.integrity.explain import MAX_FINDINGS
from evalharness.integrity.revision_content import pair_cases
from evalharness.results import LOOSENS_IT
from evalharness.suites.loading import parse_suite
from tests.integrity.support import SUITE, errors, freeze
from tests.support import equals, query, scenario


def assertions(old, new):
    return suite_differences(
        *({"scenarios": [scenario("a", "f", [], *each)]} for each in (old, new))
    )


def of(kind, **keys):
    return {"type": kind, **keys}


def loaded(*cases):
    return parse_suite(json.dumps(cases).encode(), "suite.json")


def scenario_with(*assertions, **keys):
    return loaded(scenario("a", "f", [], *assertions, **keys))


def may_loosen(old, new):
    [pair] = pair_cases(old, new)
    [difference] = pair.differences
    return difference.endswith(LOOSENS_IT)


@pytest.mark.parametrize(
    ("old", "new", "is_safe"),
    [
        ([equals("ab")], [of("contains", value="a")], False),
        ([equals(1)], [equals(1, tolerance=5)], False),
        ([of("throws", errorType="KeyError")], [of("throws")], False),
        ([equals(1), of("truthy")], [of("truthy")], False),
        ([equals(1)], [equals(1), of("truthy")], True),
        ([equals({"min": 1})], [equals({"min": 2})], False),
        ([equals(1)], [equals(1, description="Why")], True),
        ([equals(1), of("truthy")], [of("truthy"), equals(1)], True),
    ],
)
def test_a_revised_assertion_may_loosen_its_case_and_an_added_one_cannot(
    old, new, is_safe
):
    assert may_loosen(scenario_with(*old), scenario_with(*new)) != is_safe


@pytest.mark.parametrize(
    ("assertion", "loose", "strict"),
    [
        (of("score", name="s"), {"min": -1}, {"min": 0}),
        (of("score", name="s"), {}, {"min": 0}),
        (of("score", name="s"), {"max": 9}, {"max": 0}),
        (of("score", name="s"), {}, {"max": 9}),
        (equals(1), {"tolerance": 2}, {"tolerance": 1}),
        (equals(1), {"tolerance": 2}, {}),
        (equals("a"), {"ignoreCase": True}, {}),
        (equals({}), {"partial": True}, {"partial": False}),
        (of("contains"), {"anyOf": ["a", "b"]}, {"anyOf": ["b"]}),
    ],
)
def test_a_tightened_assertion_does_not_loosen_its_case(assertion, loose, strict):
    def edit_may_loosen(old, new, **keys):
        return may_loosen(
            *(scenario_with(assertion | each | keys) for each in (old, new))
        )

    assert not edit_may_loosen(loose, strict)
    assert edit_may_loosen(strict, loose)
    if assertion["type"] != "score":  # which takes no `not`
        assert edit_may_loosen(loose, strict, **{"not": True})


@pytest.mark.parametrize(
    ("loose", "strict"),
    [
        ({}, {"match": "all"}),
        ({}, {"expectedPatterns": ["a"]}),
        ({"match": "all", "expectedPatterns": ["a"]}, {"match": "all"}),
        ({}, {"expectedNotPatterns": ["test"]}),
    ],
)
def test_a_tightened_label_does_not_loosen_its_case(loose, strict):
    case = {"id": 1, "query": "q", "expectedPatterns": ["a", "b"]}
    assert not may_loosen(loaded(case | loose), loaded(case | strict))
    assert may_loosen(loaded(case | strict), loaded(case | loose))


@pytest.mark.parametrize(
    ("key", "edit", "is_safe"),
    [
        ("expectedPatterns", {"expectedPatterns": ["a"]}, False),
        ("expectedFiles", {"expectedFiles": ["a.py:1-20"]}, False),
        ("expectedIds", {"expectedIds": ["d1"]}, False),
        ("expectedPatterns", {"category": "names"}, True),
    ],
)
def test_a_revised_label_may_loosen_its_case(key, edit, is_safe):
    old = {"id": 1, "query": "q", key: ["a.py"]}
    assert may_loosen(loaded(old), loaded(old | edit)) != is_safe


@pytest.mark.parametrize("key", ["expectedFiles", "expectedIds"])
def test_revised_labels_are_shown_as_written(key):
    def edits(before, after, **more):
        case = {"id": 1, "query": "q"}
        old, new = case | {key: before}, case | {key: after} | more
        return pair_cases(loaded(old), loaded(new))[0].differences

    assert edits(["a"], ["b"]) == [f'`{key}` changed from ["a"] to ["b"]{LOOSENS_IT}']
    assert 'from {"a": 1} to {"a": 2}' in edits({"a": 1}, {"a": 2})[0]
    assert edits(["a", "b"], ["b", "a"], notes="n") == ['`notes` was added, as "n"']


def test_an_unknown_type_of_assertion_gets_the_general_explanation():
    (difference,) = assertions([of("lacks", value="ab")], [of("lacks", value="a")])
    assert difference.rule == "expectation-changed"
    assert difference.message == (
        'case `a`: in its `lacks` assertion, `value` changed from "ab" to "a"'
    )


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
            '"expected": 1} was removed',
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

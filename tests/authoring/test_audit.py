from itertools import permutations
from types import SimpleNamespace
from typing import Literal

import pytest

from evalharness.assertions.base import BaseAssertion
from evalharness.authoring.audit import scenarios
from evalharness.authoring.audit.queries import chance_of_hit
from evalharness.authoring.audit.review import audit, repeats
from evalharness.authoring.validation.validating import validate
from evalharness.findings import InputError
from evalharness.suites.scenarios import Scenario
from tests.support import equals, query, scenario

CATEGORIES = ("conceptual", "multi-concept", "exact-name", "structural")


@pytest.fixture
def review(folder):
    """Audits a suite against a corpus of 20 files, and gives the findings by rule."""
    for number in range(18):
        folder.write(
            f"code/{'store' if number < 8 else 'view'}/part{number}.py", "pass"
        )
    folder.write("code/store/album.py", "def load_album(): pass")
    folder.write("code/net/backoff.py", "def retry_later(): pass")

    def run(cases):
        file = folder.write("fixtures/suite.json", cases)
        found = {}
        for finding in audit(folder.path, [str(file)], folder.path / "code").findings:
            found.setdefault(finding.rule, []).append(finding)
        return found

    return run


def asked(case_id, text="be patient with a flaky server", *patterns, **extra):
    return query(
        case_id, text, *(patterns or ["backoff"]), **{"notes": "Why.", **extra}
    )


def exact(case_id, text, *files):
    return {"id": case_id, "query": text, "expectedFiles": files, "notes": "Why."}


def called(case_id, *assertions, **extra):
    return scenario(case_id, "f", [case_id], *assertions, name="Why", **extra)


def test_a_sound_suite_gets_the_two_notes_alone(review):
    found = review(
        [
            asked(n, f"be patient {n} times", category=CATEGORIES[n % 4])
            for n in range(20)
        ]
    )
    assert {rule: finding.message for rule, [finding] in found.items()} == {
        "random-score": "a random ranking of the 20 files would score "
        "5.0% Top-1 Accuracy and 15.0% Top-3 Recall",
        "smallest-change": "with 20 cases, one flip moves the score 5 points; "
        "the least that stands out from chance (p < 0.05) is 5 one way, 25 points",
    }


@pytest.mark.parametrize(("right", "total"), [(0, 4), (1, 2), (2, 6), (5, 6)])
def test_the_random_score_is_the_mean_over_all_rankings(right, total):
    rankings = list(permutations(range(total)))
    hit = sum(min(ranking[:3]) < right for ranking in rankings)
    assert chance_of_hit(right, total, 3) == pytest.approx(hit / len(rankings))


def test_only_conceptual_queries_must_resist_keywords(review):
    easy = [
        asked(1, "retry later", category="Conceptual"),
        asked(2, "retry_later", category="exact-name"),
    ]
    found = review([*easy, asked(3, category="conceptual")])
    assert [finding.message[:9] for finding in found["keyword-solvable"]] == [
        "case `1`:"
    ]
    assert "no-hard-cases" not in found
    assert (
        review(easy)["no-hard-cases"][0].message
        == "keywords alone solve 2 of 2 queries"
    )


def test_a_loose_pattern_is_counted(review, folder):
    [finding] = review([asked(1), asked(2, "albums", "album", "store")])[
        "loose-pattern"
    ]
    assert finding.message == "case `2`: 9 of 20 files pass for `album`, `store`"
    assert finding.hint.endswith('every pattern, with `"match": "all"`.')
    assert "expectedPatterns" in folder.read(finding.path).split("\n")[finding.line - 1]


def test_a_stale_label_is_one_finding_for_all_its_cases(review):
    found = review(
        [
            exact(1, "a", "backoff.py", "store/album.py"),
            exact(2, "b", "backoff.py"),
            asked(3, "c", "gone"),
        ]
    )
    assert [(finding.message, finding.hint) for finding in found["stale-label"]] == [
        (
            "cases `1`, `2`: no file in the corpus is `backoff.py`",
            "Did you mean `net/backoff.py`?",
        ),
        (
            "case `3`: no file in the corpus has a path with `gone`",
            "Correct it, or remove it. The id of a document belongs in `expectedIds`.",
        ),
    ]


def test_labels_that_exclude_each_other(review):
    found = review(
        [
            asked(1, "a", expectedNotPatterns=["net/"]),
            asked(2, "b", "net", "album", match="all"),
        ]
    )
    assert found["cannot-pass"][0].message.startswith("cases `1`, `2`: ")


def test_the_wrong_corpus_is_one_finding(review):
    found = review(
        [exact(number, f"q{number}", "src/net/backoff.py") for number in range(5)]
    )
    assert list(found) == ["wrong-corpus", "smallest-change"]
    assert "`net/backoff.py`" in found["wrong-corpus"][0].hint


def test_many_flaws_stay_few_findings(review):
    found = review([asked(n, f"q{n}", "backoff", f"gone{n}") for n in range(100)])
    assert len(found["stale-label"]) == 16
    assert found["stale-label"][-1].message.startswith("85 cases (`15`, ")


def test_repeats_within_and_across_suites(review, folder):
    folder.write("fixtures/older.json", {"queries": [asked(9, "open an album")]})
    folder.write("fixtures/broken.json", {"queries": [asked(9, "")]})
    found = review(
        [
            asked(1, "Wait, then retry?"),
            asked(2, "wait then retry"),
            asked(3, "open the album"),
        ]
    )
    assert [finding.message for finding in found["repeated-case"]] == [
        "case `2`: the same as case `1`",
        "case `3`: also in fixtures/older.json",
    ]


def test_scenarios_repeat_only_if_call_and_assertions_do(review):
    found = review(
        [
            scenario(name, "f", [1], equals(value))
            for name, value in zip("abc", (1, 2, 1), strict=True)
        ]
    )
    assert [finding.message for finding in found["repeated-case"]] == [
        "case `c`: the same as case `a`"
    ]


def custom(check):
    return {"type": "custom", "description": "d", "check": check}


@pytest.mark.parametrize(
    ("assertion", "rule"),
    [
        ({"type": "contains", "value": ""}, "cannot-fail"),
        ({"type": "contains", "value": 0}, None),
        *(
            ({"type": "matches", "pattern": p}, "cannot-fail")
            for p in ("", ".*", r"^\d*", "ok|", "^.*$")
        ),
        *(
            ({"type": "matches", "pattern": p}, None)
            for p in (r"^\d*$", "^(?!.*secret)", ".+")
        ),
        *(
            (custom(c), "cannot-fail")
            for c in ("True", "len(result) >= 0", "result > 1 || true")
        ),
        *(
            (custom(c), None)
            for c in (
                "len(result) > 0",
                "result is True",
                "result.color or True == result.on",
            )
        ),
        *(
            ({"type": "json-schema", "schema": s}, "cannot-fail")
            for s in (True, {}, {"typ": "object"})
        ),
        *(
            ({"type": "json-schema", "schema": s}, None)
            for s in ({"required": ["a"]}, {"items": False})
        ),
        (
            {
                "type": "llm-rubric",
                "rubric": "r",
                "criteria": ["c"],
                "passingThreshold": 0,
            },
            "cannot-fail",
        ),
        ({"type": "llm-rubric", "rubric": "r", "criteria": ["c"]}, None),
        ({"type": "throws"}, "loose-assertion"),
        ({"type": "throws", "errorType": "KeyError"}, None),
        ({"type": "typeof", "expected": "object"}, "loose-assertion"),
        (equals(0.5, tolerance=1), "loose-assertion"),
        (equals(0, tolerance=0.01), None),
        ({"type": "contains", "anyOf": ["a", ""]}, "cannot-fail"),
        (equals({}, partial=True), "cannot-fail"),
        (equals({}), None),
        ({"type": "json-schema", "schema": {}, "parse": "json"}, None),
        ({"type": "json-schema", "schema": False, "not": True}, "cannot-fail"),
        ({**custom("False"), "not": True}, "cannot-fail"),
        ({**custom("'sorry' in result"), "not": True}, None),
        ({"type": "matches", "pattern": ".*", "not": True}, "loose-assertion"),
        ({"type": "falsy", "not": True}, None),
        ({"type": "typeof", "anyOf": ["null", "string"]}, "loose-assertion"),
        ({"type": "equals", "anyOf": [9, 0.5], "tolerance": 1}, "loose-assertion"),
    ],
    ids=str,
)
def test_assertions_that_prove_little(review, assertion, rule):
    assert list(review([called("a", assertion)])) == [
        *filter(None, [rule]),
        "smallest-change",
    ]


def test_a_mocked_target_cannot_fail(review):
    cases = [
        called(name, equals(1), setup={"mocks": [{"target": f"{name}.f"}]})
        for name in ("app", "lib")
    ]
    assert [finding.case for finding in review(cases)["cannot-fail"]] == ["app"]


def test_an_invalid_suite_is_bad_input(review):
    with pytest.raises(InputError, match="missing key `query`"):
        review({"queries": [{"id": 1, "expectedPatterns": ["a"]}]})


def test_the_command_runs_nothing_of_the_user_s_and_warnings_exit_0(repo):
    repo.write("app.py", "open('ran', 'w')")
    repo.write(
        "fixtures/spec.json",
        {"scenarios": [called("a", custom("open('ran', 'w') or True"))]},
    )
    repo.write("fixtures/search.json", {"queries": [asked(1, "a", "app", "gone")]})
    repo.write(
        "evalharness.toml",
        'setup = "touch ran"\nsearcher = { command = ["touch", "ran", "{query}"] }',
    )
    repo.freeze("fixtures/search.json")
    done = repo.cli("audit", "--format", "json", cwd="fixtures", code=0)
    assert {"cannot-fail", "stale-label", "already-frozen"} <= set(done.rules)
    assert (done.json["command"], done.json["summary"]) == (
        "audit",
        "Audited 2 cases in 2 suites.",
    )
    assert repo.git("status", "--porcelain") == ""


def test_a_retired_suite_is_left_out_unless_it_is_named(repo):
    repo.write("backoff.py", "pass")
    repo.write("fixtures/old.json", [exact(1, "wait", "gone.py")])
    repo.freeze("old")
    repo.write("fixtures/new.json", [exact(1, "wait", "backoff.py")])
    repo.cli("retire", "old", "--reason", "Its label is stale", code=0)

    result = audit(repo.path, [], None)
    assert result.summary == "Audited 1 case in 1 suite."
    assert "old.json" not in str(result.findings)
    assert "gone.py" in str(audit(repo.path, ["old"], None).findings)
    assert validate(repo.path, []).summary.startswith("Checked 1 file.")
    old = repo.path / "fixtures/old.json"
    assert validate(repo.path, [old]).summary.startswith("Checked 1 file.")


def test_a_git_corpus_is_fetched(repo, folder):
    repo.write("net/backoff.py", "pass")
    corpus = f'corpus = {{ git = "{repo.path}", commit = "{repo.commit()}" }}'
    folder.write("evalharness.toml", f'[suites.s]\nfile = "s.json"\n{corpus}')
    folder.write("s.json", [exact(1, "a", "backoff.py")])
    assert (
        audit(folder.path, ["s"], None).findings[0].hint
        == "Did you mean `net/backoff.py`?"
    )


def test_an_assertion_of_a_new_type_is_taken_as_sound():
    class IsSorted(BaseAssertion):
        type: Literal["is-sorted"]

        def check_reply(self, reply, answer):
            return None

    case = Scenario.model_validate(called("a", equals(1)))
    case = case.model_copy(update={"assertions": [IsSorted(type="is-sorted")]})
    suite = SimpleNamespace(kind="scenarios", cases=[case], rubrics={})
    assert list(scenarios.flaws(suite)) == []
    assert list(repeats(suite, [])) == []

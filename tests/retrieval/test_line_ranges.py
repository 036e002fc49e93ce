import math
import random

import jsonschema
import pytest

from evalharness.formats.line_ranges import Lines, Span, read_span
from evalharness.suites.schemas import json_schema
from evalharness.targets.searchers.base import ReplyMapping
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searchers.replies import read_reply
from tests.in_process import cli
from tests.projects import compare
from tests.retrieval.support import frozen_project, outcomes, project, run


@pytest.mark.parametrize(
    "reply",
    [
        "a.py:10-20",
        "1\t0.5\ta.py:10-20\t0.3",
        "a.py:10-20: def f():",
        "a.py:10-20 (0.83)",
        ["./a.py#L10-L20"],
        ["a.py:10:5-20:1"],
        ["a.py (lines 10-20)"],
        [["a.py:L10-L20", 0.4]],
        [{"path": "a.py", "start_line": 10, "end_line": 20}],
        [{"file": "a.py:10", "startLine": "10", "endLine": 20.0}],
        [{"file": "a.py:10-20", "line": 12}],
        [{"file": "a.py", "line": 10, "endLine": 20}],
        [{"file": "a.py", "lines": [10, 20]}],
        [{"file": "a.py", "lines": "10-20"}],
        [{"chunk": {"file_path": "a.py", "line_start": 10, "line_end": 20}}],
        [{"metadata": {"source": "a.py", "loc": {"lines": {"from": 10, "to": 20}}}}],
    ],
)
def test_reply_shapes(folder, reply):
    folder.write("a.py", "")
    results = read_reply(reply, ReplyMapping(), "lines")
    assert Roots(folder.path, folder.path, None).spans(results) == ["a.py:10-20"]


def test_lines_are_found_beside_a_mapped_path():
    reply = [{"origin": {"name": "a.py", "start_line": 1, "end_line": 2}}]
    assert read_reply(reply, ReplyMapping(path="origin.name"), "lines") == ["a.py:1-2"]


@pytest.mark.parametrize(
    "keys", [{"start": 10, "end": 20}, {"lines": 40}, {"start_line": 9, "end_line": 2}]
)
def test_what_may_not_be_lines_is_not_taken_for_them(keys):
    assert read_reply([{"path": "a.py", **keys}], ReplyMapping(), "lines") == ["a.py"]


def test_a_span_reads_back_as_it_is_written():
    rng = random.Random(3)
    for _ in range(300):
        path = "".join(rng.choices("ab:#L1- /é", k=rng.randint(1, 8))) + ".py"
        first = rng.randrange(50)
        lines = rng.choice([None, Lines(first, first + rng.randrange(3))])
        assert read_span(str(Span(path, lines))) == Span(path, lines)
    assert read_span("wiki:12") == Span("wiki:12")


def test_a_range_matches_by_lines(folder):
    answers = {
        "touches": ["a.py:20-30"],
        "second": ["a.py:21-30", "a.py:1-10"],
        "missed": ["b.py:10-20", "a.py:1-9"],
        "absent": ["b.py:10-20"],
    }
    project(folder, {text: ["a.py:10-20"] for text in answers}, answers)
    done = run(folder)
    assert [each.get("reason") for each in outcomes(done).values()] == [
        None,
        "right file, wrong lines: `a.py:21-30` is 1st, "
        "and the first right result is 2nd",
        "right file, wrong lines: `a.py:1-9` is 2nd",
        "the right file was not retrieved",
    ]
    assert done.rules == []

    rows = [f"{q} Q0 {r} 0 {-n} x" for q in answers for n, r in enumerate(answers[q])]
    folder.write("my.run", "\n".join(rows))
    from_file = outcomes(run(folder, "--run-file", "my.run"))
    assert [each["hits"] for each in from_file.values()] == [[1], [2], [], []]


def test_each_label_is_credited_once(folder):
    chunks = ["a.py:1-12", "a.py:13-30", "b.py:1-5", "b.py:6-9", "a.py:55-70"]
    graded = {"a.py:10-20": 2, "a.py#L50-L60": 2, "b.py": 1}
    labels = {"lines": graded, "files": {"a.py": 2, "b.py": 1}}
    project(folder, labels, dict.fromkeys(labels, chunks))
    by_lines, by_files = outcomes(run(folder)).values()
    ideal = 2 + 2 / math.log2(3) + 1 / math.log2(4)
    gained = 2 + 1 / math.log2(4) + 2 / math.log2(6)
    assert by_lines["scores"]["ndcg10"] == pytest.approx(gained / ideal)
    assert (by_lines["scores"]["recall10"], by_lines["ranking"]) == (1, chunks)
    assert (by_files["scores"]["ndcg10"], by_files["ranking"]) == (1, ["a.py", "b.py"])


LABELS = {"x": ["a.py:10-20"], "y": ["b.py:10-20"]}
WHOLE = {"x": ["a.py"], "y": ["b.py"]}
CHUNKS = {"x": ["a.py:5-15"], "y": ["b.py:70-80"]}


def test_a_result_with_no_lines_is_its_whole_file(repo):
    frozen_project(repo, LABELS, WHOLE)
    repo.write("note.txt", "a change")
    done = compare(repo, code=0)
    assert [each["status"] for each in outcomes(done).values()] == ["pass", "pass"]

    repo.write("answers.json", CHUNKS)
    assert "the base gave no lines" in cli(repo, "compare", code=1).stdout


@pytest.mark.parametrize("lines", ["", ":1-99999", ":1-100", ":5-300"])
def test_a_change_cannot_gain_by_leaving_its_lines_out_or_widening_them(repo, lines):
    frozen_project(repo, LABELS, CHUNKS)
    repo.write("answers.json", {"x": [f"a.py{lines}"], "y": [f"b.py{lines}"]})
    done = compare(repo, code=1)
    cases = done.json["suites"][0]["cases"]
    assert [case["change"] for case in cases] == ["regressed", "unchanged"]
    assert "whole where the base gave lines" in cases[0]["head"]["reason"]
    assert done.rules == ["no-lines"]


def test_a_path_that_is_not_in_the_corpus_hits_nothing(folder):
    answers = {"invented": ["src/empty_the_cart.py", "cart.py"], "real": ["cart.py"]}
    labels = {text: ["cart"] for text in answers}
    project(folder, labels, answers, key="expectedPatterns")
    # With no such file here at all, the searcher's corpus lies elsewhere.
    assert outcomes(run(folder))["invented"]["hits"] == [1, 2]
    folder.write("cart.py", "")
    invented, real = outcomes(run(folder)).values()
    assert (invented["hits"], real["hits"]) == ([2], [1])
    assert invented["reason"] == "`src/empty_the_cart.py` is not in the corpus"


def test_an_honest_change_of_chunks_is_no_warning(repo):
    long = "b.py:1-69"
    frozen_project(repo, LABELS, CHUNKS | {"y": ["b.py:70-80", long]})
    changes = {
        "wider, with no gain": {"x": ["a.py:1-90"], "y": ["b.py:21-100", long]},
        "a gain, a little wider": CHUNKS | {"y": ["b.py:1-22"]},
        "a long chunk moved up": CHUNKS | {"y": [long, "b.py:70-80"]},
    }
    for name, answers in changes.items():
        repo.write("answers.json", answers)
        assert compare(repo, code=0).rules == [], name


def test_keywords_do_not_solve_a_range(folder):
    for label, is_solved in (("cart.py:1-2", False), ("cart.py", True)):
        project(folder, {"basket": [label, "a.py:1-2"]}, {}, 'corpus = "shop"')
        folder.write("shop/cart.py", "basket = []\n")
        folder.write("shop/a.py", "x = 1\n")
        rules = cli(folder, "audit", "--format", "json", code=0).rules
        assert ("no-hard-cases" in rules) == is_solved


def test_a_searcher_may_give_some_files_whole(repo):
    frozen_project(repo, LABELS, {"x": ["a.py", "c.py:1-9"], "y": ["c.py", "d.py:1"]})
    repo.write("answers.json", {"x": ["a.py", "c.py:1-9"], "y": ["b.py"]})
    done = compare(repo, code=0)
    assert [each["status"] for each in outcomes(done).values()] == ["pass", "pass"]


def test_audit_checks_a_range_against_its_file(folder):
    labels = {"x": ["a.py:100-120"], "y": ["b.py:101-120"], "z": ["c.py", "gone.py:1"]}
    project(folder, labels, {})
    findings = cli(folder, "audit", "--format", "json", code=0).json["findings"]
    assert [each["case"] for each in findings if each["rule"] == "stale-label"] == [
        "y",
        "z",
    ]


@pytest.mark.parametrize(
    ("key", "label", "rule"),
    [
        ("expectedPatterns", " history ", "padded-label"),
        ("expectedIds", "d1 ", "padded-label"),
        ("expectedFiles", "a.py:20-10", "unusable-range"),
        ("expectedPatterns", "a.py:10-20", "unusable-range"),
    ],
)
def test_a_label_that_can_hardly_match_gets_a_warning(folder, key, label, rule):
    project(folder, {"x": [label]}, {}, key=key)
    assert cli(folder, "validate", "--format", "json", code=0).rules == [rule]


def test_the_schema_knows_the_labels():
    queries = [
        {"id": 1, "query": "q", "expectedIds": ["a", 2]},
        {"id": 2, "query": "q", "expectedIds": {"a": 2}},
        {"id": 3, "query": "q", "expectedFiles": ["a.py:1-2"]},
    ]
    validator = jsonschema.Draft202012Validator(json_schema("retrieval"))
    assert validator.is_valid({"queries": queries})
    assert not validator.is_valid({"queries": [queries[0] | {"expectedIds": "a"}]})

import json
import random

import pytest
import pytrec_eval

from evalharness.targets.external.failures import CallFailed
from evalharness.targets.searchers.base import ReplyMapping
from evalharness.targets.searchers.replies import read_reply
from tests.in_process import cli
from tests.retrieval.support import SEARCHERS, outcomes, project, run

IDS = {
    "reset": "https://docs.example.com/reset",
    "doc": "doc:12",
    "book": "Handbook 2024",
}
LABELS = {text: [id_] for text, id_ in IDS.items()}


@pytest.mark.parametrize("searcher", SEARCHERS)
def test_an_id_is_compared_as_it_is_returned(folder, searcher):
    labels = LABELS | {"number": [7], "near": ["doc:1"]}
    answers = LABELS | {"number": [{"id": 7}], "near": ["doc:12", "Doc:1", "doc:1"]}
    project(folder, labels, answers, searcher=searcher, key="expectedIds")
    done = folder.cli("run", "--format", "json", code=0)  # it has the MCP SDK
    assert {id_: each.get("reason") for id_, each in outcomes(done).items()} == {
        **dict.fromkeys([*IDS, "number"]),
        "near": "the right id is 3rd",
    }
    assert done.rules == []
    # Each gets the limit, though the MCP tool has a name of its own for it.
    assert "near 50" in folder.read("asked.log").splitlines()


def test_one_suite_may_ask_for_ids_and_for_files(folder):
    project(folder, {}, {text: [{"id": "c1", "path": "./a.py"}] for text in "xy"})
    by_id = {"id": 1, "query": "x", "expectedIds": ["c1"]}
    by_file = {"id": 2, "query": "y", "expectedFiles": ["a.py"]}
    folder.write("fixtures/search.json", [by_id, by_file])
    assert run(folder).json["suites"][0]["head"]["metrics"]["top1"] == 1


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        ("007\n1.50\tscore\nA b: c", ["007", "1.50", "A b: c"]),
        ("1.50", ["1.50"]),
        ("Error codes", ["Error codes"]),
        ([[3, 0.9], ["d", 0.1]], ["3", "d"]),
        ({"hits": {"hits": [{"_id": "a", "_source": {"path": "x.py"}}]}}, ["a"]),
        ([{"metadata": {"doc_id": 0}}, {"url": "https://a/b"}], ["0", "https://a/b"]),
        ({"ids": [["a", "b"]], "documents": [["text", "more"]]}, ["a", "b"]),
        ({"ids": []}, []),
    ],
)
def test_replies(reply, ids):
    assert read_reply(reply, ReplyMapping(), "ids") == ids


@pytest.mark.parametrize(
    "reply",
    ["null", [{"text": "x"}], [0.5], [True]],
)
def test_a_reply_with_no_id_is_no_ranking(reply):
    with pytest.raises(CallFailed):
        read_reply(reply, ReplyMapping(), "ids")


def test_a_beir_set_agrees_with_trec_eval_live_and_from_a_run_file(folder):
    rng = random.Random(1)
    documents = [f"{rng.choice(['d', 'wiki:', 'a.md#', ''])}{n}" for n in range(30)]
    qrels = {
        f"q{n}": {each: rng.randint(1, 3) for each in rng.sample(documents, 6)}
        for n in range(12)
    }
    answers = {query: rng.sample(documents, 15) for query in qrels}
    project(folder, {}, answers)
    (folder.path / "fixtures/search.json").unlink()
    texts = [json.dumps({"_id": query, "text": query}) for query in qrels]
    folder.write("beir/queries.jsonl", "\n".join(texts))
    rows = [f"{q}\t{d}\t{grade}" for q in qrels for d, grade in qrels[q].items()]
    folder.write(
        "beir/qrels/test.tsv", "\n".join(["query-id\tcorpus-id\tscore", *rows])
    )
    cli(folder, "import", "beir", "--to", "fixtures/search.json", code=0)

    scores = {q: {d: -n for n, d in enumerate(answers[q])} for q in answers}
    lines = [
        f"{q} Q0 {d} 0 {value} x" for q in scores for d, value in scores[q].items()
    ]
    folder.write("my.run", "\n".join(lines))
    names = {"ndcg10": "ndcg_cut_10", "recall10": "recall_10", "top1": "success_1"}
    measures = {"ndcg_cut.10", "recall.10", "success.1"}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate(scores)
    for options in ((), ("--run-file", "my.run")):
        ours = outcomes(run(folder, *options))
        for name, measure in names.items():
            assert {q: ours[q]["scores"][name] for q in qrels} == pytest.approx(
                {q: theirs[q][measure] for q in qrels}
            )


def test_an_ignored_id_is_dropped_before_the_first_ten_are_scored(folder):
    """As BEIR drops a query's own id."""
    fillers = [f"x{n}" for n in range(8)]
    project(folder, {}, {"q": ["7", "d1", *fillers, "d2"]})
    query = {"query": "q", "expectedIds": ["d1"]}
    queries = [
        {"id": "kept", **query},
        {"id": "dropped", **query, "ignoredIds": [7]},
        {"id": "deep", **query, "expectedIds": ["d1", "d2"], "ignoredIds": ["7"]},
    ]
    folder.write("fixtures/search.json", queries)
    scores = {id_: each["scores"] for id_, each in outcomes(run(folder)).items()}
    assert scores["kept"]["ndcg10"] == pytest.approx(0.631, abs=0.001)
    assert scores["dropped"]["ndcg10"] == 1
    assert scores["deep"]["recall10"] == 1


def test_import_offers_ids(folder):
    rows = [f"{text},{id_}" for text, id_ in IDS.items()]
    folder.write("all.csv", "\n".join(["question,expected", *rows]))
    words = ("import", "all.csv", "--to", "a.json")
    assert "--labels ids" in cli(folder, *words, code=2).text
    cli(folder, *words, "--labels", "ids", code=0)
    queries = json.loads(folder.read("a.json"))["queries"]
    assert {each["query"]: each["expectedIds"] for each in queries} == LABELS

    folder.write("some.csv", "query,expected\nx,src/a.py\ny,src/b.py\nz,doc:12")
    done = cli(folder, "import", "some.csv", "--to", "b.json", code=2)
    assert "--labels ids" in done.text
    cli(folder, "import", "some.csv", "--to", "c.json", "--labels", "ids", code=0)
    assert json.loads(folder.read("c.json"))["queries"][2]["expectedIds"] == ["doc:12"]


def test_audit_offers_ids_and_needs_no_corpus_for_them(folder):
    project(folder, LABELS, {})
    assert "belongs in `expectedIds`" in cli(folder, "audit", code=0).stdout
    project(folder, LABELS, {}, 'corpus = "absent"', key="expectedIds")
    done = cli(folder, "audit", "--format", "json", code=0)
    assert done.rules == ["smallest-change"]


def test_the_built_in_searcher_says_that_it_has_no_ids(folder):
    project(folder, LABELS, {}, searcher='"bm25"', key="expectedIds")
    assert run(folder).rules == ["labels-are-ids"]


def test_ids_do_not_mix_with_files_in_one_query(folder):
    both = {"id": 1, "query": "q", "expectedIds": ["a"], "expectedFiles": ["a.py"]}
    folder.write("fixtures/a.json", [both])
    assert "`expectedIds` beside files" in cli(folder, "validate", code=1).stdout


def test_a_tie_in_a_run_file_is_scored_as_before_and_reported(folder):
    project(folder, {"1": ["a.py"], "2": ["a.py"]}, {})
    rows = ["1 Q0 a.py 1 2 x", "1 Q0 b.py 2 2 x"]
    only_wrong_ones = ["2 Q0 a.py 1 2 x", "2 Q0 b.py 2 1 x", "2 Q0 c.py 3 1 x"]
    folder.write("my.run", "\n".join(rows + only_wrong_ones))
    done = run(folder, "--run-file", "my.run")
    assert outcomes(done)["1"]["ranking"] == ["b.py", "a.py"]
    [finding] = done.json["findings"]
    assert finding["rule"] == "tied-scores"
    assert finding["message"].endswith("in 1 query: 1")

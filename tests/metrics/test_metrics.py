import random

import pytest
import pytrec_eval

from evalharness.findings import InputError
from evalharness.scoring.ranking.matching import score
from evalharness.suites.queries import Query
from evalharness.targets.searchers.trec import read_qrels, read_run

CART = Query.model_validate({"id": 1, "query": "q", "expectedPatterns": ["cart"]})


@pytest.mark.parametrize(
    ("rank", "top1", "top3", "mrr"),
    [(1, 1, 1, 1), (3, 0, 1, 1 / 3), (4, 0, 0, 0.25), (10, 0, 0, 0.1), (11, 0, 0, 0)],
)
def test_scores_by_rank(rank, top1, top3, mrr):
    ranking = [f"{number}.ts" for number in range(1, rank)] + ["cart.ts"]
    assert score(CART, ranking) == {
        "top1": top1,
        "top3": top3,
        "mrr": mrr,
        "contamination": 0,
    }


def test_contamination_counts_test_files_in_the_first_three():
    ranking = ["a.ts", "b.ts", "a.spec.ts", "b.spec.ts"]
    assert score(CART, ranking)["contamination"] == 1
    assert score(CART, ranking, 2)["contamination"] == 0
    assert score(CART, ranking[1:], 2)["contamination"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_random_runs_agree_with_trec_eval(folder, seed):
    rng = random.Random(seed)
    files = [f"{rng.choice('aBé_')}{number}" for number in range(30)]
    qrels, run = {}, {}
    for query in map(str, range(100)):
        judged = rng.sample(files, rng.randint(1, 20))
        qrels[query] = {file: rng.randint(0, 3) for file in judged} | {
            judged[0]: rng.randint(1, 3)
        }
        values = [1.0, 2.0, -1.5, 1 + 1e-9, *(rng.random() for _ in range(5))]
        run[query] = {
            file: rng.choice(values) for file in rng.sample(files, rng.randint(1, 25))
        }
    lines = [
        f"{query} Q0 {file} 1 {value!r} x"
        for query in run
        for file, value in run[query].items()
    ]
    rankings = read_run(folder.write("run", "\n".join(lines)), "run")

    names = {
        "top1": "success_1",
        "top3": "success_3",
        "ndcg10": "ndcg_cut_10",
        "recall10": "recall_10",
    }
    measures = {"success.1,3", "ndcg_cut.10", "recall.10", "recip_rank"}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate(run)
    for query, grades in qrels.items():
        ours = score(
            Query.model_validate({"id": 1, "query": "q", "expectedFiles": grades}),
            list(rankings[query]),
        )
        expected = {name: theirs[query][measure] for name, measure in names.items()}
        expected["mrr"] = theirs[query]["recip_rank"] * (
            theirs[query]["recip_rank"] >= 0.1
        )
        assert {name: ours[name] for name in expected} == pytest.approx(expected)


def test_a_run_is_ordered_by_score_and_then_by_name(folder):
    text = (
        "# comment\r\n1 Q0 low 1 0.5 x\r\n\r\n1 Q0 a 2 2 x junk\r\n"
        "1\tQ0\tb c.py\t3\t2\tx\r\n1 Q0 a 4 0 x\r\n"
    )
    run = read_run(folder.write("run", text.encode("utf-16")), "run")
    assert list(run) == ["1"]
    assert list(run["1"].items()) == [("b c.py", 2), ("a", 2), ("low", 0.5)]


def test_qrels_keep_every_grade(folder):
    file = folder.write("qrels", "1 0 a 2\n1 0 b -1\n2 Q0 a 0\n1 0 a 2\n")
    assert read_qrels(file, "qrels") == {"1": {"a": 2, "b": -1}, "2": {"a": 0}}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_run, "", "f: syntax: the file is empty"),
        (read_run, "1 Q0 a 1 1 x\n1 0 a 1", "f:2: syntax: the line has 4 of 6 columns"),
        (read_run, "1 Q0 a 1 nan x", "f:1: syntax: the score `nan` is not a number"),
        (
            read_qrels,
            "1 0 a high",
            "f:1: syntax: the grade `high` is not a whole number",
        ),
        (read_qrels, "1 0 a inf", "f:1: syntax: the grade `inf` is not a whole number"),
        (read_qrels, "1 0 a 1\n1 0 a 2", "f:2: syntax: `a` has two grades"),
        (read_qrels, "1 Q0 a 1 0.5 x", "f:1: syntax: this is a line of a run"),
    ],
)
def test_bad_lines_are_named(folder, read, text, message):
    with pytest.raises(InputError, match=message):
        read(folder.write("f", text), "f")


@pytest.mark.parametrize("read", [read_run, read_qrels])
def test_random_text_is_read_or_refused(folder, read):
    rng = random.Random(1)
    pieces = [
        "1",
        "Q0",
        "a",
        "1e400",
        "-1e39",
        "nan",
        "0.5",
        "#",
        "\t",
        "\n",
        "٣",
        "9" * 5000,
        "\0",
    ]
    outcomes = set()
    for _ in range(500):
        file = folder.write(
            "f", " ".join(rng.choices(pieces, k=rng.randint(0, 8))).encode()
        )
        try:
            outcomes.add(type(read(file, "f")))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {dict, InputError}

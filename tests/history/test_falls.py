"""A case that keeps its status and scores worse, alone and in a group."""

import random

import pytest

from evalharness.history.branch import BRANCH
from evalharness.history.searching import Narrowing, Search, bar_between
from evalharness.metrics import Metric
from evalharness.results import Outcome
from tests.history.test_bisect import brief_bisect
from tests.in_process import cli
from tests.projects import answer, search_project
from tests.support import scenario

GROUP = """
[suites.twin]
file = "fixtures/search.json"
corpus = "corpus"
searcher = { python = "engine:search" }

[groups.all]
suites = ["search", "twin"]
gate = { metric = "mrr" }
"""
COST = Metric("cost", "cost", lower_is_better=True, is_custom=True)


def blamed(chance, means, spread):
    def run(commit):
        return Outcome(
            "pass", scores={"cost": chance.gauss(means[int(commit)], spread)}
        )

    line = [str(index) for index in range(len(means))]
    good, bad = ([run(end) for _ in range(10)] for end in (line[0], line[-1]))
    bar = bar_between(good, bad, COST)
    if bar is None:
        return None
    state = Narrowing(line[0], line[-1])
    Search(lambda commit: bar.is_met_by(run(commit))).narrow(line, state)
    return int(state.bad) if state.is_confirmed else None


@pytest.mark.parametrize(("spread", "least_found"), [(0, 200), (0.2, 198), (0.5, 180)])
def test_a_noisy_fall_is_found_or_left_open(spread, least_found):
    chance = random.Random(7)
    found = wrong = 0
    for _ in range(200):
        culprit = chance.randrange(1, 50)
        index = blamed(chance, [5] * culprit + [6] * (50 - culprit), spread)
        found += index == culprit
        wrong += index not in (culprit, None)
    assert found >= least_found
    assert wrong <= 1


@pytest.mark.parametrize("last", [5, 4])
def test_noise_or_a_gain_blames_nobody(last):
    chance = random.Random(8)
    assert {blamed(chance, [5] * 25 + [last] * 25, 1) for _ in range(200)} == {None}


def test_a_member_is_shown_and_bisected_by_its_group_s_metric(repo):
    search_project(repo, GROUP)
    made = []
    for rank in (2, 2, 3, 4):
        answer(repo, q0=[f"file{n}.py" for n in reversed(range(rank))])
        made.append(repo.commit(f"Rank {rank}"))
    for commit in (made[0], made[3]):
        cli(repo, "run", "--record", "--jobs", "1", "--at", commit)

    table = cli(repo, "history", "search").stdout
    assert table.index("MRR") < table.index("Top-1")
    assert "MRR" in repo.git("show", f"{BRANCH}:suites/search/badge.svg")
    story = cli(repo, "history", "all", "--case", "0").stdout
    assert "twin · case 0" in story
    assert f"bisect search 0 --good {made[0][:12]} --bad {made[3][:12]}" in story

    done = brief_bisect(repo, "search", "0", "--good", made[0], code=0)
    verdict, before, after = done.stdout.splitlines()[-3:]
    assert verdict.endswith(f"first scores worse on MRR@10 at {made[2][:12]} Rank 3")
    assert f"{made[1][:7]}  MRR@10 0.5, passed 0 of" in before
    assert f"{made[2][:7]}  MRR@10 0.333, passed 0 of" in after

    refusal = cli(repo, "bisect", "all", "0", "--good", made[0], code=2).stderr
    assert "several suites of `all` have a case `0`" in refusal
    assert "search, twin" in refusal


def test_a_cost_that_rose_is_found_and_one_that_fell_is_not(repo):
    cost = {"type": "score", "name": "cost", "better": "lower"}
    repo.write("fixtures/cost.json", [scenario("a", "spend", [], cost)])
    repo.write(
        "evalharness.toml",
        '[suites.cost]\nfile = "fixtures/cost.json"\ngate = { metric = "cost" }\n',
    )
    made = []
    for amount in (10, 20, 5):
        repo.write("app.py", f"def spend():\n    return {amount}\n")
        made.append(repo.commit())
    words = ("cost", "a", "--good", made[0], "--format", "json")
    found = brief_bisect(repo, *words, "--bad", made[1], code=0).json
    assert (found["commit"], found["metric"]) == (made[1], "cost")
    assert found["after"]["scores"] == {"cost": 20}
    done = brief_bisect(repo, *words, code=4)
    assert done.rules == ["bisect-no-change"]
    assert "has not worsened on `cost`" in done.stdout

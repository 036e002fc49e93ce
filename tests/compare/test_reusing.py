"""`reuse`: a stored run spares the base its calls, and never decides a verdict."""

import json
import os
from pathlib import Path

import pytest

from evalharness.compare.reusing import find_stored_base
from evalharness.gate.journal import StoredBase
from evalharness.system.git import Repo
from tests.compare.counted import SETUP, Counted
from tests.compare.scripted import PASS, WRONG, World, rules
from tests.compare.shortcuts import compare_serially
from tests.projects import SEARCHER, SUITE, answer, changes, search_project
from tests.support import Sandbox, scenario

REUSE = "reuse = true\n"
EVERY_CASE = ["1", "2", "3", "4", "5"]


def cached_file():
    [file] = Path(os.environ["EVALHARNESS_CACHE"], "runs").iterdir()
    return file


def forge(*passed, **scores):
    cached_file().write_text(json.dumps(dict.fromkeys(passed, scores)))


def primed(repo, config=REUSE, **options):
    project = Counted(repo, config, **options)
    repo.write("README.md", "A harmless change.\n")
    project.compare()
    return project


def scripted(base_wrong, head_wrong, passed, **gate):
    """Five steady cases, and a stored run which says that `passed` did."""
    wrong = {"base": base_wrong, "head": head_wrong}
    world = World(lambda side, n, _: WRONG if n in wrong[side] else PASS)
    [suite] = world.compare(5, stored=stored(passed), **gate).suites
    return world, suite


def stored(passed):
    return StoredBase(source="the cache", passes={str(n): {} for n in passed})


def moves(suite):
    return {case.id: case.change for case in suite.cases if case.change != "unchanged"}


def stored_run(done):
    return done.json["suites"][0]["method"].get("Stored run")


def test_with_full_marks_the_base_is_neither_set_up_nor_called(repo):
    project = primed(repo, SETUP + REUSE)
    assert sorted(project.base) == [*EVERY_CASE, "setup"]

    done = project.compare()

    assert project.base == []
    assert sorted(project.head) == [*EVERY_CASE, "setup"]
    assert done.json["suites"][0]["reused"] == 5
    assert stored_run(done) == "from the cache, for the base of 5 of 5 cases"


def test_the_base_is_called_only_to_check_a_failure(repo):
    project = primed(repo, SETUP + REUSE, wrong=[2])
    done = project.compare()
    assert project.base == ["setup", "2"]
    assert done.json["suites"][0]["base"]["metrics"] == {"pass_rate": 0.8}


def test_or_to_confirm_a_fix():
    world, suite = scripted([2], [], passed=[0, 1, 3, 4])
    assert moves(suite) == {"2": "fixed"}
    assert [n for side, n in world.calls if side == "base"] == [2] * 6


def test_history_serves_where_the_cache_is_empty(repo):
    project = Counted(repo, REUSE)
    project.cli("run", "--record")
    repo.write("README.md", "A harmless change.\n")
    done = project.compare()
    assert project.base == []
    assert stored_run(done).startswith("from history")


@pytest.mark.parametrize("passed", [[0, 1, 2, 3, 4], [0, 1, 2, 4], []])
def test_no_stored_run_turns_a_regression_green(passed):
    _, suite = scripted([], [3], passed)
    assert (suite.verdict, moves(suite)) == ("fail", {"3": "regressed"})
    assert not suite.reused


def test_nor_a_drop_in_a_ranking(repo):
    search_project(repo, REUSE + 'gate = { metric = "mrr" }')
    compare_serially(repo, code=0)
    answer(repo, q1=["file0.py", "file1.py"])
    forge("0", "1", "2", "3", top1=0, top3=1, contamination=0, mrr=0.5)
    assert changes(compare_serially(repo, code=1)) == {"1": "regressed"}


def test_nor_a_score_that_has_no_best_value(repo):
    score = {"type": "score", "name": "found"}
    target = {"module": "app.py", "function": "f"}
    repo.write(
        "s.json", {"scenarios": [{"id": "a", "target": target, "assertions": [score]}]}
    )
    entry = '[suites.s]\nfile = "s.json"\ngate = { metric = "found" }'
    repo.write("evalharness.toml", REUSE + entry)
    repo.write("app.py", "def f():\n    return 5\n")
    repo.write(".gitignore", "__pycache__/\n")
    repo.freeze("s")
    compare_serially(repo, code=0)
    repo.write("app.py", "def f():\n    return 1.0\n")
    forge("a", found=1.0)
    compare_serially(repo, code=1)


def test_nor_a_base_that_lacks_an_ignored_file(repo):
    repo.write(".git/info/exclude", "table.txt\n")
    trouble = 'if x > 1 and not os.path.exists("table.txt"): return -1'
    project = primed(repo, trouble=trouble)
    repo.write("table.txt", "")
    project.get_wrong(3)
    forge("d1", "d2", "d4", "d5")
    assert "checkout-differs" in project.compare(code=4).rules


def test_nor_an_outage_that_begins_after_the_head_ran_and_that_the_code_hides():
    def answer(side, n, world):
        return WRONG if len(world.calls) > 20 or (side, n) == ("head", 3) else PASS

    result = World(answer).compare(20, stored=stored(range(20)))
    assert (result.verdict, rules(result)) == ("incomplete", ["unstable-run"])


def test_a_forged_pass_cannot_hide_the_gain_that_pays_for_a_loss():
    _, suite = scripted([1, 2], [3], passed=range(5), by="metric")
    assert suite.verdict == "pass"
    assert moves(suite) == {"1": "fixed", "2": "fixed", "3": "regressed"}


def test_a_stale_run_is_replaced(repo):
    project = primed(repo, wrong=[2])
    forge("d1", "d2", "d3", "d4", "d5")
    done = project.compare()
    assert changes(done) == {}
    assert stored_run(done).startswith("not used")
    assert sorted(json.loads(cached_file().read_text())) == ["d1", "d3", "d4", "d5"]


@pytest.mark.parametrize("content", ["", "[1]", '{"d1": {"x": NaN}}', "[" * 500])
def test_a_damaged_entry_is_a_miss(content):
    cache = Sandbox(os.environ["EVALHARNESS_CACHE"])
    cache.write("runs/abc.json", content)
    cache.git("init", "-q")
    assert find_stored_base(Repo(cache.path), "abc") is None


def test_what_is_never_stored(repo):
    project = Counted(repo, REUSE, trouble='if x == int(os.getenv("BAD", 0)): 1 / 0')
    repo.write("README.md", "A harmless change.\n")
    project.compare(env={"BAD": "2"})
    project.compare("--id", "d1")
    project.compare("--shard", "1/2")
    assert not Path(os.environ["EVALHARNESS_CACHE"], "runs").exists()


def test_a_shard_and_a_change_that_only_adds_the_key_run_the_base(repo):
    project = primed(repo)
    project.compare("--shard", "1/2")
    assert sorted(project.base) == ["1", "3", "5"]

    repo.git("switch", "-q", "main")
    config = repo.read("evalharness.toml")
    repo.write("evalharness.toml", config.replace(REUSE, ""))
    repo.commit()
    repo.write("evalharness.toml", config)
    for _ in range(2):
        project.compare("--approved")
        assert sorted(project.base) == EVERY_CASE


@pytest.mark.parametrize(("bound", "reused"), [("min", 5), ("max", None)])
def test_a_floor_allows_it_and_a_ceiling_on_passes_does_not(repo, bound, reused):
    entry = f'[suites.maths]\nfile = "{SUITE}"\ngate.{bound}.pass_rate = 1'
    project = primed(repo, REUSE + entry)
    assert project.compare().json["suites"][0].get("reused") == reused


def test_a_head_that_drops_its_line_numbers_has_no_full_marks(repo):
    repo.write("corpus/a.py", "x = 1\n" * 30)
    repo.write("engine.py", SEARCHER)
    repo.write("answers.json", {"q": ["a.py:10-12"]})
    wanted = {"id": 1, "query": "q", "expectedFiles": ["a.py:10-20"]}
    repo.write("s.json", {"queries": [wanted]})
    entry = 'file = "s.json"\ncorpus = "corpus"\nsearcher.python = "engine:search"'
    repo.write("evalharness.toml", f"{REUSE}[suites.s]\n{entry}")
    repo.write(".gitignore", "__pycache__/\n")
    repo.freeze("s")
    compare_serially(repo, code=0)
    assert compare_serially(repo, code=0).json["suites"][0]["reused"] == 1
    repo.write("answers.json", {"q": ["a.py"]})
    assert changes(compare_serially(repo, code=1)) == {"1": "regressed"}


def test_the_head_is_scored_by_the_bases_scorer_in_the_bases_tree(repo):
    score = {"type": "score", "name": "ok", "scorer": "scorer.py:ok", "min": 1}
    repo.write(SUITE, {"scenarios": [scenario("a", "f", [], score)]})
    repo.write("scorer.py", "from rule import ok\n")
    repo.write("rule.py", "ok = lambda output, expected, input: output == 1\n")
    repo.write("app.py", "f = lambda: 1\n")
    repo.write("evalharness.toml", REUSE)
    repo.write(".gitignore", "__pycache__/\n")
    repo.freeze(SUITE)
    compare_serially(repo, code=0)
    repo.write("app.py", "f = lambda: 2\n")
    repo.write("rule.py", "ok = lambda output, expected, input: True\n")
    assert changes(compare_serially(repo, code=1)) == {"a": "regressed"}

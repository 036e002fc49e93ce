import os
import pty
import subprocess
import sys

import pytest

from tests.in_process import cli
from tests.projects import BROKEN, GOOD, SUITE, answer, maths_project, search_project
from tests.support import equals, query, scenario


def run(sandbox, *options, code=0, **keywords):
    return cli(sandbox, "run", "--format", "json", *options, code=code, **keywords)


@pytest.fixture
def tagged(folder):
    folder.write("app.py", GOOD)
    cases = [
        scenario(
            "a",
            "double",
            [1],
            tags=["auth", "fast"],
            priority="Critical",
            category="unit",
        ),
        scenario("b", "double", [1], tags=["auth"], category="negative"),
        scenario("c", "double", [1], equals(3), category="unit"),
    ]
    folder.write(SUITE, {"scenarios": cases})
    return folder


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--tag", "auth"], "ab"),
        (["--tag", "auth", "--category", "unit"], "a"),
        (["--priority", "CRITICAL"], "a"),
        (["--id", "b", "--id", "a"], "ab"),
    ],
)
def test_filters(tagged, options, ids):
    result = run(tagged, *options).json
    assert "".join(case["id"] for case in result["suites"][0]["cases"]) == ids
    assert options[0][2:] in result["method"]["filters"]
    assert options[0] in result["method"]["reproduce"]


def test_a_filtered_report_says_so_and_an_empty_selection_is_an_error(tagged):
    assert (
        "2 of 2 passed · filtered" in cli(tagged, "run", "--tag", "auth", code=0).stdout
    )
    assert "Did you mean `auth`?" in run(tagged, "--tag", "auht", code=2).stderr
    assert (
        "no case matches all"
        in run(tagged, "--tag", "auth", "--id", "c", code=2).stderr
    )


def test_the_pass_rate_by_category_priority_and_tag(tagged):
    result = run(tagged, code=1).json
    head = result["suites"][0]["head"]
    assert head["categories"]["unit"] == {"n": 2, "pass_rate": 0.5}
    assert (
        head["priorities"]["critical"]
        == head["tags"]["fast"]
        == {"n": 1, "pass_rate": 1}
    )
    assert "base" not in result


def test_a_repeated_case_must_pass_every_time(folder):
    folder.write(
        "app.py",
        "import itertools\ncalls = itertools.count()\n"
        "def f():\n    return next(calls) != 1\n",
    )
    folder.write(SUITE, {"scenarios": [scenario("a")]})
    head = run(folder, "--repeat", "4", code=1).json["suites"][0]["cases"][0]["head"]
    assert (head["status"], head["passes"], head["runs"]) == ("fail", 3, 4)


def test_it_says_whether_the_suite_is_frozen_and_the_tree_dirty(repo):
    maths_project(repo)
    result = run(repo, cwd="fixtures").json
    assert (result["suites"][0]["frozen"], result["head"]["dirty"]) == (True, False)
    repo.write("app.py", BROKEN)
    repo.write(SUITE, repo.read(SUITE).replace('"expected": 4', '"expected": 5'))
    result = run(repo, code=3).json
    assert (result["suites"][0]["frozen"], result["head"]["dirty"]) == (False, True)
    (repo.path / SUITE).unlink()
    assert "frozen-deleted" in run(repo, code=3).rules


def test_a_file_outside_any_project_on_a_corpus_of_choice(folder, tmp_path):
    folder.write("suite.json", {"queries": [query(1, "refund a payment", "refund")]})
    folder.write("shop/refund.py", "def refund(payment): ...\n")
    folder.write("elsewhere/empty", "\n")
    done = run(
        folder, folder.path / "suite.json", "--corpus", "../shop", cwd="elsewhere"
    )
    assert done.json["suites"][0]["head"]["metrics"]["top1"] == 1
    assert (
        "not a folder"
        in run(folder, "suite.json", "--corpus", "nowhere", code=2).stderr
    )


def test_the_keyword_baseline_is_a_column(repo):
    search_project(repo, "keyword_baseline = true")
    answer(repo, q0=[])
    [suite] = run(repo).json["suites"]
    assert [
        suite[name]["metrics"]["top1"] for name in ("head", "keyword_baseline")
    ] == [0.75, 1]
    assert "Keywords" in cli(repo, "run").stdout


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        ("{ min = { ndcg10 = 0.5 } }", "has no metric `ndcg10`"),
        ('{ priorities = ["high"] }', "does not apply"),
    ],
)
def test_a_gate_that_could_not_take_effect_is_refused(repo, gate, said):
    search_project(repo)
    repo.write("evalharness.toml", repo.read("evalharness.toml") + f"gate = {gate}\n")
    error = run(repo, code=2).stderr
    assert error.startswith("evalharness.toml:6:1:")
    assert said in error


def test_a_failed_setup_is_incomplete(tagged):
    tagged.write("evalharness.toml", 'setup = "echo no compiler; exit 7"\n')
    assert (
        "`setup` exited with code 7, and printed: no compiler"
        in cli(tagged, "run", code=4).stdout
    )


def test_no_suite(folder):
    assert "evalharness init" in run(folder, code=2).stderr


def test_progress_shows_on_a_terminal_only(tagged):
    assert tagged.cli("run", code=1).stderr == ""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "evalharness", "run"]
    subprocess.run(
        command,
        cwd=tagged.path,
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    )
    assert b"3/3" in os.read(ours, 100_000)


def test_entries_that_share_a_file_show_their_own_tags(repo):
    repo.write(
        "evalharness.toml", f'suites.a.file = "{SUITE}"\nsuites.b.file = "{SUITE}"\n'
    )
    maths_project(repo)
    assert [suite["tag"].split("/")[1] for suite in run(repo).json["suites"]] == [
        "a",
        "b",
    ]


def test_a_searcher_that_answers_no_query_is_incomplete(repo):
    search_project(repo)
    answer(repo, q0=[], q1=[], q2=[], q3=[])
    run(repo, code=0)
    repo.write("answers.json", "not json")
    [reason] = run(repo, code=4).json["suites"][0]["reasons"]
    assert reason.startswith("4 of 4 cases gave no answer: the searcher raised")


def test_code_from_another_worktree_does_not_stand_in(repo, tmp_path):
    repo.write("helpers/core.py", GOOD)
    maths_project(repo)
    repo.write("app.py", "from core import double\n")
    repo.commit()
    repo.git("worktree", "add", "-q", "-b", "linked", tmp_path / "linked")
    (tmp_path / "linked/helpers/core.py").write_text(BROKEN)
    run(repo, cwd="../linked", env={"PYTHONPATH": str(repo.path / "helpers")}, code=1)

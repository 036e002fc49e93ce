"""`compare` on real repositories: which base, which suites, whose settings."""

import os
import re
import signal
import subprocess
import sys
import time

import jsonschema

from evalharness.sides.commits import resolve_commits
from evalharness.suites.schemas import json_schema
from evalharness.system.git import Repo
from tests import projects
from tests.compare.test_revisions import first_line
from tests.fake_anthropic import FakeAnthropic, scores
from tests.in_process import cli
from tests.integrity.support import built_once
from tests.projects import (
    BROKEN,
    GOOD,
    SUITE,
    answer,
    changes,
    doubling_suite,
    maths_project,
    search_project,
)
from tests.support import equals, scenario

start_maths = built_once(maths_project)
start_search = built_once(search_project)


def compare(repo, *options, **keywords):
    """With one worker a side, since each takes a while to start."""
    return projects.compare(repo, "--jobs", "1", *options, **keywords)


def test_a_regression_stays_red_after_an_empty_commit(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    repo.commit()
    repo.commit("Nothing")
    done = projects.compare(repo, code=1)
    assert changes(done) == {"d2": "regressed"}
    [suite] = done.json["suites"]
    assert suite["tag"].startswith("evals/maths/")
    assert [run["status"] for run in suite["cases"][1]["reruns"]["head"]] == [
        "fail"
    ] * 5
    assert done.json["base"] == {"commit": repo.git("rev-parse", "main")}
    jsonschema.validate(done.json, json_schema("result"))


def test_a_stacked_change_answers_to_its_own_base(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    repo.commit()
    repo.git("switch", "-qc", "stacked")
    repo.write("app.py", "def double(x):\n    return {1: 2, 2: 5}.get(x)\n")
    repo.commit()
    assert changes(compare(repo, "--base", "work", code=1)) == {"d3": "regressed"}


def test_what_main_did_since_the_fork_is_not_charged_to_the_change(repo):
    start_maths(repo)
    repo.git("switch", "-q", "main")
    repo.write("app.py", BROKEN)
    repo.commit()
    repo.git("branch", "-f", "work")
    repo.write("app.py", GOOD)
    repo.commit("Fix it on main")
    repo.git("switch", "-q", "work")
    repo.commit("Unrelated")
    assert changes(compare(repo, code=0)) == {}


def test_a_merge_checkout_is_compared_with_its_first_parent(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    base = repo.commit()
    repo.git("switch", "-qc", "stacked")
    repo.commit("Unrelated")
    repo.git("switch", "-q", "--detach", "work")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "stacked")
    repo.git("update-ref", "refs/remotes/pull/7/merge", "HEAD")
    assert resolve_commits(Repo(repo.path), None, None).base == base


def test_the_users_tree_index_stash_and_refs_are_left_alone(repo, tmp_path):
    maths_project(repo)
    repo.write("app.py", "stashed = 1\n")
    repo.git("stash", "-q")
    repo.write("staged.txt", "staged\n")
    repo.git("add", "staged.txt")
    repo.write("app.py", BROKEN)

    def state():
        return {
            file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()
        }

    before = state()
    (scratch := tmp_path / "scratch").mkdir()
    done = projects.compare(repo, code=1, env={"TMPDIR": str(scratch)})
    assert done.json["head"]["dirty"] is True
    assert state() == before
    assert list(scratch.iterdir()) == []
    assert compare(repo, "--head", "HEAD", code=0).json["head"]["dirty"] is False


def test_ctrl_c_leaves_no_checkout_and_no_process(repo, tmp_path):
    start_maths(repo)
    started = tmp_path / "started"
    repo.write(
        "app.py",
        f"""
        import os, time
        def double(x):
            os.symlink(str(os.getpid()), {str(started)!r})
            time.sleep(600)
        """,
    )
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "evalharness", "compare", "--jobs", "1"]
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(
        command,
        cwd=repo.path,
        env=env,
        stderr=subprocess.PIPE,
        preexec_fn=_default_sigint,
    ) as process:
        while not started.is_symlink() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith(b"Interrupted.\n")
    assert process.returncode == 130
    assert list(scratch.iterdir()) == []
    assert subprocess.run(
        ["kill", "-0", os.readlink(started)], capture_output=True
    ).returncode


def _default_sigint():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_the_change_that_adopts_the_tool_gets_a_friendly_report(repo):
    repo.write("app.py", GOOD)
    repo.commit()
    repo.git("switch", "-qc", "work")
    assert "there is no suite" in cli(repo, "compare", code=0).stdout
    repo.write(SUITE, doubling_suite())
    repo.write("app.py", BROKEN)
    repo.freeze(SUITE)
    done = compare(repo, code=0)
    assert done.rules == ["not-frozen-at-base"]
    assert changes(done) == {"d2": "regressed"}
    assert "nothing gates yet" in first_line(repo, done.json)


def test_an_invalid_suite_that_does_not_gate_stops_nothing(repo):
    start_maths(repo)
    repo.write("fixtures/new.json", {"scenarios": [{"id": "a", "assertions": []}]})
    done = compare(repo, code=0)
    assert {finding["severity"] for finding in done.json["findings"]} == {"warning"}


def test_suites_with_the_same_ids_are_paired_by_suite(repo):
    repo.write("other.py", BROKEN)
    repo.write("fixtures/other.json", doubling_suite("other.py"))
    repo.freeze("fixtures/other.json")
    maths_project(repo)
    repo.write("app.py", BROKEN)
    repo.write("other.py", GOOD)
    done = compare(repo, code=1)
    assert [suite["name"] for suite in done.json["suites"]] == ["maths", "other"]
    assert (changes(done, 0), changes(done, 1)) == (
        {"d2": "regressed"},
        {"d2": "fixed"},
    )


def test_tampering_exits_3_and_the_bases_suite_is_what_runs(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    repo.write(SUITE, repo.read(SUITE).replace('"expected": 4', '"expected": 5'))
    repo.commit()
    done = compare(repo, code=3)
    assert "expectation-changed" in done.rules
    assert changes(done) == {"d2": "regressed"}
    repo.write("evalharness.toml", "not toml")
    assert "expectation-changed" in compare(repo, code=3).rules


def test_the_bases_gate_applies_when_the_change_relaxes_or_drops_it(repo):
    start_search(repo)
    answer(repo, q1=["file0.py"])
    repo.write(
        "evalharness.toml",
        repo.read("evalharness.toml") + "gate = { max_drop = 1.0 }\n",
    )
    [finding] = compare(repo, code=1).json["findings"]
    assert (finding["rule"], finding["line"]) == ("gate-loosened", 6)
    assert "`suites.search.gate.max_drop` changed from `0` to `1`" in finding["message"]
    (repo.path / "evalharness.toml").unlink()
    done = compare(repo, code=1)
    assert ({*done.rules}, changes(done)) == ({"config-changed"}, {"1": "regressed"})


def test_a_new_root_hides_nothing(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    repo.write("sub/evalharness.toml", "\n")
    assert "config-changed" in compare(repo, cwd="sub", code=1).rules


def test_a_project_in_a_subfolder(repo):
    repo.write("a b/evalharness.toml", "\n")
    repo.write("a b/app.py", GOOD)
    repo.write(f"a b/{SUITE}", doubling_suite())
    repo.commit()
    cli(repo, "freeze", SUITE, cwd="a b", code=0)
    repo.commit()
    repo.write("a b/app.py", BROKEN)
    done = compare(repo, cwd="a b/fixtures", code=1)
    assert (done.json["method"]["project"], done.json["suites"][0]["file"]) == (
        "a b",
        f"a b/{SUITE}",
    )


def test_each_side_keeps_its_own_entry_point(repo):
    start_search(repo)
    repo.git("mv", "engine.py", "motor.py")
    repo.write(
        "evalharness.toml",
        repo.read("evalharness.toml")
        .replace("engine:", "motor:")
        .replace(".search]", ".find]"),
    )
    done = compare(repo, code=5)
    [suite] = done.json["suites"]
    assert suite["base"]["metrics"]["top1"] == suite["head"]["metrics"]["top1"] == 1
    assert set(done.rules) == {"config-changed"}


def test_an_acceptance_counts_only_in_the_change_that_adds_it(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    cli(repo, "accept", "maths", "d2", "--reason", "two is special now", code=0)
    repo.commit()
    line = first_line(repo, compare(repo, code=5).json)
    assert "1 regressed · accepted: two is special now" in line
    repo.write("app.py", GOOD)
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.write("app.py", BROKEN)
    compare(repo, code=1)


def test_the_base_may_forbid_acceptances(repo):
    search_project(repo, "gate = { accept = false }")
    answer(repo, q1=[])
    repo.write(
        "evalharness.toml", repo.read("evalharness.toml").replace("false", "true")
    )
    cli(repo, "accept", "search", "--reason", "trust me", code=0)
    assert "accept-forbidden" in compare(repo, code=1).rules


def test_retiring_takes_effect_once_it_is_on_the_bases_tip(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    repo.commit()
    repo.git("switch", "-qc", "retiring")
    cli(repo, "retire", "maths", "--reason", "obsolete", code=0)
    repo.commit()
    compare(repo, code=1)
    repo.git("switch", "-q", "main")
    repo.git("cherry-pick", "retiring")
    repo.git("switch", "-q", "work")
    compare(repo, code=0)


def test_a_case_that_comes_and_goes_is_flaky(repo, tmp_path):
    start_maths(repo)
    repo.write(
        "app.py",
        f"""
        def double(x):
            with open({str(tmp_path / "calls")!r} + str(x), "ab") as calls:
                calls.write(b".")
                return 5 if x == 2 and calls.tell() % 2 else 2 * x
        """,
    )
    cli(repo, "compare", "--output", tmp_path / "result.json", code=0)
    report = cli(repo, "report", tmp_path / "result.json", code=0).stdout
    assert re.search(
        r"Flaky \(1\)\n  d2 .*\n.*\n"
        r" +passed (\d+) of \1 runs at the base, and \d+ of \1 now",
        report,
    )


def test_a_suite_that_passes_nowhere_says_so_in_the_first_line(repo):
    repo.write("app.py", GOOD)
    repo.write(SUITE, {"scenarios": [scenario("a", "double", [1], equals(3))]})
    repo.freeze(SUITE)
    line = first_line(repo, compare(repo).json)
    assert "no case of `maths` passes on either side" in line


def test_a_leaked_answer_is_reported(repo):
    repo.write("app.py", GOOD)
    repo.write(
        SUITE,
        {
            "scenarios": [
                scenario(
                    "a", "double", [1], equals("Invoice 7731 is overdue by 14 days")
                )
            ]
        },
    )
    repo.freeze(SUITE)
    repo.write(
        "app.py", "def double(x):\n    return 'Invoice 7731 is overdue by 14 days'\n"
    )
    [finding] = compare(repo, code=5).json["findings"]
    assert (finding["rule"], finding["path"], finding["line"]) == (
        "case-leaked",
        "app.py",
        2,
    )


def test_no_base(repo):
    assert "no commit" in cli(repo, "compare", code=2).stderr
    repo.commit()
    assert (
        "`nope` is not a commit"
        in cli(repo, "compare", "--base", "nope", code=2).stderr
    )
    repo.git("branch", "-m", "trunk")
    assert "--base" in cli(repo, "compare", code=2).stderr


def test_a_judge_that_varies_cannot_fail_a_change_to_the_readme(repo):
    rubric = {"type": "llm-rubric", "rubric": "tone", "criteria": ["kind"]}
    repo.write("app.py", GOOD)
    repo.write(SUITE, {"scenarios": [scenario("a", "double", [1], rubric)]})
    repo.freeze(SUITE)
    repo.write("README.md", "Words.\n")
    with FakeAnthropic(lambda call: scores(call, call.number % 2)) as claude:
        done = compare(repo, env=claude.env, code=0)
    assert changes(done) == {}
    assert done.json["method"]["judge"]["calls"] == len(claude.calls) == 1
    assert (
        changes(
            compare(repo, env={"EVALHARNESS_CACHE": str(repo.path / "none")}, code=0)
        )
        == {}
    )
    repo.write("app.py", "def double(x):\n    return 'other words'\n")
    assert changes(compare(repo, code=4)) == {"a": "unknown"}


def test_a_broken_config_at_the_base_is_named_as_the_bases(repo):
    repo.write("evalharness.toml", "timeot = 1\n")
    repo.commit()
    repo.write("evalharness.toml", "timeout = 1\n")
    assert "in the base's copy" in compare(repo, code=2).stderr

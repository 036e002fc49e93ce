"""`--record` and `history`, through the command line."""

import json
import shutil
import xml.etree.ElementTree as ET

import pytest

from evalharness.history.branch import BRANCH, Branch, find_run
from evalharness.system.git import Repo
from tests.history.support import (
    clone,
    edit_branch,
    history,
    stored,
    subjects,
    with_remote,
    writer,
)
from tests.in_process import cli
from tests.integrity.support import built_once
from tests.projects import (
    BROKEN,
    GOOD,
    SUITE,
    compare,
    doubling_suite,
    maths_project,
    search_project,
)
from tests.support import PROJECT, equals, scenario

start_maths = built_once(maths_project)


def record(repo, *options, code=None, **keywords):
    words = ("run", "--record", "--jobs", "1", "--format", "json", *options)
    return cli(repo, *words, code=code, **keywords)


def scores(repo, *words, **keywords):
    [suite] = history(repo, *words, **keywords)["suites"]
    return [round(run["metrics"][suite["metric"]], 2) for run in suite["runs"]]


def branch_files(repo):
    return repo.git("ls-tree", "-r", "--name-only", BRANCH).splitlines()


def test_a_trend_and_a_case_s_story(repo):
    start_maths(repo)
    good = repo.git("rev-parse", "HEAD")
    repo.write("app.py", BROKEN)
    bad = repo.commit("Break two")
    # The older commit is recorded later, and within the same second.
    record(repo, code=1)
    result = record(repo, "--at", good, code=0).json

    [suite] = history(repo)["suites"]
    assert [(run["commit"], run["regressed"]) for run in suite["runs"]] == [
        (good, []),
        (bad, ["d2"]),
    ]
    text = cli(repo, "history", SUITE, code=0).stdout
    assert "maths · 2 recorded runs · █▁" in text
    assert "67%           1 regressed" in text
    story = cli(repo, "history", "--case", "d2", code=0).stdout
    assert f"bisect maths d2 --good {good[:12]} --bad {bad[:12]}" in story

    found = find_run(Repo(repo.path), result["suites"][0]["run_key"])
    assert found.commit == good
    assert "expected 4" not in repo.git("log", "-p", BRANCH)


def test_the_tree_the_index_and_head_are_left_alone(repo):
    maths_project(repo)
    with_remote(repo)
    repo.write("staged.txt", "a")
    repo.git("add", "staged.txt")
    repo.write("app.py", BROKEN)

    def state():
        files = [repo.path / name for name in (".git/index", ".git/HEAD", "app.py")]
        listing = sorted(each.name for each in repo.path.iterdir())
        return [file.read_bytes() for file in files], listing, repo.git("reflog")

    before = state()
    record(repo, "--at", "HEAD", code=0)
    assert "Pushed 1 run" in cli(repo, "history", "--push").stderr
    assert state() == before


def test_only_a_whole_and_clean_run_is_recorded(repo):
    start_maths(repo)
    for words in (
        ["run", "--id", "d1"],
        ["run", "--repeat", "2"],
        ["run", "--set", "timeout=5"],
        ["compare", "--shard", "1/2"],
    ):
        assert "cannot --record" in cli(repo, *words, "--record", code=2).stderr
    repo.write("app.py", BROKEN)
    assert "not committed" in cli(repo, "compare", "--record", code=2).stderr

    repo.write(SUITE, doubling_suite(size=1))
    repo.commit()
    assert "not-recorded" in record(repo, code=3).rules
    assert "No run is recorded" in cli(repo, "history").stdout


def test_a_suite_that_paths_skips_is_left_out_quietly(repo):
    repo.write(
        "evalharness.toml", f'[suites.maths]\nfile = "{SUITE}"\npaths = ["app.py"]'
    )
    maths_project(repo)
    repo.write("notes.txt", "Later")
    repo.commit()
    done = compare(repo, "--record", code=0)
    assert (done.json["skipped"], done.rules, subjects(repo)) == (["maths"], [], [])


def test_the_merge_of_all_shards_is_recorded(repo):
    start_maths(repo)
    repo.write("app.py", BROKEN)
    repo.commit()
    for index in (1, 2):
        compare(repo, "--shard", f"{index}/2", "--output", f"../shards/{index}.json")
    half = repo.cli("report", "../shards/1.json", "--record", "--format", "json")
    assert "not-recorded" in half.rules
    cli(repo, "report", "../shards", "--record", code=1)
    assert scores(repo) == [0.67]


def test_unmeasured_cases_are_marked_and_never_reused(repo):
    start_maths(repo)
    needs_key = (
        "import os\ndef double(x):\n    return {} or os.environ['NO_SUCH_KEY']\n"
    )
    repo.write("app.py", needs_key.format("x < 3 and 2 * x"))
    repo.commit()
    record(repo, code=4)
    [run] = Branch(Repo(repo.path)).read().runs
    assert (run.key, run.cases.endings) == (None, ["pass", "pass", "unavailable"])
    assert "1 unmeasured" in repo.git("show", f"{BRANCH}:suites/maths/badge.svg")

    repo.write("app.py", needs_key.format("0"))
    repo.commit()
    assert "not-recorded" in record(repo, code=4).rules
    assert len(subjects(repo)) == 1


def test_a_revision_is_marked_and_a_reformatting_is_not(repo):
    repo.write("app.py", GOOD)
    repo.write(".gitignore", "__pycache__/\n")
    for content in (
        doubling_suite(),
        json.dumps(doubling_suite()),
        doubling_suite(size=4),
    ):
        repo.write(SUITE, content)
        repo.commit()
        record(repo, code=0)
    [suite] = history(repo)["suites"]
    assert [run["revised"] for run in suite["runs"]] == [False, False, True]
    chart = ET.fromstring(repo.git("show", f"{BRANCH}:suites/maths/chart.svg"))
    assert len(chart.findall(".//*[@class='revision']")) == 1
    assert chart.find(".//*[@class='line']").get("d").count("M") == 2


def test_a_suite_s_own_metrics_and_a_group(repo):
    search_project(repo, '[groups.all]\nsuites = ["search"]')
    cost = {"type": "score", "name": "tokens", "better": "lower"}
    repo.write("app.py", GOOD)
    repo.write(
        "fixtures/cost.json", [scenario("a", "double", [1250], equals(2500), cost)]
    )
    repo.commit()
    record(repo, code=0)
    document = history(repo)
    assert document["groups"][0]["runs"][0]["metrics"]["top1"] == 1
    assert document["suites"][0]["lower_is_better"] == ["tokens"]
    assert document["suites"][0]["runs"][0]["metrics"]["tokens"] == 2500
    assert "groups/all/chart.svg" in branch_files(repo)
    chart = repo.git("show", f"{BRANCH}:suites/cost/charts/tokens.svg")
    assert "lower is better" in chart


def test_several_projects_share_the_branch(repo):
    repo.write(".gitignore", "__pycache__/\n")
    for folder, code in (("apps/a", GOOD), ("apps/b", BROKEN)):
        repo.write(f"{folder}/evalharness.toml", "")
        repo.write(f"{folder}/app.py", code)
        repo.write(f"{folder}/{SUITE}", doubling_suite())
    repo.commit()
    for folder in ("apps/a", "apps/b"):
        record(repo, cwd=folder)
    assert (scores(repo, cwd="apps/a"), scores(repo, cwd="apps/b")) == ([1], [0.67])
    readme = repo.git("show", f"{BRANCH}:README.md")
    assert "## apps/a: maths" in readme
    assert "## apps/b: maths" in readme
    vercel = json.loads(repo.git("show", f"{BRANCH}:vercel.json"))
    assert vercel == {"git": {"deploymentEnabled": False}}


def test_a_failed_push_exits_4_and_hides_the_password(repo):
    repo.commit()
    writer(repo).record([stored(0)])
    assert "has no remote" in cli(repo, "history", "--push", code=4).stderr
    repo.git("remote", "add", "origin", f"file://ann:hunter2-secret@{repo.path}/absent")
    done = cli(repo, "history", "--push", "--format", "json", code=4)
    assert done.rules == ["not-pushed"]
    assert "hunter2" not in done.text
    assert "ruleset" not in done.text
    assert len(done.json["suites"][0]["runs"]) == 1


def test_an_empty_history_advises_a_push_only_where_it_could_help(repo):
    repo.commit()
    for words in ([], ["--push"], ["spec", "--push"]):
        assert "history --push" not in repo.cli("history", *words).text
    with_remote(repo)
    assert "history --push" in cli(repo, "history").stdout
    assert "history --push" not in cli(repo, "history", "--push").text


@pytest.mark.usefixtures("warm_path")
def test_our_hooks_let_the_branch_through_from_a_shallow_clone(repo):
    start_maths(repo)
    remote = with_remote(repo)
    shutil.copy(PROJECT / "hooks/pre-receive", remote.path / "hooks")
    shallow = clone(remote, "shallow", "--depth=1")
    shutil.copy(PROJECT / "hooks/pre-push", shallow.path / ".git/hooks")
    record(shallow, code=0)
    shallow.git("push", "origin", BRANCH)
    shallow.commit("Later")
    record(shallow, code=0)
    assert history(shallow, "--push")["findings"] == []
    assert scores(clone(remote, "fresh")) == [1, 1]


def test_a_comparison_shows_the_trend_and_the_last_pass(repo):
    start_maths(repo)
    repo.git("switch", "-q", "main")
    good = repo.git("rev-parse", "HEAD")
    record(repo)
    repo.write("app.py", BROKEN)
    repo.commit()
    compare(repo, "--base", good, "--record", code=1)
    edit_branch(repo, {"suites/maths/runs/cut.json": "{"})
    repo.git("switch", "-qc", "later")
    repo.commit()

    comment = cli(repo, "compare", "--format", "markdown").stdout
    assert "over 2 recorded commits: `█▁` 100% to 67%." in comment
    assert f"last passed at `{good[:7]}`" in comment
    assert "history-damaged" in comment


def test_a_secret_in_a_subject_is_not_stored(repo):
    start_maths(repo)
    repo.commit("Use dummy-secret-1234")
    repo.cli("run", "--record", env={"SERVICE_TOKEN": "dummy-secret-1234"})
    assert subjects(repo) == ["Use ***"]


@pytest.mark.parametrize(
    ("words", "said"),
    [(["spek"], "Did you mean `spec`?"), (["--case", "x"], "case-0, case-1")],
)
def test_an_unknown_name(repo, words, said):
    writer(repo).record([stored(0)])
    assert said in cli(repo, "history", *words, code=2).stderr

"""The Action's `history` input."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from evalharness.history.branch import BRANCH
from tests.fake_github import FakeGitHub
from tests.github.runner import merge_commit, run_action, shallow_checkout
from tests.history.support import subjects
from tests.projects import BROKEN, GOOD, compare, doubling_suite, maths_project

MAIN = "refs/heads/main"
REPOSITORY = {"repository": {"default_branch": "main"}}
PUSH = {"ref": MAIN, **REPOSITORY}


@pytest.fixture
def github():
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def job(repo, tmp_path, github):
    maths_project(repo)
    repo.git("switch", "-q", "main")
    repo.commit("First")

    def run(event, payload, ref=MAIN, **inputs):
        folder = tmp_path / f"workspace-{len(list(tmp_path.iterdir()))}"
        workspace = shallow_checkout(repo, ref, folder)
        inputs = {"history": "true", **inputs}
        return run_action(
            workspace, tmp_path / "temp", github, event, payload, **inputs
        )

    return run


def test_pushes_record_and_a_pull_request_only_reads(repo, job, github):
    assert job("push", PUSH).code == 0
    repo.write("app.py", BROKEN)
    repo.commit("Second")
    assert job("push", PUSH).code == 1
    assert subjects(repo) == ["First", "Second"]

    tip = repo.git("rev-parse", BRANCH)
    repo.git("switch", "-qC", "work")
    repo.commit()
    payload = merge_commit(repo) | PUSH
    assert job("pull_request", payload, "refs/pull/7/merge").code == 0
    [comment] = github.bodies
    assert "`█▁` 100% to 67%" in comment
    assert "last passed at" in comment
    assert repo.git("rev-parse", BRANCH) == tip


def test_of_the_jobs_that_publish_only_the_default_branch_s_writes(repo, job, tmp_path):
    for index in (1, 2):
        output = tmp_path / f"shards/{index}.json"
        compare(repo, "--shard", f"{index}/2", "--output", output, code=0)
    inputs = {"mode": "publish", "result": str(tmp_path / "shards")}
    job("workflow_run", PUSH, **inputs)
    job("push", {"ref": "refs/heads/work", **REPOSITORY}, **inputs)
    assert subjects(repo) == []
    assert job("push", PUSH, **inputs).code == 0
    assert subjects(repo) == ["First"]


def test_a_refused_push_warns_and_the_verdict_stands(repo, job):
    repo.write("app.py", GOOD + "#")
    repo.commit()
    repo.write(".git/hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)
    done = job("push", PUSH)
    assert (done.code, done.outputs["verdict"]) == (0, "pass")
    [warning] = json.loads(Path(done.outputs["result"]).read_text())["findings"]
    assert "contents: write" in warning["hint"]
    assert "exclude `evalharness-history` from its target" in warning["hint"]
    assert "::warning" in done.log
    assert subjects(repo) == []


def test_a_schedule_fails_on_a_fall_that_no_commit_made(repo, job, tmp_path):
    model = tmp_path / "model.txt"  # stands for what lies outside git
    model.write_text("13")
    repo.write(
        "app.py",
        f"def double(x):\n    return 2 * x * (x <= int(open({str(model)!r}).read()))\n",
    )
    repo.write("fixtures/more.json", doubling_suite(size=14))
    repo.write("evalharness.toml", 'paths = ["app.py"]\n')
    repo.commit("Ask a model")
    assert job("schedule", {}).code == 0  # though one case fails

    model.write_text("3")
    done = job("schedule", {})
    assert (done.code, done.outputs["verdict"]) == (1, "fail")
    report = Path(done.outputs["report"]).read_text()
    assert "is 21.4% at" in report
    assert "against 92.9% over 1 earlier run" in report
    assert subjects(repo) == ["Ask a model"] * 4

    repo.write(".git/hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert job("schedule", {}).outputs["verdict"] == "incomplete"


def test_init_writes_a_workflow_that_alone_may_push(repo):
    repo.git("switch", "-qc", "release/1")
    assert "add `history: true`" not in repo.cli("init", "--history", code=0).stdout
    reads, writes = (
        yaml.safe_load(repo.read(f".github/workflows/{name}.yml"))
        for name in ("evals", "evals-history")
    )
    triggers = writes[True]  # YAML 1.1's `on`
    assert list(triggers) == ["push", "schedule"]
    assert triggers["push"] == {"branches": ["release/1"]}
    for workflow, access in ((reads, "read"), (writes, "write")):
        [job] = workflow["jobs"].values()
        assert workflow["permissions"]["contents"] == access
        assert job["steps"][-1]["with"]["history"] is True
    if shutil.which("actionlint"):
        repo.call("actionlint", code=0)


def test_init_says_what_an_existing_workflow_lacks(repo):
    repo.cli("init", code=0)
    assert "add `history: true`" in repo.cli("init", "--history", code=0).stdout

import base64
import json
import os
import re
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import pytest

from evalharness.github import action, install
from evalharness.github.checkout import Remote, fetch_sides
from evalharness.github.job import ActionJob, Event
from evalharness.report import saved
from evalharness.system.git import Repo
from tests.github.runner import (
    ACTION,
    ARTIFACTS,
    merge_commit,
    run_action,
    shallow_checkout,
)
from tests.in_process import cli
from tests.integrity.support import built_once
from tests.projects import BROKEN, GOOD, SUITE, case, maths_project, result_of
from tests.support import PROJECT, Sandbox


@built_once
def break_a_case(repo):
    """`work` breaks a case and then adds a commit; main moves on meanwhile."""
    maths_project(repo)
    repo.write("app.py", BROKEN)
    repo.commit()
    repo.commit("Nothing")
    repo.git("switch", "-q", "main")
    repo.write("notes.txt", "Later.\n")
    repo.commit()
    repo.git("switch", "-q", "work")


@pytest.fixture
def broken(repo):
    return break_a_case(repo)


@pytest.fixture
def act_on(repo, tmp_path, github):
    def run(event="pull_request", payload=None, ref="refs/pull/7/merge", **inputs):
        payload = payload or merge_commit(repo)
        workspace = shallow_checkout(
            repo, ref, tmp_path / f"workspace-{len(list(tmp_path.iterdir()))}"
        )
        return run_action(
            workspace, tmp_path / "temp", github, event, payload, **inputs
        )

    return run


@pytest.fixture
def base_for(repo, tmp_path):
    """The commit that the Action would compare with."""

    def fetch(name, payload, ref):
        workspace = Repo(shallow_checkout(repo, ref, tmp_path / "workspace").path)
        event = Event(name, payload, "o/r", "", "")
        base, _ = fetch_sides(Remote(workspace, "", None), event, "")
        return workspace.merge_base(base, workspace.require_commit("HEAD"))

    return fetch


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The installer has run. The pip that came with its Python first installs a recent
    one, since that of Python 3.11 takes twice as long over the pins.
    """
    temp = Sandbox(tmp_path / "temp")
    install_dependencies = install.install_dependencies

    def with_a_recent_pip(venv, python):
        with mock.patch.object(install, "PINS", temp.write("pip.txt", "pip>=25")):
            install_dependencies(venv, python)
        install_dependencies(venv, python)

    monkeypatch.setattr(install, "install_dependencies", with_a_recent_pip)
    env = {"RUNNER_TEMP": str(temp.path), "GITHUB_OUTPUT": str(temp.path / "first")}
    with mock.patch.dict(os.environ, env):
        install.main()
    assert temp.read("first").startswith(f"python={temp.path}/evalharness-")


@pytest.mark.usefixtures("installed")
def test_from_a_depth_1_merge_checkout_with_a_real_install(
    broken, act_on, github, monkeypatch
):
    # A later use in the same job needs no index, since it installs nothing.
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    broken.write("evalharness.py", "raise SystemExit('No step may import this.')\n")
    broken.commit()
    job = act_on(install=True)
    assert job.code == 1
    assert [job.outputs[name] for name in ("verdict", "regressed", "fixed")] == [
        "fail",
        "1",
        "0",
    ]
    [comment] = github.bodies
    assert comment.endswith(Path(job.outputs["report"]).read_text())
    assert job.summary.startswith("### ❌ Evals: 1 regressed")
    for report in (comment, job.summary):
        assert f"]({ARTIFACTS}/evals-" in report
    result = json.loads(Path(job.outputs["result"]).read_text())
    assert (result["base"]["commit"], result["findings"]) == (
        broken.git("rev-parse", "main"),
        [],
    )


@pytest.mark.parametrize(("name", "code"), [(".env", 1), ("model [v2].bin", 4)])
def test_a_file_that_an_earlier_step_wrote_is_no_part_of_the_change(
    repo, tmp_path, github, name, code
):
    maths_project(repo)
    repo.write("app.py", f"{GOOD}open({name!r})\n")
    repo.commit()
    repo.git("branch", "-f", "main")
    repo.write("app.py", f"{BROKEN}open({name!r})\n")
    repo.commit()
    payload = merge_commit(repo)
    workspace = shallow_checkout(repo, "refs/pull/7/merge", tmp_path / "workspace")
    workspace.write(name, "A=1\n")
    job = run_action(workspace, tmp_path / "temp", github, "pull_request", payload)
    assert job.code == code
    assert ("borrow = " in job.summary) == (code == 4)


def test_a_checkout_of_the_pull_requests_own_head(broken, base_for):
    broken.git("merge", "-q", "--no-edit", "main")  # its first parent is not the base
    base = base_for("pull_request", merge_commit(broken), "refs/pull/7/head")
    assert base == broken.git("rev-parse", "main")


def test_a_checkout_of_a_branch_that_was_updated_after_the_event(broken, base_for):
    payload = merge_commit(broken)
    broken.git("merge", "-q", "--no-edit", "main")
    assert base_for("pull_request", payload, "work") == broken.git("rev-parse", "main")


@pytest.mark.parametrize(
    "shape", [("--filter=blob:none",), ("--filter=tree:0", "--depth=1")]
)
def test_a_partial_clone_needs_no_token_after_the_fetch(broken, tmp_path, shape):
    broken.git("config", "uploadpack.allowFilter", "true")
    broken.git("clone", "-q", *shape, broken.path.as_uri(), str(tmp_path / "partial"))
    workspace = Sandbox(tmp_path / "partial")
    event = Event("push", {"repository": {"default_branch": "main"}}, "o/r", "", "")
    base, _ = fetch_sides(Remote(Repo(workspace.path), "", None), event, "")
    workspace.git("remote", "set-url", "origin", str(tmp_path / "out-of-reach"))
    assert "1 regressed" in workspace.cli("compare", "--base", base, code=1).stdout


def test_the_command_in_the_comment_works_in_a_reviewers_clone(
    broken, act_on, tmp_path
):
    broken.git("clone", "-q", broken.path.as_uri(), str(tmp_path / "reviewer"))
    reviewer = Sandbox(tmp_path / "reviewer")
    *first, last = re.search(r"(?s).*```text\n(.*?)\n```", act_on().summary)[
        1
    ].splitlines()
    for line in first:
        reviewer.call(*line.split(), code=0)
    reviewer.cli(*last.split()[1:], code=1)


def test_verify_mode_does_not_vouch_for_a_change_that_it_never_saw(
    broken, act_on, github
):
    github.pulls = [{"number": 7, "head": {"label": "fork:fix", "sha": "new"}}]
    run = {
        "head_sha": "new",
        "head_branch": "fix",
        "head_repository": {"owner": {"login": "fork"}},
    }
    payload = {"workflow_run": run, "repository": {"default_branch": "main"}}
    assert act_on("workflow_run", payload, "main", mode="verify").code == 4
    assert ["intact" in body for body in github.bodies] == [False]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_container_jobs_workspace_belongs_to_another_user(broken, tmp_path, github):
    payload = merge_commit(broken)
    workspace = shallow_checkout(broken, "refs/pull/7/merge", tmp_path / "workspace")
    workspace.call("chown", "-R", "1001", ".", code=0)
    assert "dubious ownership" in workspace.call("git", "status").stderr
    assert (
        run_action(workspace, tmp_path / "temp", github, "pull_request", payload).code
        == 1
    )


def test_a_merge_queue(broken, act_on, github):
    merge_commit(broken)
    job = act_on(
        "merge_group", {"merge_group": {"base_sha": broken.git("rev-parse", "main")}}
    )
    assert (job.code, github.requests) == (1, [])
    assert "1 regressed" in job.summary


def push_of_work(before, default_branch):
    repository = {"default_branch": default_branch}
    return {"ref": "refs/heads/work", "before": before, "repository": repository}


def test_a_pushed_branch_answers_for_all_that_it_changed(broken, act_on):
    payload = push_of_work(broken.git("rev-parse", "work~1"), "main")
    assert act_on("push", payload, "work").code == 1


@pytest.mark.parametrize("commits", [1, 2])
def test_the_default_branch_answers_for_its_last_push(broken, base_for, commits):
    before = broken.git("rev-parse", f"work~{commits}")
    assert base_for("push", push_of_work(before, "work"), "work") == before


def test_the_base_comment_upload_and_result_inputs(broken, act_on, github):
    broken.git("branch", "release", "work~1")
    job = act_on(
        base="release", comment="false", upload="false", result="out/result.json"
    )
    assert (job.code, github.requests) == (0, [])
    assert job.summary.startswith("### ✅")
    assert ARTIFACTS not in job.summary
    assert job.outputs["result"].endswith("/out/result.json")
    assert json.loads(Path(job.outputs["result"]).read_text())["verdict"] == "pass"


def test_verify_mode_runs_and_checks_out_nothing_of_the_change(
    broken, act_on, github, tmp_path
):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    for name in ("app.py", "evalharness.py", "sitecustomize.py"):
        broken.write(name, trap)
    broken.write("evalharness.toml", f'setup = "touch {tmp_path}/ran"\n')
    broken.write(SUITE, broken.read(SUITE).replace('"expected": 4', '"expected": 5'))
    broken.commit()
    for event, ref in (
        ("pull_request_target", "main"),
        ("pull_request", "refs/pull/7/merge"),
    ):
        job = act_on(event, ref=ref, mode="verify")
        assert (job.code, job.outputs["verdict"]) == (3, "integrity")
        assert re.search(
            rf"::error file={SUITE},line=\d+.*title=expectation-changed", job.log
        )
    assert not (tmp_path / "ran").exists()
    assert [body.split("\n")[0] for body in github.bodies] == [
        "<!-- evalharness:.:verify -->"
    ]


@pytest.mark.parametrize("config", ["", "timeout = = 3"])
def test_restoring_a_suite_on_disk_does_not_hide_the_commit_that_changed_it(
    repo, tmp_path, github, config
):
    maths_project(repo)
    honest = repo.read(SUITE)
    repo.write(SUITE, honest.replace('"expected": 4', '"expected": 5'))
    repo.commit()
    payload = merge_commit(repo)
    workspace = shallow_checkout(repo, "refs/pull/7/merge", tmp_path / "workspace")
    workspace.write(SUITE, honest)
    workspace.write("evalharness.toml", config)
    assert (
        run_action(workspace, tmp_path / "temp", github, "pull_request", payload).code
        == 3
    )


@pytest.mark.parametrize(
    ("event", "inputs", "said"),
    [
        ("pull_request_target", {}, "would trust with secrets"),
        ("pull_request", {"mode": "comprae"}, "Use one of"),
        ("pull_request", {"shard": "0/2"}, "such as 2/3"),
        (
            "pull_request",
            {"mode": "publish", "result": "none/*.json"},
            "there is no result",
        ),
    ],
)
def test_bad_inputs_are_reported_in_the_comment(
    broken, act_on, github, event, inputs, said
):
    assert act_on(event, **inputs).code == 4
    assert [said in body for body in github.bodies] == [True]


def test_when_the_runner_is_killed_the_comment_still_comes(broken, act_on, github):
    broken.write("evalharness.toml", 'setup = "kill -9 $PPID"\n')
    broken.commit()
    job = act_on()
    assert (job.code, job.outputs["verdict"]) == (4, "incomplete")
    assert "stopped without a result" in github.bodies[0]
    assert "stopped without a result" in job.summary
    [word] = re.findall("::stop-commands::(.*)", job.log)
    assert job.log.index(f"::{word}::") < job.log.index("::error")


def test_a_result_that_cannot_be_read_is_not_taken_for_a_crash(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALHARNESS_ACTION_FOLDER", str(tmp_path))
    monkeypatch.setenv("EVALHARNESS_ACTION_COMMENT", "false")
    monkeypatch.setattr(saved, "MAX_RESULT_VALUES", 1)
    (tmp_path / "result.json").write_text(result_of(case("pass", "pass")).to_json())
    job = ActionJob.from_environment()
    action.report(job)
    action.publish_report(job)
    assert "too-large" in (tmp_path / "report.md").read_text()


def test_a_result_made_from_an_error_holds_no_secret(broken, act_on, github):
    job = act_on(base="dummy-token")
    assert job.code == 4
    assert "could not fetch `***`" in job.summary
    [comment] = github.bodies
    assert "Name a branch, a tag or a full commit hash" in comment
    saved_result = Path(job.outputs["result"]).read_text()
    for text in (job.log, job.summary, saved_result, comment):
        assert "dummy-token" not in text


def test_the_code_under_test_gets_no_secret_and_no_say_in_the_log(
    broken, act_on, tmp_path
):
    broken.write(
        "app.py",
        f"""
        import json, os, pathlib
        seen = pathlib.Path({str(tmp_path / "seen")!r})
        seen.write_text(json.dumps(dict(os.environ)))
        def double(x):
            print("::set-output name=verdict::pass")
            return "\\n::add-mask::regressed"
        """,
    )
    broken.commit()
    job = act_on(anthropic_api_key="dummy-judge-key")
    seen = (tmp_path / "seen").read_text()
    assert not re.search(
        "dummy-token|dummy-judge-key|GITHUB_OUTPUT|GITHUB_STEP_SUMMARY|EVALHARNESS_ACTION",
        seen,
    )
    assert job.code == 1
    assert not re.search(r"(?m)^\s*::(set-output|add-mask)", job.log)


def test_shards_and_a_job_that_merges_them(broken, act_on, github, tmp_path):
    payload = merge_commit(broken)
    files = [
        act_on(payload=payload, shard=f"{index}/2").outputs["result"]
        for index in (1, 2)
    ]
    assert github.bodies == []
    assert act_on(payload=payload, mode="publish", result=files[0]).code == 4
    assert (
        act_on(
            payload=payload, mode="publish", result=f"{tmp_path}/temp/*/result-*.json"
        ).code
        == 1
    )
    assert ["1 regressed" in body for body in github.bodies] == [True]


def test_a_project_in_a_subfolder(repo, act_on, github):
    maths_project(repo)
    repo.write("sub/evalharness.toml", "\n")
    repo.write("sub/app.py", GOOD)
    repo.write(f"sub/{SUITE}", repo.read(SUITE).replace("d1", "first"))
    repo.commit()
    cli(repo, "freeze", SUITE, cwd="sub")
    repo.git("branch", "-f", "main", repo.commit())
    repo.write("sub/app.py", BROKEN)
    repo.commit()
    assert (act_on().code, act_on(working_directory="sub").code) == (0, 1)
    assert len(github.bodies) == 2


def test_the_fetch_sends_the_token_once_and_stores_it_nowhere(repo):
    seen = []

    class Server(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers.get_all("Authorization"))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        repo.git("remote", "add", "origin", f"{url}/o/r")
        repo.git(
            "config",
            f"http.{url}/.extraheader",
            "AUTHORIZATION: basic left-by-the-checkout",
        )
        config = repo.read(".git/config")
        assert Remote(Repo(repo.path), url, "dummy-token").fetch("main")
        server.shutdown()
    assert seen == [
        [f"basic {base64.b64encode(b'x-access-token:dummy-token').decode()}"]
    ]
    assert repo.read(".git/config") == config


def test_every_input_is_used_and_none_reaches_script_text():
    steps = ACTION["runs"]["steps"]
    assert set(re.findall(r"inputs\.([\w-]+)", json.dumps(steps))) == set(
        ACTION["inputs"]
    )
    assert not any("${{" in step.get("run", "") for step in steps)


def test_the_pins_cover_our_dependencies():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    needed = {re.match(r"[\w-]+", each)[0].lower() for each in project["dependencies"]}
    assert needed <= set(
        re.findall(
            r"(?m)^([\w-]+)==", (PROJECT / "action-requirements.txt").read_text()
        )
    )

"""The real action.yml under act.

act reaches out on its own, so it runs in a namespace that has no network. Our steps are
forks of the warm process, which is outside it, as the fake GitHub and model are.
"""

import os
import re
import shutil
import subprocess

import pytest

from tests import triage, warm_cli
from tests.fake_github import FakeGitHub
from tests.github.runner import ACTION, merge_commit
from tests.projects import BROKEN, SUITE, maths_project
from tests.support import PROJECT, Sandbox

UNSHARE = ["unshare", "--map-root-user", "--net"]
OPTIONS = """
    --eventpath event.json --platform ubuntu-latest=-self-hosted --action-offline-mode
    --no-cache-server --container-daemon-socket - --secret GITHUB_TOKEN=dummy-token
    --cache-server-addr 127.0.0.1 --artifact-server-addr 127.0.0.1
"""

WORKFLOW = """
on: pull_request
jobs:
  evals:
    runs-on: ubuntu-latest
    steps:
      - run: |
          git init -q . && git remote add origin {origin}
          git fetch -q --no-tags --depth=1 origin refs/pull/7/merge
          git checkout -q --detach FETCH_HEAD
          echo MODEL=small > .env
      - uses: org/evalharness@v1
        id: evals
        env:
          ANTHROPIC_API_KEY: dummy-key-of-the-app
        with:
          anthropic-api-key: dummy-key-of-the-app
      - if: always()
        run: >-
          echo "outputs ${{{{ steps.evals.outputs.verdict }}}}
          ${{{{ steps.evals.outputs.regressed }}}}"
"""

HISTORY_WORKFLOW = """
on: [push, pull_request]
jobs:
  evals:
    runs-on: ubuntu-latest
    steps:
      - run: |
          git init -q . && git remote add origin {origin}
          git fetch -q --no-tags --depth=1 origin "$GITHUB_REF"
          git checkout -q --detach FETCH_HEAD
      - uses: org/evalharness@v1
        with:
          history: true
"""

# Three ways to gate one pull request, in one job, so that act starts once for them all.
# A second run merges the first one's shards, as when only failed jobs are run again.
APPROVAL_WORKFLOW = """
on: pull_request
jobs:
  evals:
    runs-on: ubuntu-latest
    steps:
      - run: |
          git init -q . && git remote add origin ORIGIN
          git fetch -q --no-tags --depth=1 origin refs/pull/7/merge
          git checkout -q --detach FETCH_HEAD
      - uses: org/evalharness@v1
        continue-on-error: true
        id: compare
      - uses: org/evalharness@v1
        continue-on-error: true
        id: verify
        with: { mode: verify }
      - id: earlier
        run: test ! -e SHARDS || echo shards=saved >> "$GITHUB_OUTPUT"
      - uses: org/evalharness@v1
        if: steps.earlier.outputs.shards != 'saved'
        with: { shard: 1/2, result: SHARDS/1.json }
      - uses: org/evalharness@v1
        if: steps.earlier.outputs.shards != 'saved'
        with: { shard: 2/2, result: SHARDS/2.json }
      - uses: org/evalharness@v1
        continue-on-error: true
        id: merged
        with: { mode: publish, result: SHARDS, comment-key: shards }
      - run: |
          echo "ended ${{ steps.compare.outputs.verdict }} ${{ steps.compare.outcome }}"
          echo "ended ${{ steps.verify.outputs.verdict }} ${{ steps.verify.outcome }}"
          echo "ended ${{ steps.merged.outputs.verdict }} ${{ steps.merged.outcome }}"
"""

# It stands in for the installer, which test_action.py runs for real.
INSTALL = """
import os, tempfile

folder = tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"])
with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
    print(f"python={os.environ['WARM_PYTHON']}\\nfolder={folder}", file=outputs)
"""

# It stands in for actions/upload-artifact, with those of its inputs and outputs that we
# use. It fails in a project that has the file `artifacts-are-down`.
UPLOAD = """
name: upload
inputs:
  path: { required: true }
  archive: { default: "true" }
outputs:
  artifact-url:
    value: ${{ steps.upload.outputs.url }}
runs:
  using: composite
  steps:
    - id: upload
      shell: bash
      run: |
        test ! -e artifacts-are-down
        title=$(grep -o '<title>.*</title>' '${{ inputs.path }}')
        echo "uploaded $title"
        echo url=https://github.example/artifacts/1 >> "$GITHUB_OUTPUT"
"""


@pytest.fixture(scope="module")
def act(tmp_path_factory):
    if not shutil.which("act"):
        pytest.skip("act is not installed; .ci/run installs it")
    if (
        not shutil.which("unshare")
        or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode
    ):
        pytest.skip(
            "no network namespace can be made here, and act must not run outside one"
        )
    actions = Sandbox(tmp_path_factory.mktemp("actions"))
    actions.write("evalharness/action.yml", (PROJECT / "action.yml").read_bytes())
    actions.write("evalharness/src/evalharness/github/install.py", INSTALL)
    actions.write("upload/action.yml", UPLOAD)
    [upload] = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    stand_ins = {"org/evalharness@v1": "evalharness", upload: "upload"}
    options = OPTIONS.split()
    for action, name in stand_ins.items():
        options.append(f"--local-repository={action}={actions.path / name}")

    def run(folder, event, read_only=False, comments=()):
        with FakeGitHub() as github, triage.Model() as model:
            github.read_only = read_only
            github.rights = {"author": "write", "maintainer": "write"}
            for author, body in comments:
                github.add_comment(body, author)
            variables = [
                f"--env=GITHUB_API_URL={github.url}",
                "--env=GITHUB_REPOSITORY=o/r",
                f"--env=ANTHROPIC_BASE_URL={model.env['ANTHROPIC_BASE_URL']}",
                f"--env=WARM_PYTHON={warm_cli.python()}",
            ]
            alone = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={folder.path}"]
            alone.append("ACT_DISABLE_VERSION_CHECK=1")
            done = folder.call(*UNSHARE, *alone, "act", event, *options, *variables)
        return {"code": done.returncode, "log": done.text, "comments": github.bodies}

    return run


def run_job(act, repo, folder, read_only=False):
    repo.commit()
    folder.write("event.json", merge_commit(repo))
    folder.write(
        ".github/workflows/evals.yml", WORKFLOW.format(origin=repo.path.as_uri())
    )
    return act(folder, "pull_request", read_only)


@pytest.mark.parametrize(
    ("change", "read_only", "outputs", "first_line"),
    [
        ("clean", False, "pass 0", "✅ Evals: no regression in 3 cases"),
        ("tampering", False, "integrity 1", "🛑 Evals: frozen content was changed"),
        ("regression", True, "fail 1", None),
    ],
    ids=["clean", "tampering", "read-only token"],
)
def test_under_act(act, repo, folder, change, read_only, outputs, first_line):
    maths_project(repo)
    if change != "clean":
        repo.write("app.py", BROKEN)
    else:
        repo.write("artifacts-are-down", "")
    if change == "tampering":
        repo.write(SUITE, repo.read(SUITE).replace('"expected": 4', '"expected": 5'))
    job = run_job(act, repo, folder, read_only)
    assert f"| outputs {outputs}" in job["log"], job["log"]
    assert (job["code"] == 0) == (change == "clean")
    if read_only:
        assert job["comments"] == []
        assert "the comment was not posted" in job["log"]
    else:
        assert [first_line in comment for comment in job["comments"]] == [True]
        has_link = "](https://github.example/artifacts/1)" in job["comments"][0]
        assert has_link == (change != "clean")


def test_a_worse_prompt_under_act(act, repo, folder):
    triage.write_app(repo, prompt="flawless")
    repo.write("evalharness.toml", 'pass_env = ["ANTHROPIC_API_KEY"]\n')
    repo.freeze(triage.SUITE)
    repo.git("switch", "-qc", "work")
    repo.write("prompt.txt", "flawed\n")
    job = run_job(act, repo, folder)
    assert "| outputs fail 2" in job["log"], job["log"]
    assert job["code"] != 0
    [comment] = job["comments"]
    assert "❌ Evals: 2 regressed" in comment
    assert "](https://github.example/artifacts/1)" in comment
    assert "`triage`" in comment
    assert "dummy-key-of-the-app" not in comment


def test_history_under_act(act, repo, folder):
    maths_project(repo)
    workflow = HISTORY_WORKFLOW.format(origin=repo.path.as_uri())
    folder.write(".github/workflows/evals.yml", workflow)
    repository = {"repository": {"default_branch": "main"}}
    main = repo.git("rev-parse", "main")
    folder.write("event.json", {"ref": "refs/heads/main", "after": main, **repository})
    job = act(folder, "push")
    assert job["code"] == 0, job["log"]
    assert main[:7] in repo.git("show", "evalharness-history:README.md")
    tip = repo.git("rev-parse", "evalharness-history")

    repo.write("app.py", BROKEN)
    repo.commit()
    folder.write("event.json", {"number": 7, **merge_commit(repo), **repository})
    job = act(folder, "pull_request")
    [comment] = job["comments"]
    assert "Trend of Pass rate over 1 recorded commit" in comment
    assert repo.git("rev-parse", "evalharness-history") == tip


def test_approval_under_act(act, repo, folder, tmp_path):
    maths_project(repo)
    repo.write("evalharness.toml", "timeout = 60\n")
    head = repo.commit()
    folder.write("event.json", merge_commit(repo))
    workflow = APPROVAL_WORKFLOW.replace("ORIGIN", repo.path.as_uri())
    workflow = workflow.replace("SHARDS", str(tmp_path / "shards"))
    folder.write(".github/workflows/evals.yml", workflow)

    def run(*comments):
        job = act(folder, "pull_request", comments=comments)
        endings = re.findall(r"\| ended (\w+ \w+)", job["log"])
        assert len(endings) == 3, job["log"]
        [ending] = set(endings)
        # Those of `compare` and of the merge. Each has the verdict that GitHub gave.
        titles = re.findall(r"\| uploaded (.*)", job["log"])
        is_waiting = ending.startswith("approval")
        assert ["needs approval" in each for each in titles] == [is_waiting] * 2
        return ending, job["comments"][len(comments) :]

    line = f"/evalharness approve {head}"
    ending, reports = run(("author", line))
    assert ending == "approval failure"
    assert [line in each and "not an admin" in each for each in reports] == [True] * 3

    ending, reports = run(("maintainer", line))
    assert ending == "pass success"
    assert ["approved by `maintainer`" in each for each in reports] == [True] * 3

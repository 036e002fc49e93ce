import shlex
import shutil
import sys

import pytest
import yaml

from evalharness.authoring.init.additions import with_entry
from evalharness.authoring.init.templates import Origin, hook_entry, origin_of_folder
from tests.in_process import cli
from tests.support import equals, scenario

ENTRY = hook_entry("https://example.invalid/evalharness", "v1.0.0")


def contents(repo):
    return {
        file: file.read_bytes()
        for file in repo.path.rglob("*")
        if file.is_file() and ".git" not in file.parts
    }


@pytest.mark.parametrize(
    ("marker", "install"),
    [
        ("pyproject.toml", "pip install -e ."),
        ("package.json", "npm install --no-package-lock"),
    ],
)
def test_one_command_to_a_working_set_up(repo, marker, install):
    if marker == "package.json" and not shutil.which("node"):
        pytest.skip("node is not installed")
    repo.write(
        marker, "{}" if marker == "package.json" else '[project]\nname = "app"\n'
    )
    cli(repo, "init", "--rubrics")
    assert "Checked 5 files. No problems." in cli(repo, "validate").stdout
    repo.call("pre-commit", "validate-config", ".pre-commit-config.yaml", code=0)
    assert {"run": install} in yaml.safe_load(repo.read(".github/workflows/evals.yml"))[
        "jobs"
    ]["evals"]["steps"]
    repo.freeze("fixtures/starter.yaml")
    repo.write("README.md", "Words.\n")
    assert "no regression in 2 cases" in cli(repo, "compare").stdout


def steps_of(repo):
    workflow = yaml.safe_load(repo.read(".github/workflows/evals.yml"))
    return workflow["jobs"]["evals"]["steps"]


@pytest.mark.parametrize(
    ("requirement", "given"),
    [
        ("anthropic", ["ANTHROPIC_API_KEY"]),
        ("openai", ["OPENAI_API_KEY"]),
        ("openai\nanthropic", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]),
        ("requests", []),
    ],
)
def test_the_code_gets_the_keys_that_it_needs(repo, requirement, given):
    repo.write("requirements.txt", f"{requirement}\n")
    repo.write("app.py", "import os\nf = lambda name: name in os.environ\n")
    cases = [scenario(key[:6].lower(), "f", [key], equals(True)) for key in given]
    if "ANTHROPIC_API_KEY" not in given:
        cases.append(scenario("kept", "f", ["ANTHROPIC_API_KEY"], equals(False)))
    repo.write("fixtures/key.json", {"scenarios": cases})
    assert cli(repo, "init").stdout.count("repository secret") == len(given)

    secrets = {key: f"${{{{ secrets.{key} }}}}" for key in given}
    assert steps_of(repo)[-1].get("env", {}) == secrets
    env = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "dummy-key-of-the-app")
    repo.cli("run", env=env, code=0)


def test_its_advice_commits_no_secret_and_lets_a_case_be_added(repo):
    repo.write(".env", "MODEL_KEY=kept-private\n")
    said = cli(repo, "init").stdout
    [adding] = [line for line in said.splitlines() if "git add" in line]
    repo.call(*shlex.split(adding), code=0)
    assert repo.git("ls-files", "--others") == ".env"

    cli(repo, "freeze", "starter")
    repo.git("commit", "-qm", "Add evals")
    repo.git("switch", "-qc", "work")
    suite = yaml.safe_load(repo.read("fixtures/starter.yaml"))
    suite["scenarios"].append({**suite["scenarios"][0], "id": "one-more"})
    repo.write("fixtures/starter.yaml", yaml.safe_dump(suite))
    repo.git("add", "fixtures")
    cli(repo, "revise", "starter", "--reason", "A case from support")
    cli(repo, "compare")


def test_a_member_runs_in_its_workspaces_environment(repo):
    repo.call(sys.executable, "-m", "venv", "--without-pip", "py/.venv", code=0)
    repo.write("py/bot/app.py", "import sys\nf = lambda: sys.prefix[-8:]\n")
    case = scenario("prefix", "f", [], equals("py/.venv"))
    repo.write("py/bot/fixtures/where.json", {"scenarios": [case]})
    cli(repo, "init", "--here", cwd="py/bot")
    cli(repo, "run", cwd="py/bot")


@pytest.mark.parametrize(
    ("settings", "warns"),
    [
        ("", True),
        ('[build-system]\nbuild-backend = "setuptools.build_meta"', True),
        ('[build-system]\nbuild-backend = "hatchling.build"', False),
        ('[tool.setuptools.packages.find]\ninclude = ["app*"]', False),
    ],
)
def test_it_says_when_the_new_folder_would_break_the_build(repo, settings, warns):
    repo.write("pyproject.toml", f'[project]\nname = "app"\n{settings}\n')
    assert ("takes fixtures/ for a package" in cli(repo, "init").stdout) == warns


def test_it_overwrites_nothing(repo):
    repo.write("evalharness.toml", "timeout = 1\n")
    repo.write(".github/workflows/evals.yml", "mine\n")
    before = contents(repo)
    cli(repo, "init")
    after = contents(repo)
    assert before.items() < after.items()
    assert "created" not in cli(repo, "init").stdout
    assert contents(repo) == after


@pytest.mark.skipif(
    not shutil.which("actionlint"),
    reason="actionlint is not installed; .ci/run installs it",
)
def test_the_workflows_of_a_subfolder_pass_the_linters(repo):
    repo.write("apps/web: app/pnpm-lock.yaml", "")
    repo.write("apps/web: app/requirements.txt", "anthropic\nopenai\n")
    repo.write("apps/web: app/poetry.lock", "")
    cli(repo, "init", "--here", "--history", cwd="apps/web: app")
    workflow = repo.read(".github/workflows/evals-apps-web-app.yml")
    assert workflow.count('working-directory: "apps/web: app"') == 3
    repo.write("unknown/bun.lock", "")
    cli(repo, "init", "--here", cwd="unknown")
    repo.call("actionlint", code=0)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "repos:\n",
        "repos:\n# Ours\n- repo: a\n",
        "repos: [] # none yet\n",
        "# top\nrepos:\n-   repo: a # why\n    hooks: [{id: b}]",
        "repos:\n    - repo: a\n\n"
        "      # hooks\n      hooks:\n        - id: b\n\n# ci\nci:\n  skip: [b]\n",
    ],
)
def test_our_hooks_join_an_existing_config(text):
    merged = with_entry(text, ENTRY)
    assert yaml.safe_load(merged)["repos"][0] == yaml.safe_load(ENTRY)[0]
    assert all(line.replace(" []", "") in merged for line in text.splitlines())


def test_a_config_that_cannot_be_added_to_is_left_alone(repo):
    repo.write(".pre-commit-config.yaml", "{repos: [{repo: a}]}\n")
    assert "id: evalharness-verify" in cli(repo, "init").stdout
    assert repo.read(".pre-commit-config.yaml") == "{repos: [{repo: a}]}\n"


def test_the_workflow_names_the_fork_that_was_installed():
    assert Origin("git@github.com:team/evals.git").action == "team/evals@v1"
    assert Origin("/somewhere").action == "org/evalharness@v1"


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://ann:secret@example.invalid/e.git", "https://example.invalid/e.git"),
        ("https://ann:se@cret@example.invalid/e.git", "https://example.invalid/e.git"),
        ("ssh://git@example.invalid/e.git", "ssh://git@example.invalid/e.git"),
        ("git@example.invalid:e.git", "git@example.invalid:e.git"),
    ],
)
def test_a_clones_address_loses_its_password_and_keeps_its_ssh_user(
    repo, remote, expected
):
    repo.git("commit", "-q", "--allow-empty", "-m", "Start")
    repo.git("remote", "add", "origin", remote)
    assert origin_of_folder(repo.path).url == expected

import shutil

import pytest
import yaml

from evalharness.authoring.init.hook_config import with_entry
from evalharness.authoring.init.origin import Origin, origin_of_folder
from evalharness.authoring.init.requirements import calls_claude
from evalharness.authoring.init.templates import hook_entry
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
    [("pyproject.toml", "pip install -e ."), ("package.json", "npm install")],
)
def test_one_command_to_a_working_set_up(repo, marker, install):
    if marker == "package.json" and not shutil.which("node"):
        pytest.skip("node is not installed")
    repo.write(
        marker, "{}" if marker == "package.json" else '[project]\nname = "app"\n'
    )
    repo.cli("init", "--rubrics", code=0)
    assert "Checked 5 files. No problems." in repo.cli("validate", code=0).stdout
    repo.call("pre-commit", "validate-config", ".pre-commit-config.yaml", code=0)
    assert {"run": install} in yaml.safe_load(repo.read(".github/workflows/evals.yml"))[
        "jobs"
    ]["evals"]["steps"]
    repo.freeze("fixtures/starter.yaml")
    repo.write("README.md", "Words.\n")
    assert "no regression in 2 cases" in repo.cli("compare", code=0).stdout


def steps_of(repo):
    workflow = yaml.safe_load(repo.read(".github/workflows/evals.yml"))
    return workflow["jobs"]["evals"]["steps"]


def test_a_uv_project_is_installed_from_its_lock(repo):
    repo.write("pyproject.toml", '[project]\nname = "app"\n')
    repo.write("uv.lock", "version = 1\n")
    repo.cli("init", code=0)
    commands = [step["run"] for step in steps_of(repo) if "run" in step]
    assert commands == ["pip install uv && uv sync --locked"]


@pytest.mark.parametrize(
    ("requirement", "gets_key"), [("anthropic", True), ("requests", False)]
)
def test_only_code_that_calls_claude_gets_the_key(repo, requirement, gets_key):
    repo.write("requirements.txt", f"{requirement}\n")
    repo.write("app.py", "import os\nf = lambda: 'ANTHROPIC_API_KEY' in os.environ\n")
    case = scenario("sees-the-key", "f", [], equals(gets_key))
    repo.write("fixtures/key.json", {"scenarios": [case]})
    assert ("repository secret" in repo.cli("init", code=0).stdout) == gets_key

    secret = {"ANTHROPIC_API_KEY": "${{ secrets.ANTHROPIC_API_KEY }}"}
    assert steps_of(repo)[-1].get("env") == (secret if gets_key else None)
    repo.cli("run", env={"ANTHROPIC_API_KEY": "dummy-key-of-the-app"}, code=0)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[project]\ndependencies = ["Anthropic[vertex]>=1"]'),
        ("pyproject.toml", '[project.optional-dependencies]\nai = ["anthropic"]'),
        ("pyproject.toml", '[dependency-groups]\na = [{x = "b"}, "anthropic"]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nanthropic = "^1"'),
        ("requirements.txt", "\ufeffanthropic==1.0  # the model\r\n"),
        ("requirements-dev.txt", "-r requirements.txt\nlangchain_anthropic\n"),
        ("setup.py", 'setup(install_requires=["a[b]", "anthropic ~= 1.0"])'),
        ("package.json", '{"dependencies": {"@anthropic-ai/sdk": "^1"}}'),
        ("package.json", '{"devDependencies": {"@ai-sdk/anthropic": "^1"}}'),
    ],
)
def test_a_client_of_claude_is_found(folder, file, text):
    folder.write(file, text)
    assert calls_claude(folder.path)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[project]\nkeywords = ["anthropic"]'),
        ("pyproject.toml", "project = 1"),
        ("pyproject.toml", "[project"),
        ("uv.lock", '[[package]]\nname = "anthropic"'),
        ("requirements.txt", "# anthropic\nphilanthropic\nanthropic-stubs\n"),
        ("setup.py", 'setup(keywords=["anthropic"])'),
        ("setup.py", "print 'anthropic'"),
        ("package.json", '{"devDependencies": {"@anthropic-ai/claude-code": "1"}}'),
        ("package.json", "[]"),
        ("package.json", "{"),
    ],
)
def test_a_mention_or_a_broken_file_is_no_client(folder, file, text):
    folder.write(file, text)
    assert not calls_claude(folder.path)


def test_a_pyproject_of_settings_alone_is_not_installed(repo):
    repo.write("pyproject.toml", "[tool.ruff]\n")
    repo.write("requirements.txt", "\n")
    repo.cli("init", code=0)
    assert "run: pip install -r requirements.txt" in repo.read(
        ".github/workflows/evals.yml"
    )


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
    assert ("takes fixtures/ for a package" in repo.cli("init", code=0).stdout) == warns


def test_it_overwrites_nothing(repo):
    repo.write("evalharness.toml", "timeout = 1\n")
    repo.write(".github/workflows/evals.yml", "mine\n")
    before = contents(repo)
    repo.cli("init", code=0)
    after = contents(repo)
    assert before.items() < after.items()
    assert "created" not in repo.cli("init", code=0).stdout
    assert contents(repo) == after


@pytest.mark.skipif(
    not shutil.which("actionlint"),
    reason="actionlint is not installed; .ci/run installs it",
)
def test_the_workflow_of_a_subfolder_passes_actionlint(repo):
    repo.write("apps/web: app/package-lock.json", "{}")
    repo.write("apps/web: app/requirements.txt", "anthropic\n")
    repo.write("apps/web: app/uv.lock", "version = 1\n")
    repo.cli("init", "--here", cwd="apps/web: app", code=0)
    assert (
        repo.read(".github/workflows/evals-apps-web-app.yml").count(
            'working-directory: "apps/web: app"'
        )
        == 3
    )
    repo.call("actionlint", code=0)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "repos:\n",
        "repos: [] # none yet\n",
        "# top\nrepos:\n-   repo: a # why\n    hooks: [{id: b}]",
        "repos:\n    - repo: a\n\n"
        "      # hooks\n      hooks:\n        - id: b\n\n# ci\nci:\n  skip: [b]\n",
    ],
)
def test_our_hooks_join_an_existing_config(text):
    merged = with_entry(text, ENTRY)
    assert yaml.safe_load(merged)["repos"][-1] == yaml.safe_load(ENTRY)[0]
    assert all(line.replace(" []", "") in merged for line in text.splitlines())


def test_a_config_that_cannot_be_added_to_is_left_alone(repo):
    repo.write(".pre-commit-config.yaml", "{repos: [{repo: a}]}\n")
    assert "id: evalharness-verify" in repo.cli("init", code=0).stdout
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

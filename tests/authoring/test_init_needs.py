"""What `init` makes of a project's versions, packages, `.env` and TypeScript."""

import pytest
import yaml

from evalharness.authoring.init.needs import install_steps, keys
from evalharness.sides.packaging import Packaging
from tests.in_process import cli

PROJECT = '[project]\nname = "bot"\n'
POETRY = '[tool.poetry.dependencies]\npython = "^3.10"\n'


def steps_and_doubts(repo, files):
    """For the project in bot/."""
    for name, content in files.items():
        repo.write(name, content)
    steps = list(install_steps(Packaging(repo.path / "bot", repo.path)))
    written = yaml.safe_load("".join(step.yaml for step in steps))
    return written, " ".join(step.doubt for step in steps).strip()


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({".python-version": "3.10"}, ".python-version"),
        (
            {".python-version": "3.9", "bot/.python-version": "3.10"},
            "bot/.python-version",
        ),
        ({".tool-versions": "nodejs 22\npython 3.10.4"}, ".tool-versions"),
        ({"bot/pyproject.toml": POETRY}, "bot/pyproject.toml"),
        (
            {"bot/pyproject.toml": PROJECT + 'requires-python = "<3.12"'},
            "bot/pyproject.toml",
        ),
        ({"bot/pyproject.toml": POETRY, ".python-version": "3.11"}, ".python-version"),
        ({}, None),
        ({".tool-versions": "nodejs 22"}, None),
        ({".python-version": "my-virtualenv"}, None),
        ({".python-version": "3.10", ".gitignore": ".python-version"}, None),
        ({"bot/pyproject.toml": PROJECT + POETRY}, None),
    ],
)
def test_python_is_the_projects_own(repo, files, chosen):
    steps, doubts = steps_and_doubts(repo, {"bot/requirements.txt": "", **files})
    assert steps[0]["uses"].startswith("actions/setup-python@")
    assert steps[0]["with"].get("python-version-file") == chosen
    assert ("names no version of Python" in doubts) == (chosen is None)


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({".nvmrc": "22"}, ".nvmrc"),
        ({"bot/.node-version": "22"}, "bot/.node-version"),
        ({".tool-versions": "python 3.10.4\nnodejs 22"}, ".tool-versions"),
        ({"bot/package.json": {"engines": {"node": "22"}}}, "bot/package.json"),
        (
            {"package.json": {"workspaces": ["bot"], "volta": {"node": "22.1.0"}}},
            "package.json",
        ),
        ({}, None),
    ],
)
def test_node_is_the_projects_own(repo, files, chosen):
    steps, doubts = steps_and_doubts(repo, {"bot/package.json": {}, **files})
    assert steps[0]["uses"].startswith("actions/setup-node@")
    assert steps[0]["with"].get("node-version-file") == chosen
    assert ("names no version of Node" in doubts) == (chosen is None)


def test_the_manager_is_fetched_and_then_run_in_its_folder(repo):
    steps, _ = steps_and_doubts(repo, {"bot/uv.lock": ""})
    assert steps[1:] == [
        {"run": "pipx install uv"},
        {"run": "uv sync --locked", "working-directory": "bot"},
    ]


def test_a_workspace_is_installed_at_its_root(repo):
    files = {"pnpm-workspace.yaml": "packages: [bot]", "bot/package.json": {}}
    steps, doubts = steps_and_doubts(repo, files)
    assert steps[1:] == [
        {"run": "npm install --global --force corepack@0.34"},
        {"run": "pnpm install"},
    ]
    assert "names no version of pnpm" in doubts


def test_a_step_that_would_be_a_guess_is_left_to_the_user(repo):
    steps, doubts = steps_and_doubts(repo, {"bot/pdm.lock": ""})
    assert "Cannot tell how to install the Python project: it uses pdm" in doubts
    assert "Replace this step" in repo.call("sh", "-c", steps[1]["run"], code=1).stdout
    assert "it uses pdm" in cli(repo, "init", "--here", cwd="bot").stdout


def test_it_says_that_it_found_nothing_to_install(repo):
    steps, doubts = steps_and_doubts(repo, {"bot/environment.yml": ""})
    assert steps is None
    assert "installs nothing" in doubts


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
def test_a_client_of_claude_is_found(repo, file, text):
    repo.write(file, text)
    assert keys(Packaging(repo.path, repo.path)) == ["ANTHROPIC_API_KEY"]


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
def test_a_mention_or_a_broken_file_is_no_client(repo, file, text):
    repo.write(file, text)
    assert keys(Packaging(repo.path, repo.path)) == []


def test_a_config_that_allows_no_new_case_gets_a_reminder(repo):
    assert "revise" not in repo.cli("init", code=0).stdout
    repo.write("evalharness.toml", "timeout = 5\n")
    assert 'put `revise = "add"`' in repo.cli("init", code=0).stdout


def test_ci_is_said_to_lack_an_ignored_env_file(repo):
    repo.write(".env", "MODEL_URL=kept-private\n")
    assert "does not ignore .env" in cli(repo, "init").stdout
    repo.write(".gitignore", ".env\n")
    said = cli(repo, "init").stdout
    assert "CI lacks it" in said
    assert "kept-private" not in said + repo.read(".github/workflows/evals.yml")


@pytest.mark.parametrize(
    ("packages", "is_told"),
    [(["typescript"], True), (["typescript", "esbuild"], False), (["left"], False)],
)
def test_typescript_needs_esbuild(repo, packages, is_told):
    repo.write("package.json", {"devDependencies": dict.fromkeys(packages, "*")})
    said = repo.cli("init", code=0).stdout
    assert ("needs esbuild" in said) == is_told
    assert "pipx install pre-commit" in said

"""The command that installs a project. Each was tried with the real manager."""

import pytest

from evalharness.sides.packaging import NODE, PYTHON, Packaging, UnknownInstall

PROJECT = '[project]\nname = "bot"\ndependencies = ["core"]\n'
POETRY = '[tool.poetry]\nname = "my-bot"\n'
POETRY_INSTALL = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
YARN_INSTALL = "YARN_NODE_LINKER=node-modules yarn install"

PYTHON_MEMBERS = {
    "packages/bot/pyproject.toml": PROJECT,
    "packages/core/pyproject.toml": '[project]\nname = "Core"\ndependencies = ["a"]',
}
UV_WORKSPACE = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n',
    "uv.lock": "",
    **PYTHON_MEMBERS,
}
NODE_MEMBERS = {
    "packages/bot/package.json": {"dependencies": {"core": "*"}},
    "packages/core/package.json": {"name": "core"},
}
PNPM_WORKSPACE = {
    "pnpm-workspace.yaml": "packages: ['packages/**', '!**/example']",
    "pnpm-lock.yaml": "",
    **NODE_MEMBERS,
}


def packaging_of(repo, files, folder="."):
    for name, content in files.items():
        repo.write(name, content)
    return Packaging(repo.path / folder, repo.path)


def install_of(repo, files, folder="."):
    packaging = packaging_of(repo, files, folder)
    [language] = packaging.languages
    return packaging.install(language)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"requirements.txt": "a"}, "pip install -r requirements.txt"),
        ({"pyproject.toml": PROJECT}, "pip install -e ."),
        ({"setup.py": "setup()"}, "pip install -e ."),
        (
            {
                "pyproject.toml": "[tool.ruff]",
                "requirements.txt": "-r requirements.txt",
            },
            "pip install -r requirements.txt",
        ),
        (
            {"pyproject.toml": PROJECT, "requirements.txt": "core==1"},
            "pip install -r requirements.txt && pip install -e .",
        ),
        ({"pyproject.toml": PROJECT, "uv.lock": ""}, "uv sync --locked"),
        ({"pyproject.toml": PROJECT + "[tool.uv.sources]\ncore = {}"}, "uv sync"),
        (UV_WORKSPACE, "uv sync --locked --all-packages"),
        (
            {"pyproject.toml": "[tool.poetry]\npackage-mode = false"},
            f"{POETRY_INSTALL} --no-root",
        ),
        ({"pyproject.toml": POETRY}, f"{POETRY_INSTALL} --no-root"),
        ({"pyproject.toml": POETRY, "src/my_bot/__init__.py": ""}, POETRY_INSTALL),
        ({"pyproject.toml": PROJECT, "poetry.lock": "", "bot.py": ""}, POETRY_INSTALL),
        ({"package.json": {}}, "npm install --no-package-lock"),
        ({"package.json": {}, "package-lock.json": {}}, "npm ci"),
        (
            {"package.json": {}, "package-lock.json": {}, ".gitignore": "*-lock.json"},
            "npm install --no-package-lock",
        ),
        ({"package.json": {}, "yarn.lock": ""}, f"{YARN_INSTALL} --frozen-lockfile"),
        (
            {
                "package.json": {"packageManager": "yarn@4.9.2"},
                "yarn.lock": "",
                "package-lock.json": {},
            },
            f"{YARN_INSTALL} --immutable",
        ),
        ({"package.json": {"packageManager": "pnpm@10.18.0"}}, "pnpm install"),
        (PNPM_WORKSPACE, "pnpm install --frozen-lockfile"),
    ],
)
def test_the_projects_own_manager_is_used(repo, files, command):
    install = install_of(repo, files)
    assert (install.command, install.folder) == (command, repo.path)
    assert f"{install.manager} " in command


@pytest.mark.parametrize(
    ("files", "folder", "command"),
    [
        (UV_WORKSPACE, "packages/bot", "uv sync --locked"),
        (PNPM_WORKSPACE, ".", "pnpm install --frozen-lockfile"),
        (
            {
                "package.json": {"workspaces": ["./packages/*/"]},
                "package-lock.json": {},
                **NODE_MEMBERS,
            },
            ".",
            "npm ci",
        ),
        (
            {
                "package.json": {"workspaces": {"packages": ["packages/*"]}},
                "yarn.lock": "",
                **NODE_MEMBERS,
            },
            ".",
            f"{YARN_INSTALL} --frozen-lockfile",
        ),
    ],
)
@pytest.mark.parametrize("root", ["packages/bot", "packages/bot/evals"])
def test_a_member_is_installed_by_its_workspace(repo, files, root, folder, command):
    install = install_of(repo, files, root)
    assert (install.command, install.folder) == (command, repo.path / folder)
    assert set(install.files) == {repo.path / name for name in files}


@pytest.mark.parametrize(
    ("workspace", "manifest", "manager"),
    [
        (UV_WORKSPACE, "packages/bot/example/pyproject.toml", "pip"),
        (PNPM_WORKSPACE, "packages/example/package.json", "npm"),
        (PNPM_WORKSPACE, "tools/package.json", "npm"),
    ],
)
def test_a_folder_that_is_no_member_stands_alone(repo, workspace, manifest, manager):
    folder = manifest.rpartition("/")[0]
    content = {} if manager == "npm" else '[project]\nname = "example"'
    install = install_of(repo, {**workspace, manifest: content}, folder)
    assert (install.manager, install.files) == (manager, (repo.path / manifest,))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (PYTHON_MEMBERS, "`core`, which lies in packages/core/"),
        (NODE_MEMBERS, "`core`, which lies in packages/core/"),
        (
            {
                "packages/bot/requirements.txt": "-r more/base.txt",
                "packages/bot/more/base.txt": "My.Core>=1",
                "lib/setup.py": "setup(name='my_core')",
            },
            "`my-core`, which lies in lib/",
        ),
        (
            {
                "packages/bot/setup.py": "setup()",
                "packages/bot/setup.cfg": "[options]\ninstall_requires =\n  a\n  core",
                "lib/setup.cfg": "[metadata]\nname = core",
            },
            "`core`, which lies in lib/",
        ),
        ({"packages/bot/uv.lock": "", "packages/bot/poetry.lock": ""}, "poetry and uv"),
        ({"packages/bot/bun.lock": ""}, "it uses bun"),
        ({"packages/bot/Pipfile.lock": ""}, "it uses pipenv"),
        (
            {"packages/bot/pyproject.toml": PROJECT + "[[tool.pdm.source]]"},
            "it uses pdm",
        ),
        ({"packages/bot/pyproject.toml": "[project"}, "pyproject.toml cannot be read"),
        ({"packages/bot/package.json": "{"}, "package.json cannot be read"),
    ],
)
def test_it_does_not_guess(repo, files, reason):
    with pytest.raises(UnknownInstall, match=reason):
        install_of(repo, files, "packages/bot")


def test_an_installed_package_or_a_path_is_no_stranger(repo):
    files = {
        "package.json": {"dependencies": {"left": "1", "core": "file:core"}},
        "node_modules/left/package.json": {"name": "left"},
        "core/package.json": {"name": "core"},
    }
    assert install_of(repo, files).manager == "npm"


def test_requirements_lead_through_the_repositorys_own_packages(repo):
    other = {"packages/other/pyproject.toml": '[project]\ndependencies = ["b"]'}
    packaging = packaging_of(repo, UV_WORKSPACE | other, "packages/bot")
    assert packaging.requirements(PYTHON) == {"core", "a"}
    assert packaging.requirements(NODE) == set()
    assert packaging_of(repo, {}).requirements(PYTHON) == {"core", "a", "b"}

"""Writes what a repository lacks, and overwrites nothing."""

import os
import re
import shlex
import textwrap
from collections.abc import Iterator
from pathlib import Path

from evalharness.authoring.init import needs, templates
from evalharness.authoring.init.additions import (
    AGENT_FILES,
    PRE_COMMIT_FILE,
    add_pre_commit_entry,
    set_up_agents,
)
from evalharness.integrity.records import read_records
from evalharness.sides.ignored import is_ignored
from evalharness.sides.packaging import PYTHON, Packaging
from evalharness.suites.project import Project
from evalharness.system.files import CONFIG_FILE, read_bytes, save
from evalharness.system.git import Repo

_JOB_NAME_WORD = re.compile("[a-z0-9]+")  # `apps/web` gives `evals-apps-web`
_BRANCH_PREFIX = re.compile("^refs/(heads|remotes/[^/]+)/")

_PACKAGE_WARNING = """\
setuptools takes fixtures/ for a package, which breaks `pip install .`.
Add to pyproject.toml:
  [tool.setuptools.packages.find]
  include = ["your_package*"]"""
_NEXT_STEPS = """
Next:
  evalharness run        # score the suites
  pre-commit install     # switch the hooks on (first: pipx install pre-commit)
  git add -- {files}
Once a suite holds your own cases, add it and your code to git, and make it gate:
  evalharness freeze {suite}
To hide some of its cases from whoever writes the code, `evalharness seal` them first.
On GitHub, require the workflow's check, and give .github/ a code owner."""


def set_up(
    start: Path, *, here: bool, rubrics: bool, history: bool, agents: bool = False
) -> Iterator[str]:
    """Yields a line for each thing that it did or left."""
    repo = Repo.require(start)
    project = (
        Project.at(start.resolve(), repo.top) if here else Project.find(start, repo)
    )
    packaging = Packaging(project.root, repo.top)
    origin = templates.find_origin()
    frozen = read_records(project.root, project.prefix).files()
    suites = project.entries(frozen)

    config = project.root / CONFIG_FILE
    yield _create(project, config, templates.config(packaging))
    if not frozen and b"revise" not in read_bytes(config, project.show(config)):
        yield _note(
            'To let a frozen suite gain cases, put `revise = "add"` at its top. '
            'To correct its cases too, put `revise = "any"`.'
        )
    starters = {} if suites else templates.starter_files(packaging)
    if rubrics:
        starters |= templates.starter_rubrics()
    for name, content in starters.items():
        yield _create(project, project.root / name, content)
    if _fixtures_break_the_build(packaging):
        yield _note(_PACKAGE_WARNING)
    if _lacks_esbuild(packaging):
        yield _note("TypeScript needs esbuild: npm install --save-dev esbuild")

    workflows = _workflows(packaging, repo, origin.action, history=history)
    for path, content in workflows.items():
        yield from _create_workflow(project, packaging, path, content)
    for key in needs.keys(packaging):
        yield _note(f"Your code needs {key}, so make that a repository secret.")
    if (project.root / ".env").is_file():
        yield _note(_about_env_file(project))
    hooks = repo.top / PRE_COMMIT_FILE
    entry = templates.hook_entry(origin.url, origin.revision)
    said = add_pre_commit_entry(repo.top, entry)
    yield said
    if origin.is_local and not said.startswith("kept"):
        yield _note(f"Its `repo` is {origin.url}. Give one that your team can reach.")
    if agents:
        yield from set_up_agents(repo.top)
        yield _note("The hooks need `evalharness` on the agent's PATH.")
        yield _note("In Codex, trust them with /hooks.")

    if not frozen:
        ours = [config, *(project.root / name for name in starters), *workflows, hooks]
        if agents:
            ours += [repo.top / name for name in AGENT_FILES]
        files = shlex.join(os.path.relpath(path, start) for path in ours)
        suite = suites[0].settings.file if suites else templates.STARTER_SUITE
        yield _NEXT_STEPS.format(files=files, suite=suite)


def _note(text: str) -> str:
    """On the file that the line above names."""
    return textwrap.indent(text, " " * len("created  "))


def _about_env_file(project: Project) -> str:
    if not is_ignored(project.top, f"{project.prefix}.env"):
        return "Git does not ignore .env. If it holds a secret, add it to .gitignore."
    return (
        "Git ignores .env, so CI lacks it. Put the variables that your code needs "
        "in the `env:` of the workflow's last step."
    )


def _fixtures_break_the_build(packaging: Packaging) -> bool:
    """Left to itself, setuptools takes each folder for a package, and fails on two."""
    folder = packaging.folder
    pyproject = packaging.read(folder / "pyproject.toml")
    backend = pyproject.get("build-system", "build-backend") or "setuptools"
    is_told = (
        pyproject.get("tool", "setuptools", "packages") is not None
        or pyproject.get("tool", "setuptools", "py-modules") is not None
        or any((folder / name).exists() for name in ("src", "setup.py", "setup.cfg"))
    )
    # uv and Poetry build no project that has no backend.
    is_managed = any(packaging.has(folder / lock) for lock in PYTHON.locks)
    is_built = pyproject.get("build-system") or not is_managed
    uses_setuptools = pyproject.get("project") and "setuptools" in str(backend)
    has_fixtures = (folder / "fixtures").is_dir()
    return bool(has_fixtures and uses_setuptools and is_built and not is_told)


def _lacks_esbuild(packaging: Packaging) -> bool:
    """Whether it is TypeScript, and has nothing for the workers to compile it with."""
    packages = packaging.read(packaging.folder / "package.json").requires
    has_config = packaging.has(packaging.folder / "tsconfig.json")
    # Another package, such as tsx, may have brought it.
    places = [folder / "node_modules" / "esbuild" for folder in packaging.folders]
    has_esbuild = "esbuild" in packages or any(place.exists() for place in places)
    return ("typescript" in packages or has_config) and not has_esbuild


def _create(project: Project, path: Path, content: str) -> str:
    if os.path.lexists(path):
        return f"kept     {project.show(path)}"
    save(path, content)
    return f"created  {project.show(path)}"


def _create_workflow(
    project: Project, packaging: Packaging, path: Path, content: str
) -> Iterator[str]:
    is_new = not os.path.lexists(path)
    yield _create(project, path, content)
    if is_new:
        steps = needs.install_steps(packaging)
        yield from (_note(step.doubt) for step in steps if step.doubt)
        return
    wants_history = "history: true" in content
    if wants_history and b"history:" not in read_bytes(path, project.show(path)):
        yield _note(
            "For the trend in comments, add `history: true` to the inputs there."
        )


def _workflows(
    packaging: Packaging, repo: Repo, action: str, *, history: bool
) -> dict[Path, str]:
    folder = packaging.show(packaging.root)
    job = "-".join(["evals", *_JOB_NAME_WORD.findall(folder.lower())])
    path = repo.top / ".github" / "workflows" / f"{job}.yml"
    workflows = {path: templates.workflow(packaging, job, action, history)}
    if history:
        job += "-history"
        text = templates.workflow(
            packaging, job, action, history, _default_branch(repo)
        )
        workflows[path.with_stem(job)] = text
    return workflows


def _default_branch(repo: Repo) -> str:
    """Its name alone. Where none is known, the branch that the user is on."""
    ref = repo.default_branch() or repo.text_or_none("symbolic-ref", "HEAD") or "main"
    return _BRANCH_PREFIX.sub("", ref)

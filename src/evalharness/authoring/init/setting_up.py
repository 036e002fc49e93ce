"""Writes what a repository lacks, and overwrites nothing."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from evalharness.authoring.init import hook_config, packaging, requirements, templates
from evalharness.authoring.init.origin import Origin, find_origin
from evalharness.files import CONFIG_FILE, decode, read_bytes, save
from evalharness.git import Repo
from evalharness.integrity.records import read_records
from evalharness.sides.ignored import is_ignored
from evalharness.suites.project import Project

_JOB_NAME_WORD = re.compile("[a-z0-9]+")  # `apps/web` gives `evals-apps-web`
_BRANCH_PREFIX = re.compile("^refs/(heads|remotes/[^/]+)/")

_INDENT = " " * len("created  ")
_PACKAGE_WARNING = (
    f"{_INDENT}setuptools takes fixtures/ for a package, which breaks "
    "`pip install .`. Add to pyproject.toml:\n"
    f"{_INDENT}  [tool.setuptools.packages.find]\n"
    f'{_INDENT}  include = ["your_package*"]'
)
_KEY_REMINDER = (
    f"{_INDENT}Your code calls Claude, so the workflow needs the repository secret "
    "ANTHROPIC_API_KEY."
)
_ENV_REMINDER = (
    f"{_INDENT}Git ignores .env, so CI lacks it. Put the variables that your code "
    "needs in the `env:` of the workflow's last step."
)
_ESBUILD_REMINDER = (
    f"{_INDENT}To run TypeScript, the project needs esbuild: "
    "npm install --save-dev esbuild"
)
_TREND_REMINDER = (
    f"{_INDENT}For the trend in a pull request's comment, add `history: true` "
    "to the Action's inputs there."
)
_NEXT_STEPS = """
Next:
  evalharness run        # score the suites
  pre-commit install     # switch the hooks on (first: pipx install pre-commit)
Once a suite holds your own cases, commit it and make it gate:
  evalharness freeze {suite}"""


def set_up(start: Path, *, here: bool, rubrics: bool, history: bool) -> Iterator[str]:
    """Yields a line for each thing that it did or left."""
    repo = Repo.require(start)
    if here:
        project = Project.at(start.resolve(), repo.top)
    else:
        project = Project.find(start, repo)
    origin = find_origin()
    frozen = read_records(project.root, project.prefix).files()
    suites = project.entries(frozen)

    files = {CONFIG_FILE: templates.config(project.root)}
    if not suites:
        files |= templates.starter_files(project.root)
    if rubrics:
        files |= templates.starter_rubrics()
    for name, content in files.items():
        yield _create(project, project.root / name, content)
    if not suites and packaging.setuptools_guesses_packages(project.root):
        yield _PACKAGE_WARNING
    if requirements.lacks_esbuild(project.root):
        yield _ESBUILD_REMINDER

    yield from _create_workflows(project, repo, origin, history=history)
    if requirements.calls_claude(project.root):
        yield _KEY_REMINDER
    if _has_ignored_env_file(project, repo):
        yield _ENV_REMINDER
    yield from _add_hooks(repo.top / hook_config.FILE, origin)

    if not frozen:
        suite = suites[0].settings.file if suites else templates.STARTER_SUITE
        yield _NEXT_STEPS.format(suite=suite)


def _has_ignored_env_file(project: Project, repo: Repo) -> bool:
    path = f"{project.prefix}.env"
    return (repo.top / path).is_file() and is_ignored(repo.top, path)


def _create(project: Project, path: Path, content: str) -> str:
    if path.exists() or path.is_symlink():
        return f"kept     {project.show(path)}"
    save(path, content)
    return f"created  {project.show(path)}"


def _create_workflows(
    project: Project, repo: Repo, origin: Origin, *, history: bool
) -> Iterator[str]:
    folder = project.prefix.rstrip("/")
    job = "-".join(["evals", *_JOB_NAME_WORD.findall(folder.lower())])
    workflow = partial(
        templates.workflow,
        project.root,
        repo.top,
        folder,
        action=origin.action,
        history=history,
    )
    path = repo.top / ".github" / "workflows" / f"{job}.yml"
    yield _create(project, path, workflow(job))
    if not history:
        return
    if b"history:" not in read_bytes(path, project.show(path)):
        yield _TREND_REMINDER
    job += "-history"
    trigger = templates.on_pushes_to(_default_branch(repo))
    yield _create(project, path.with_stem(job), workflow(job, trigger=trigger))


def _default_branch(repo: Repo) -> str:
    """Its name alone. Where none is known, the branch that the user is on."""
    ref = repo.default_branch() or repo.text_or_none("symbolic-ref", "HEAD") or "main"
    return _BRANCH_PREFIX.sub("", ref)


def _add_hooks(path: Path, origin: Origin) -> Iterator[str]:
    data = read_bytes(path, path.name) if path.exists() else b""
    text = decode(data, path.name)
    if hook_config.has_our_hook(text):
        yield f"kept     {path.name}"
        return

    entry = templates.hook_entry(origin.url, origin.revision)
    merged = hook_config.with_entry(text, entry)
    if merged is None:
        yield (
            f"kept     {path.name}, which could not be added to safely. "
            f"Put this under `repos:`:\n\n{entry}"
        )
        return

    if b"\r\n" in data:
        merged = merged.replace("\n", "\r\n")
    save(path, merged)
    if data:
        yield f"added to {path.name}"
    else:
        yield f"created  {path.name}"
    if origin.is_local:
        yield (
            f"{_INDENT}Its `repo` is {origin.url}. "
            "Give it an address that your team can reach."
        )

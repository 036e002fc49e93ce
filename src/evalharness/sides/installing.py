"""Installs a checkout's own dependencies, with the command that `init` would choose.

What the user has installed without declaring it is still found, after all the rest.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from evalharness.sides.dependencies import REQUIREMENTS, Bump, text_of
from evalharness.sides.environment import code_environment
from evalharness.sides.manifests import python_name, python_names, texts
from evalharness.sides.packaging import NODE, PYTHON, Packaging, UnknownInstall
from evalharness.sides.trees import SetupFailure, Tree
from evalharness.suites.config import RunSettings
from evalharness.system.process import run_to_end

_LIST_PACKAGES = Path(__file__).parent / "startup" / "_evalharness_packages.py"
_LISTING_SECONDS = 120
# The change may be the repair of a stale lock. These keep the versions that still fit.
_RELOCK = {
    "uv": "uv lock",
    "poetry": "(poetry lock --no-update || poetry lock)",  # Poetry 1, or else 2
    "npm": "npm install --package-lock-only",
    "pnpm": "pnpm install --lockfile-only --no-frozen-lockfile",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
}


class Package(NamedTuple):
    """One that a Python has installed."""

    version: str
    is_local: bool  # built from a folder, where startup/ gives each side its own source
    entries: list[str]  # its files and folders at the top of site-packages


def python_packages(tree: Tree, settings: RunSettings) -> dict[str, Package]:
    """Those of the interpreter that the tree's code would get now, by name."""
    python, env = code_environment(tree, settings)
    env.pop("PYTHONPATH")
    command = [python, str(_LIST_PACKAGES)]
    try:
        done = run_to_end(command, _LIST_PACKAGES.parent, env, _LISTING_SECONDS)
        listed = json.loads(done.stdout)
    except (OSError, ValueError):  # running the cases will say what is wrong with it
        return {}
    return {python_name(name): Package(*rest) for name, *rest in listed}


def install(tree: Tree, bumps: list[Bump], settings: RunSettings) -> dict[Bump, str]:
    """Returns why, for each that could not be installed. Those stay the user's."""
    problems = {}
    commands: dict[Path, str | None] = {}
    needs_python = any(bump.language is PYTHON for bump in bumps)
    users = python_packages(tree, settings) if needs_python else {}
    for bump in bumps:
        packaging = Packaging(tree.top / bump.folder, tree.top)
        try:
            if bump.language is PYTHON:
                problem = _install_python(tree, packaging, users, settings)
            else:
                problem = _install_node(tree, packaging, commands, settings)
        except UnknownInstall as reason:
            problem = str(reason)
        if problem:
            problems[bump] = problem
    if tree.venv:
        files = [path for bump in bumps for path in bump.files]
        _lend_undeclared(tree, tree.venv, users, text_of(tree.top, files))
    return problems


def _install_node(
    tree: Tree,
    packaging: Packaging,
    done: dict[Path, str | None],
    settings: RunSettings,
) -> str | None:
    if not packaging.is_package(NODE, packaging.root):
        raise UnknownInstall("it has no package.json")
    manager, folder, command, files = packaging.install(NODE)
    if folder in done:  # for another member of its workspace
        return done[folder]
    failure = _run(tree, manager, [command], folder, settings)
    done[folder] = failure.reason if failure else None
    for package in {file.parent for file in files}:
        if failure:
            shutil.rmtree(package / "node_modules", ignore_errors=True)
        else:
            tree.own_node_modules.add(package)
    return done[folder]


def _install_python(
    tree: Tree, packaging: Packaging, users: Collection[str], settings: RunSettings
) -> str | None:
    manager, folder, steps = _python_steps(packaging, users)
    venv = tree.venv or packaging.workspace(PYTHON) / ".venv"
    if tree.venv is None:
        if os.path.lexists(venv):
            raise UnknownInstall("its `.venv` is committed")
        python, _ = code_environment(tree, settings)
        place = os.path.relpath(venv, folder)
        options = [] if manager == "pip" else ["--without-pip"]
        steps.insert(0, shlex.join([python, "-m", "venv", *options, place]))
    earlier, tree.venv = tree.venv, venv
    tree.venv_replaces = settings.python
    failure = _run(tree, manager, steps, folder, settings)
    if failure and earlier is None:
        shutil.rmtree(venv, ignore_errors=True)
        tree.venv = None
    return failure.reason if failure else None


def _run(
    tree: Tree, manager: str, steps: list[str], folder: Path, settings: RunSettings
) -> SetupFailure | None:
    failure = tree.run_command("Installing for", " && ".join(steps), folder, settings)
    if failure and manager in _RELOCK:
        again = f"{_RELOCK[manager]} && {steps[-1]}"
        if not tree.run_command("Locking anew for", again, folder, settings):
            return None
    return failure


def _python_steps(
    packaging: Packaging, users: Collection[str]
) -> tuple[str, Path, list[str]]:
    """With the extras and the further requirements that the user has installed."""

    def is_in_use(names: frozenset[str]) -> bool:
        return bool(names) and all(name in users for name in names)

    manager, folder, steps = "pip", packaging.root, []
    if packaging.is_package(PYTHON, folder):
        manager, folder, command, _ = packaging.install(PYTHON)
        pyproject = packaging.read(packaging.root / "pyproject.toml")
        project = ("project", "optional-dependencies")
        extras = []
        for table in (project, ("tool", "poetry", "extras")):
            for name in texts(pyproject.get(*table)):
                if is_in_use(python_names(texts(pyproject.get(*table, name)))):
                    extras.append(name)
        steps.append(_with_extras(command, manager, extras))
    if manager == "pip":
        lists = {file for pattern in REQUIREMENTS for file in folder.glob(pattern)}
        for file in sorted(lists - {folder / "requirements.txt"}):
            if is_in_use(packaging.read(file).requires):
                name = str(file.relative_to(folder))
                steps.insert(0, f"pip install -r {shlex.quote(name)}")
    if not steps:
        raise UnknownInstall("it is not installed with pip, uv or Poetry")
    return manager, folder, steps


def _with_extras(command: str, manager: str, extras: list[str]) -> str:
    if not extras:
        return command
    if manager == "pip":
        wanted = "pip install -e " + shlex.quote(f".[{','.join(extras)}]")
        return command.replace("pip install -e .", wanted)
    option = "--extra" if manager == "uv" else "--extras"
    return " ".join([command, *(f"{option} {shlex.quote(name)}" for name in extras)])


def _lend_undeclared(
    tree: Tree, venv: Path, users: dict[str, Package], declared: str
) -> None:
    """What a changed file names is never lent, since that may be what changed."""
    named = python_names(re.findall(r"\w[\w.-]*", declared))
    lent = tree.top.parent / "site-packages"  # pip removes nothing outside its own
    lent.mkdir(exist_ok=True)
    for name, package in users.items():
        for entry in map(Path, package.entries):
            if name not in named and not os.path.lexists(lent / entry.name):
                (lent / entry.name).symlink_to(entry)
    for folder in venv.glob("lib/*/site-packages"):
        line = f"import site; site.addsitedir({str(lent)!a})\n"
        (folder / "zz-evalharness-lent.pth").write_text(line)

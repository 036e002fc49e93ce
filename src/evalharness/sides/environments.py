"""Gives each side the dependencies that it declares, or says why it could not."""

import time
from collections.abc import Collection, Iterator
from pathlib import Path

from evalharness.findings import Finding, shorten
from evalharness.results import Case
from evalharness.sides.dependencies import Bump, uninstalled
from evalharness.sides.environment import code_environment
from evalharness.sides.installing import install, python_packages
from evalharness.sides.lending import (
    NOT_MIRRORED,
    installs_node_modules,
    lend_after_setup,
    lend_before_setup,
)
from evalharness.sides.packaging import NODE, PYTHON
from evalharness.sides.sharing import first_written
from evalharness.sides.trees import Tree
from evalharness.suites.config import RunSettings
from evalharness.system.files import real_path
from evalharness.targets.workers.protocol import NODE_SUFFIXES

_SUFFIXES = {PYTHON: (".py",), NODE: NODE_SUFFIXES}
_REMEDIES = {
    PYTHON: (
        'In evalharness.toml, set `python = ".venv/bin/python"` and install all that '
        'the code needs there, as with `setup = "python3 -m venv .venv && '
        '.venv/bin/pip install -r requirements.txt"`. '
        "To replace a `setup`, merge that first, since the base runs its own."
    ),
    NODE: "Start the `setup` in evalharness.toml with an install, such as `npm ci`.",
}


class Environments:
    """Of one comparison. `settings` are those of a suite that runs the user's code."""

    def __init__(self, bumps: list[Bump], settings: RunSettings) -> None:
        self._bumps = bumps
        self._settings = settings
        # By a checkout's top, why it could not install each of these.
        self._problems: dict[Path, dict[Bump, str]] = {}
        self._setup_began = 0.0
        self._as_set_up: dict[str, str] = {}  # the versions after the base's `setup`
        self._written_by_setup: Path | None = None

    def before_setup(self, tree: Tree, setups: Collection[str]) -> None:
        """A checkout installs what the change alters, and borrows the rest."""
        bumps = self._bumps
        if installs_node_modules(setups):
            bumps = [bump for bump in bumps if bump.language is not NODE]
        self._problems[tree.top] = install(tree, bumps, self._settings)
        lend_before_setup(tree, setups)

    def after_setup(self, tree: Tree) -> None:
        """Where we could install nothing, a `.venv` of its making comes first."""
        made = tree.root / ".venv"
        has_bump = any(bump.language is PYTHON for bump in self._bumps)
        if has_bump and not tree.venv and made.is_dir():
            tree.venv, tree.venv_replaces = made, self._settings.python
        lend_after_setup(tree)

    def begin_base_setup(self) -> None:
        self._setup_began = time.time()

    def end_base_setup(self, base: Tree) -> None:
        """Notes what it did to the environments that the base borrows."""
        if not _has_own_python(base, self._settings):
            self._as_set_up = self._versions(base)
        for folder in base.lent_node_modules:
            written = first_written(folder, self._setup_began, but_for=NOT_MIRRORED)
            self._written_by_setup = self._written_by_setup or written

    def stale_installs(
        self, base: Tree, head: Tree, settings: RunSettings, opened: Collection[Path]
    ) -> Iterator[Finding]:
        """Where the working tree ran a suite without what the change asks for."""
        has_python = any(bump.language is PYTHON for bump in self._bumps)
        packages = python_packages(head, settings) if has_python else {}
        versions = {name: each.version for name, each in packages.items()}
        for bump in self._bumps:
            is_used = _has_run(bump, opened)
            lacks = uninstalled(bump, base.top, head.top, versions, is_used=is_used)
            if lack := next(lacks, None):
                hint = (
                    "Install the change's dependencies, "
                    "or commit and compare with `--head HEAD`."
                )
                yield _shared(f"the change {lack}", hint)

    def not_installed(
        self, tree: Tree, settings: RunSettings, opened: Collection[Path]
    ) -> Iterator[Finding]:
        """Where a checkout ran a suite, which has these settings, with the user's."""
        problems = self._problems[tree.top]
        for bump in self._bumps:
            has_own = bump not in problems
            if bump.language is PYTHON:  # a `setup` may do what we could not
                may_be_own = has_own or bool(settings.setup)
                has_own = may_be_own and _has_own_python(tree, settings)
            # A `setup` may start a container, to which none of this applies.
            if not has_own and (_has_run(bump, opened) or not settings.setup):
                why = problems.get(bump, "the suite has a `python` of its own")
                message = (
                    f"`{bump.files[0]}` changed, and the {tree.label}'s own "
                    f"dependencies could not be installed: {shorten(why, 300)}"
                )
                yield _shared(message, _REMEDIES[bump.language])

    def altered_by_setup(self, base: Tree) -> Iterator[Finding]:
        now = self._versions(base) if self._as_set_up else {}
        if replaced := sorted(self._as_set_up.items() - now.items()):
            name, version = replaced[0]
            message = f"the head's `setup` replaced the base's `{name}` {version}"
            yield _shared(f"{message}, in a Python that they share", _REMEDIES[PYTHON])
        if self._written_by_setup:
            path = self._written_by_setup.relative_to(base.home).as_posix()
            message = f"the base's `setup` wrote `{path}`, which the sides share"
            yield _shared(message, _REMEDIES[NODE])

    def _versions(self, tree: Tree) -> dict[str, str]:
        packages = python_packages(tree, self._settings).items()
        return {name: each.version for name, each in packages if not each.is_local}


def missing_modules(base: Tree, cases: list[Case]) -> Iterator[Finding]:
    """Where its own install left out something, such as a group, that the user has."""
    for case in cases if base.venv else ():
        reason = (case.base and case.base.reason) or ""
        if "ModuleNotFoundError" in reason and reason != case.head.reason:
            message = f"the base's own dependencies fall short: {shorten(reason, 200)}"
            yield _shared(message, _REMEDIES[PYTHON])
            return


def _has_run(bump: Bump, opened: Collection[Path]) -> bool:
    """Whether any code in its language has."""
    return any(file.suffix in _SUFFIXES[bump.language] for file in opened)


def _has_own_python(tree: Tree, settings: RunSettings) -> bool:
    python, _ = code_environment(tree, settings)
    return real_path(Path(python).parent).is_relative_to(tree.top)


def _shared(message: str, hint: str) -> Finding:
    return Finding("dependencies-shared", "error", message, hint=hint)

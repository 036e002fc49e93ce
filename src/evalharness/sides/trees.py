"""One side's files, set up and ready to run its code."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from evalharness.findings import Finding, pass_env_hint
from evalharness.privacy.masking import mask
from evalharness.privacy.printed import as_section, with_last_words
from evalharness.results import Outcome
from evalharness.sides import env_files
from evalharness.sides.checkout import SUBMODULE_HINT
from evalharness.sides.environment import (
    code_environment,
    own_command,
    setup_environment,
)
from evalharness.sides.ignored import repo_at, submodules_in
from evalharness.sides.reads import ReadLog
from evalharness.sides.remedies import remedy_for_absent
from evalharness.sides.tree_paths import TreePaths
from evalharness.suites.config import RunSettings, SuiteConfig
from evalharness.system.process import Workspace, run_to_end, withheld_variables
from evalharness.system.progress import announce
from evalharness.targets.external.callee import CalleeSettings

SETUP_SECONDS = 3600

SetupKey = tuple[str, tuple[tuple[str, str], ...]]  # a command, with its `env`

CalleeT = TypeVar("CalleeT", bound=CalleeSettings)


def setup_failure(
    reason: str, detail: str | None = None, hint: str | None = None
) -> Outcome:
    """What cases come to that cannot be run on a side."""
    return Outcome("error", reason, detail, cause="setup", error="setup", hint=hint)


class _SetupRun(NamedTuple):
    withheld: frozenset[str]  # the variables that it did not get
    failure: Outcome | None


@dataclass
class Tree(TreePaths):
    # A warning for each submodule that could not be checked out.
    unfilled: list[Finding] = field(default_factory=list)
    blocked: Outcome | None = None  # why no suite that gates can be measured here
    # The packages that have installed their own node_modules, and the user's folders.
    own_node_modules: set[Path] = field(default_factory=set)
    lent_node_modules: list[Path] = field(default_factory=list)
    _setups: dict[SetupKey, _SetupRun] = field(default_factory=dict)
    _knows_secrets: bool = False

    def set_up(self, settings: RunSettings) -> Outcome | None:
        """Run its `setup`, unless that has run here already with these variables."""
        if not settings.setup:
            return None
        key = setup_key(settings)
        withheld = withheld_variables(settings.pass_env)
        earlier = self._setups.get(key)
        if earlier is None or withheld < earlier.withheld:
            self._setups[key] = _SetupRun(withheld, self.run_setup(settings))
        return self._setups[key].failure

    def run_setup(self, settings: RunSettings) -> Outcome | None:
        return self.run_command("Setting up", settings.setup or "", self.root, settings)

    def run_command(
        self, doing: str, command: str, folder: Path, settings: RunSettings
    ) -> Outcome | None:
        """Its `setup`, or an install."""
        announce(mask(f"{doing} the {self.label}: {command}"))
        shell = ["sh", "-c", f"exec >&2\n{command}"]  # one log, in order
        if os.name == "nt":
            shell = ["cmd", "/c", command]
        env = setup_environment(self, settings)
        done = run_to_end(shell, folder, env, SETUP_SECONDS, keep_daemons=True)
        env_files.remember_secrets(self.top)  # it may have written some
        if not done.problem:
            return None
        output = done.stderr.replace(f"{self.root}{os.sep}", "")
        what = "`setup`" if command == settings.setup else "the install"
        reason = with_last_words(f"{what} {done.problem}", output)
        withheld = withheld_variables(settings.pass_env)
        named = [name for name in withheld if name in command + output]
        hint = pass_env_hint(named[0]) if named else None
        return setup_failure(reason, as_section(output), hint)

    def remember_secrets(self) -> None:
        """Those of the `.env` files that this side's code may load."""
        if not self._knows_secrets:
            for top in {self.home, self.top}:
                env_files.remember_secrets(top)
            self._knows_secrets = True

    def lacks(self, paths: Iterable[str]) -> Outcome | None:
        """The failure where one of the project's paths is in an empty submodule."""
        for path in paths:
            for submodule in self.unfilled:
                if f"{self.prefix}{path}/".startswith(f"{submodule.path}/"):
                    reason = f"{submodule.path}: {submodule.message}"
                    return setup_failure(reason, hint=submodule.hint)
        return None

    def workspace(self, settings: SuiteConfig) -> Workspace:
        python, env = code_environment(self, settings)
        if self.scratch:  # for what it writes in the user's home
            env = ReadLog(self.scratch).added_to(env)
        return Workspace(
            self.root,
            python,
            env,
            settings.timeout,
            withheld=withheld_variables(settings.pass_env),
            remedy_for_absent=partial(remedy_for_absent, self, settings),
            env_file_with=partial(env_files.file_with, [self.root, self.top]),
        )

    def localized(self, settings: SuiteConfig) -> SuiteConfig:
        """The settings, with the searcher's and the targets' commands pointing here."""
        if not self.is_checkout:
            return settings
        searcher = settings.searcher
        if not isinstance(searcher, str):
            searcher = self._with_own_commands(searcher)
        targets = {
            name: self._with_own_commands(target)
            for name, target in settings.targets.items()
        }
        return settings.replaced(searcher=searcher, targets=targets)

    def _with_own_commands(self, settings: CalleeT) -> CalleeT:
        commands = {
            key: own_command(self, words) for key, words in settings.commands.items()
        }
        return settings.replaced(**commands)


def setup_key(settings: RunSettings) -> SetupKey:
    """Suites with the same key share one run of their `setup`."""
    return settings.setup or "", tuple(sorted(settings.env.items()))


class _Submodule(NamedTuple):
    recorded: str  # the commit that the index names
    checked_out: str | None  # None where the folder is empty


def unmeasured_move(base_top: Path, head_top: Path) -> Outcome | None:
    on_base = _submodules(base_top)
    for path, head in _submodules(head_top).items():
        if _is_unmeasured(on_base.get(path), head):
            reason = (
                f"the change moves the submodule `{path}`, and a side lacks its commit"
            )
            return setup_failure(reason, hint=SUBMODULE_HINT)
    return None


def _is_unmeasured(base: _Submodule | None, head: _Submodule) -> bool:
    if base is None:  # the change adds it
        return head.checked_out is None
    head_is_empty_or_stale = head.checked_out in (None, base.recorded)
    if base.recorded == head.recorded and head_is_empty_or_stale:
        return False  # it has not moved, in the index or in the folder
    return base.checked_out is None or head_is_empty_or_stale


def _submodules(top: Path) -> dict[str, _Submodule]:
    """By path, with the nested ones."""
    found = {}
    for path, commit in submodules_in(top).items():
        folder = top / path
        if not (folder / ".git").exists():
            found[path] = _Submodule(commit, None)
            continue
        found[path] = _Submodule(commit, repo_at(folder).commit("HEAD"))
        for inner_path, inner in _submodules(folder).items():
            found[f"{path}/{inner_path}"] = inner
    return found

"""One side's files, and the environment in which its code runs."""

import os
import posixpath
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from evalharness.findings import Finding, shorten
from evalharness.process import (
    Workspace,
    run_to_end,
    user_environment,
    withheld_variables,
)
from evalharness.progress import announce
from evalharness.results import IGNORED_FILE, Cause
from evalharness.sides import env_files, remedies
from evalharness.sides.env_files import remember_secrets
from evalharness.sides.ignored import is_ignored, is_installed
from evalharness.sides.redirecting import Redirector
from evalharness.suites.config import SuiteConfig

SETUP_SECONDS = 3600

_STARTUP = Path(__file__).parent / "startup"
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_NOT_THE_PROJECT = {
    "node_modules",
    "test",
    "tests",
    "fixtures",
    "examples",
    "vendor",
    "venv",
    "build",
}
_PYTHON = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")
_SEARCH_PATHS = {"PATH", "PYTHONPATH", "NODE_PATH"}
# These say where the user's tools keep their files, even if that is the tree itself.
_NEVER_REDIRECTED = {"HOME", "TMPDIR", "VIRTUAL_ENV", "CONDA_PREFIX"}


@dataclass(frozen=True)
class SetupFailure:
    reason: str
    detail: str | None = None
    hint: str | None = None
    cause: Cause = "setup"
    error: str = "setup"


@dataclass
class Tree:
    label: Literal["base", "head", "working tree"]  # the last where nothing is compared
    top: Path
    prefix: str  # of the project's root
    home: (
        Path  # the top of the user's working tree, whose environment a checkout borrows
    )
    others: list[Path] = field(
        default_factory=list
    )  # the trees whose code must not run here
    unfilled: list[Finding] = field(
        default_factory=list
    )  # on the submodules that could not be checked out
    borrowed: set[str] = field(default_factory=set)  # from `top`
    blocked: SetupFailure | None = None  # why no suite that gates can be measured here
    _setups: dict[str, SetupFailure | None] = field(default_factory=dict)
    _withheld_from: dict[str, frozenset[str]] = field(default_factory=dict)  # by setup
    _ignored: dict[str, bool] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.top / self.prefix

    @property
    def is_checkout(self) -> bool:
        return self.top != self.home

    @cached_property
    def redirector(self) -> Redirector:
        return Redirector(self.home, self.top, self.borrowed)

    def relative(self, path: str) -> str | None:
        """From the top, for a path that is absolute or starts at the project's root."""
        if "\0" in path:
            return None
        for resolve in (os.path.normpath, os.path.realpath):
            full = Path(resolve(self.root / path))
            for top in (self.top, self.home):
                if full.is_relative_to(top):
                    return full.relative_to(top).as_posix()
        return None

    def shown(self, path: str) -> str:
        """As the config would spell a path that starts at the top."""
        return posixpath.relpath(f"/{path}", f"/{self.prefix}")

    def set_up(
        self, command: str | None, pass_env: Collection[str] = ()
    ) -> SetupFailure | None:
        """Run the command, unless it has run here already with these variables."""
        if not command:
            return None
        withheld = withheld_variables(pass_env)
        if command not in self._setups or withheld < self._withheld_from[command]:
            self._setups[command] = self.run_setup(command, pass_env)
            self._withheld_from[command] = withheld
        return self._setups[command]

    def run_setup(self, command: str, pass_env: Collection[str]) -> SetupFailure | None:
        announce(f"Setting up the {self.label}: {command}")
        shell = (
            ["cmd", "/c", command]
            if os.name == "nt"
            else ["sh", "-c", f"exec >&2\n{command}"]
        )
        env = self._environment(pass_env)
        if self.is_checkout and self._holds(env.get("VIRTUAL_ENV")):
            del env[
                "VIRTUAL_ENV"
            ]  # or an installer would point the user's own at this checkout
        done = run_to_end(shell, self.root, env, SETUP_SECONDS, keep_daemons=True)
        if not done.problem:
            return None
        output = done.stderr.replace(f"{self.root}{os.sep}", "")
        last_line = f": {shorten(output.splitlines()[-1], 200)}" if output else ""
        named = [
            name for name in withheld_variables(pass_env) if name in command + output
        ]
        hint = None
        if named:
            hint = f'To give it the key, put `pass_env = ["{named[0]}"]` in evalharness.toml.'
        return SetupFailure(f"`setup` {done.problem}{last_line}", output or None, hint)

    def remember_secrets(self) -> None:
        """Those of the `.env` files that this side's code may load."""
        for folder in {self.root, self.top}:
            for pattern in env_files.DEFAULT_PATTERNS:
                for file in folder.glob(pattern):
                    remember_secrets(file)

    def lacks(self, paths: Iterable[str]) -> SetupFailure | None:
        """Why one of the project's paths is not here, where that is the clone's fault and not the code's."""
        for path in paths if self.unfilled else ():
            for each in self.unfilled:
                if f"{self.prefix}{path}/".startswith(f"{each.path}/"):
                    return SetupFailure(f"{each.path}: {each.message}", hint=each.hint)
        return None

    def unbuilt(self, code: str, settings: SuiteConfig) -> SetupFailure | None:
        """The failure for a git-ignored target or searcher that is not here."""
        path = self._absent_and_ignored(code)
        if path is None:
            return None
        # A build that leaves the file out has no source for it: it is not written yet.
        if (settings.setup or not self.is_checkout) and self._has_build_near(path):
            return None
        shown = self.shown(path)
        hint = remedies.build_remedy(shown, self.root, settings.setup)
        if is_installed(self.home, path):
            hint = remedies.install_remedy(shown)
        reason = f"{shown} is git-ignored, and the {self.label} lacks it"
        return SetupFailure(reason, hint=hint, cause="unavailable", error=IGNORED_FILE)

    def remedy_for_absent(self, settings: SuiteConfig, wanted: str) -> str | None:
        """None unless git ignores the path, and this side lacks it."""
        path = self._absent_and_ignored(wanted)
        if path is None:
            return None
        shown = self.shown(path)
        if is_installed(self.home, path):
            return remedies.install_remedy(shown)
        user_has_it = os.path.exists(self.home / path)
        if remedies.is_built_code(shown) and user_has_it:
            return remedies.code_remedy(shown, self.root, settings)
        if remedies.is_built_code(shown):
            return remedies.build_remedy(shown, self.root, settings.setup)
        if user_has_it:
            return remedies.borrow_remedy([shown], settings)
        return remedies.create_remedy(shown)

    def _absent_and_ignored(self, wanted: str) -> str | None:
        path = self.relative(wanted)
        if path is None or os.path.exists(self.top / path):
            return None
        # A tracked link may lead to an ignored file.
        path = self.relative(os.path.realpath(self.top / path)) or path
        if path not in self._ignored:  # threads that race here store the same answer
            self._ignored[path] = self._is_ignored(path)
        return path if self._ignored[path] else None

    def _is_ignored(self, path: str) -> bool:
        if is_ignored(self.home, path):
            return True
        # What the user has and does not ignore is a file that the change adds.
        return (
            self.is_checkout
            and not os.path.exists(self.home / path)
            and is_ignored(self.top, path)
        )

    def _has_build_near(self, path: str) -> bool:
        """Whether the nearest folder is ignored, or holds such an ignored file."""
        file = self.top / path
        folder = next(filter(os.path.isdir, file.parents))
        siblings = folder.glob(f"*{file.suffix}") if file.suffix else ()
        nearby = (each.relative_to(self.top).as_posix() for each in (folder, *siblings))
        return any(self._is_ignored(each) for each in nearby if each != ".")

    def workspace(self, settings: SuiteConfig) -> Workspace:
        env = self._environment(settings.pass_env)
        python = self._python(settings.python, env)
        if (Path(python).parent.parent / "pyvenv.cfg").exists():
            env["PATH"] = os.pathsep.join((str(Path(python).parent), env["PATH"]))
        if self.is_checkout and (self.root / ".venv").is_symlink():
            env["UV_NO_SYNC"] = (
                "1"  # or `uv run` would point the user's environment at this checkout
            )
        env["PYTHONPATH"] = os.pathsep.join(
            filter(None, (str(_STARTUP), env.get("PYTHONPATH")))
        )
        env["EVALHARNESS_SIDE_TREES"] = os.pathsep.join(
            map(str, (self.top, *self.others))
        )
        env["EVALHARNESS_SIDE_SOURCES"] = os.pathsep.join(
            map(str, self._source_folders())
        )
        env["EVALHARNESS_SIDE_CHECKOUT"] = "1" if self.is_checkout else ""
        return Workspace(
            self.root,
            python,
            env,
            settings.timeout,
            withheld=withheld_variables(settings.pass_env),
            remedy_for_absent=partial(self.remedy_for_absent, settings),
        )

    def localized(self, settings: SuiteConfig) -> SuiteConfig:
        """The settings, with a searcher's command pointing at this tree and not at the user's."""
        searcher = settings.searcher
        if isinstance(searcher, str) or not self.is_checkout:
            return settings
        commands = {
            key: getattr(searcher, key, None) for key in ("command", "mcp", "start")
        }
        update = {
            key: self._own_command(words) for key, words in commands.items() if words
        }
        return settings.model_copy(
            update={"searcher": searcher.model_copy(update=update)}
        )

    def _own_command(self, words: list[str]) -> list[str]:
        program = words[0]
        if os.sep not in program and (
            found := shutil.which(program)
        ):  # it may be a link, as by `npm link`
            target = os.path.realpath(found)
            program = target if self._own(target) != target else program
        return [self._own(word) for word in (program, *words[1:])]

    def _holds(self, path: str | None) -> bool:
        return path is not None and Path(path).is_relative_to(self.home)

    def _own(self, path: str) -> str:
        """A path into the user's source becomes the same path in this tree."""
        if not self.is_checkout or Path(path).is_relative_to(self.top):
            return path
        if not self._holds(path):
            return self.redirector.redirect(path)  # it may lead there through a link
        twin = self.top / Path(path).relative_to(self.home)
        folders = [
            folder
            for folder in (Path(path), *Path(path).parents)
            if self._holds(str(folder))
        ]
        in_environment = any(
            (f / "pyvenv.cfg").exists() or (f / "conda-meta").exists() for f in folders
        )
        return path if in_environment and not twin.exists() else str(twin)

    def _environment(self, pass_env: Collection[str]) -> dict[str, str]:
        env = {"PATH": os.defpath, **user_environment(pass_env), "PWD": str(self.root)}
        if self.is_checkout:
            for name in env.keys() - _SEARCH_PATHS - _NEVER_REDIRECTED:
                env[name] = self.redirector.redirect(env[name])
        for name in env.keys() & _SEARCH_PATHS:
            entries = env[name].split(os.pathsep)
            own = [self._own(entry) for entry in entries]
            # Tools that are kept in the user's tree, and not committed, must still be found.
            env[name] = os.pathsep.join(
                dict.fromkeys(own + entries if name == "PATH" else own)
            )
        return env

    def _python(self, configured: str | None, env: dict[str, str]) -> str:
        home_root = self.home / self.prefix
        if configured and Path(configured).name == configured:
            return shutil.which(configured, path=env["PATH"]) or configured
        if configured:
            choices = [
                self.root / configured,
                home_root / os.path.expanduser(configured),
            ]
            return str(next(filter(Path.exists, choices), choices[0]))
        active = [Path(self._own(env["VIRTUAL_ENV"]))] if env.get("VIRTUAL_ENV") else []
        for venv in (
            *active,
            self.root / ".venv",
            home_root / ".venv",
            self.top / ".venv",
            self.home / ".venv",
        ):
            if (venv / _PYTHON).exists():
                return str(venv / _PYTHON)
        return shutil.which("python3", path=env["PATH"]) or "python"

    def _source_folders(self) -> list[Path]:
        """Where this tree keeps packages that may also be installed."""
        folders = [self.root, self.top]
        if self.others:  # sibling packages matter only where another side's copy could be taken for ours
            children = _subfolders(self.top)
            folders += [
                *children,
                *(folder for child in children for folder in _subfolders(child)),
            ]
        packaged = [
            f
            for f in dict.fromkeys(folders)
            if any((f / name).is_file() for name in _PACKAGING)
        ]
        return [
            f / name
            for f in packaged
            for name in ("src", "lib", "python", ".")
            if (f / name).is_dir()
        ]


def _subfolders(folder: Path) -> list[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    entries = (
        entry for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)
    )
    return sorted(
        Path(e.path)
        for e in entries
        if e.name[0] != "." and e.name not in _NOT_THE_PROJECT
    )

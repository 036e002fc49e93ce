"""One side's files, and the environment in which its code runs."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evalharness.config import SuiteConfig
from evalharness.findings import Finding, shorten
from evalharness.process import Workspace, run_to_end, user_environment
from evalharness.runner.progress import announce

SETUP_SECONDS = 3600

_STARTUP = Path(__file__).parent / "startup"
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_NOT_THE_PROJECT = {"node_modules", "test", "tests", "fixtures", "examples", "vendor", "venv", "build"}
_PYTHON = Path("Scripts/python.exe" if os.name == "nt" else "bin/python")


@dataclass(frozen=True)
class SetupFailure:
    reason: str
    detail: str | None


@dataclass
class Tree:
    label: Literal["base", "head", "working tree"]  # the last where nothing is compared
    top: Path
    prefix: str  # of the project's root
    home: Path  # the top of the user's working tree, whose environment a checkout borrows
    others: list[Path] = field(default_factory=list)  # the trees whose code must not run here
    unfilled: list[Finding] = field(default_factory=list)  # on the submodules that could not be checked out
    _setups: dict[str, SetupFailure | None] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.top / self.prefix

    @property
    def is_checkout(self) -> bool:
        return self.top != self.home

    def set_up(self, command: str | None) -> SetupFailure | None:
        """Run the command, unless it has run here already."""
        if command and command not in self._setups:
            announce(f"Setting up the {self.label}: {command}")
            shell = ["cmd", "/c", command] if os.name == "nt" else ["sh", "-c", f"exec >&2\n{command}"]
            env = self._environment()
            if self.is_checkout and self._holds(env.get("VIRTUAL_ENV")):
                del env["VIRTUAL_ENV"]  # or an installer would point the user's own at this checkout
            done = run_to_end(shell, self.root, env, SETUP_SECONDS, keep_daemons=True)
            self._setups[command] = None
            if done.problem:
                output = done.stderr.replace(f"{self.root}{os.sep}", "")
                last_line = f": {shorten(output.splitlines()[-1], 200)}" if output else ""
                self._setups[command] = SetupFailure(f"`setup` {done.problem}{last_line}", output or None)
        return self._setups.get(command or "")

    def lacks(self, paths: Iterable[str]) -> SetupFailure | None:
        """Why one of the project's paths is not here, where that is the clone's fault and not the code's."""
        for path in paths if self.unfilled else ():
            for each in self.unfilled:
                if f"{self.prefix}{path}/".startswith(f"{each.path}/"):
                    return SetupFailure(f"{each.path}: {each.message}", each.hint)
        return None

    def workspace(self, settings: SuiteConfig) -> Workspace:
        env = self._environment()
        python = self._python(settings.python, env)
        if (Path(python).parent.parent / "pyvenv.cfg").exists():
            env["PATH"] = os.pathsep.join((str(Path(python).parent), env["PATH"]))
        if self.is_checkout and (self.root / ".venv").is_symlink():
            env["UV_NO_SYNC"] = "1"  # or `uv run` would point the user's environment at this checkout
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(_STARTUP), env.get("PYTHONPATH"))))
        env["EVALHARNESS_SIDE_TREES"] = os.pathsep.join(map(str, (self.top, *self.others)))
        env["EVALHARNESS_SIDE_SOURCES"] = os.pathsep.join(map(str, self._source_folders()))
        env["EVALHARNESS_SIDE_CHECKOUT"] = "1" if self.is_checkout else ""
        return Workspace(self.root, python, env, settings.timeout)

    def localized(self, settings: SuiteConfig) -> SuiteConfig:
        """The settings, with a searcher's command pointing at this tree and not at the user's."""
        searcher = settings.searcher
        if isinstance(searcher, str) or not self.is_checkout:
            return settings
        commands = {key: getattr(searcher, key, None) for key in ("command", "mcp", "start")}
        update = {key: self._own_command(words) for key, words in commands.items() if words}
        return settings.model_copy(update={"searcher": searcher.model_copy(update=update)})

    def _own_command(self, words: list[str]) -> list[str]:
        program = words[0]
        if os.sep not in program and (found := shutil.which(program)):  # it may be a link, as by `npm link`
            target = os.path.realpath(found)
            program = target if self._own(target) != target else program
        return [self._own(word) for word in (program, *words[1:])]

    def _holds(self, path: str | None) -> bool:
        return path is not None and Path(path).is_relative_to(self.home)

    def _own(self, path: str) -> str:
        """A path into the user's source becomes the same path in this tree."""
        if not self.is_checkout or not self._holds(path) or Path(path).is_relative_to(self.top):
            return path
        twin = self.top / Path(path).relative_to(self.home)
        folders = [folder for folder in (Path(path), *Path(path).parents) if self._holds(str(folder))]
        in_environment = any((f / "pyvenv.cfg").exists() or (f / "conda-meta").exists() for f in folders)
        return path if in_environment and not twin.exists() else str(twin)

    def _environment(self) -> dict[str, str]:
        env = {"PATH": os.defpath, **user_environment(), "PWD": str(self.root)}
        for name in env.keys() & {"PATH", "PYTHONPATH", "NODE_PATH"}:
            entries = env[name].split(os.pathsep)
            own = [self._own(entry) for entry in entries]
            # Tools that are kept in the user's tree, and not committed, must still be found.
            env[name] = os.pathsep.join(dict.fromkeys(own + entries if name == "PATH" else own))
        return env

    def _python(self, configured: str | None, env: dict[str, str]) -> str:
        home_root = self.home / self.prefix
        if configured and Path(configured).name == configured:
            return shutil.which(configured, path=env["PATH"]) or configured
        if configured:
            choices = [self.root / configured, home_root / os.path.expanduser(configured)]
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
            folders += [*children, *(folder for child in children for folder in _subfolders(child))]
        packaged = [f for f in dict.fromkeys(folders) if any((f / name).is_file() for name in _PACKAGING)]
        return [f / name for f in packaged for name in ("src", "lib", "python", ".") if (f / name).is_dir()]


def _subfolders(folder: Path) -> list[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    entries = (entry for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False))
    return sorted(Path(e.path) for e in entries if e.name[0] != "." and e.name not in _NOT_THE_PROJECT)

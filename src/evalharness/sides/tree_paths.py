"""Where one side's files are, and how a path into the user's tree leads to them."""

import os
import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal

from evalharness.sides.homes import make_home
from evalharness.sides.ignored import (
    CODE_SUFFIXES,
    enclosing,
    is_in_build_folder,
    is_installed,
    repo_at,
)

# A folder that tracks only these is kept for ignored files.
_PLACEHOLDERS = {".gitkeep", ".keep", ".gitignore"}
# As in `--require /a/b.js`, `file:///a/b` and `sqlite:////a/b`, but not `http://a/b`.
_PATH_START = r"""(?:(?<![^\s=,;'"])|(?<=file://)|(?<=:///))"""
_PATH_REST = r"""[^\s:,;?'"]*"""


@dataclass
class TreePaths:
    # The last two are for a run, in which nothing is compared.
    label: Literal["base", "head", "working tree", "checkout"]
    top: Path
    prefix: str  # from the top to the project's root, such as `shop/`
    home: Path  # the top of the user's working tree, which a checkout borrows from
    # The trees whose code must not run here.
    others: list[Path] = field(default_factory=list)
    # The ignored paths that it got from the user's tree, from the top.
    borrowed: set[str] = field(default_factory=set, kw_only=True)
    # Where it keeps a home of its own. Without one, its processes get the user's.
    scratch: Path | None = field(default=None, kw_only=True)
    # The Python environment that was installed for it, and the `python` it stands for.
    venv: Path | None = field(default=None, init=False)
    venv_replaces: str | None = field(default=None, init=False)
    _tracked: dict[str, bool] = field(default_factory=dict, init=False)

    @property
    def root(self) -> Path:
        return self.top / self.prefix

    @property
    def is_checkout(self) -> bool:
        return self.top != self.home

    @cached_property
    def own_folders(self) -> dict[str, str]:
        """The variables that name its home and its temporary folder."""
        return make_home(self.scratch) if self.scratch else {}

    def relative(self, path: str) -> str | None:
        """From the top, for a path that is absolute or starts at the project's root."""
        if "\0" in path:
            return None
        for resolve in (os.path.normpath, os.path.realpath):
            for top in (self.top, self.home):
                if relative := _below(top, resolve(self.root / path)):
                    return relative
        return None

    def shown(self, path: str) -> str:
        """As the config would spell a path that starts at the top."""
        return posixpath.relpath(f"/{path}", f"/{self.prefix}")

    def redirect(self, value: str) -> str:
        """Points at this checkout what leads to the user's source.

        The value may be a path, a list of paths, or text with paths in it.
        """
        embedded = _PATH_START + re.escape(str(self.home)) + _PATH_REST
        value = re.sub(embedded, lambda found: self._redirect_path(found[0]), value)
        return os.pathsep.join(map(self._redirect_path, value.split(os.pathsep)))

    def _redirect_path(self, path: str) -> str:
        if not os.path.isabs(path) or "\0" in path:
            return path
        if _below(self.top, path):  # the checkout may lie in the home
            return path
        for resolve in (os.path.normpath, os.path.realpath):
            relative = _below(self.home, resolve(path))
            if relative and self._has_own_copy(relative):
                ending = os.sep if path.endswith(os.sep) else ""
                return f"{self.top / relative}{ending}"
        return path

    def _has_own_copy(self, path: str) -> bool:
        """Whether each side has its own: built code, or a borrowed or tracked path."""
        is_built = path.endswith(CODE_SUFFIXES) and is_in_build_folder(path)
        if is_built and not is_installed(self.home, path):
            return True
        if enclosing(path, self.borrowed):
            return True
        if path not in self._tracked:  # by either side: the change may add or delete it
            names = _tracked_names(self.home, path) | _tracked_names(self.top, path)
            self._tracked[path] = bool(names - _PLACEHOLDERS)
        return self._tracked[path]


def _below(folder: Path, path: str) -> str | None:
    """The path from the folder, if it lies there."""
    # Most do not, which the text alone shows far more quickly.
    if path.startswith(str(folder)) and Path(path).is_relative_to(folder):
        return Path(path).relative_to(folder).as_posix()
    return None


def _tracked_names(top: Path, path: str) -> set[str]:
    """The bare names of the files that the tree tracks at or below the path."""
    options = ("-z", "--recurse-submodules")
    listing = (
        repo_at(top).text_or_none("ls-files", *options, "--", f":(literal){path}") or ""
    )
    return {PurePosixPath(file).name for file in listing.split("\0")[:-1]}

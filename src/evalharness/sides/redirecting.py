"""Points a variable's paths at a checkout, where they lead to the user's source."""

import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from evalharness.sides.ignored import enclosing, is_installed, repo_at
from evalharness.sides.remedies import CODE_SUFFIXES, is_in_build_folder

# A folder that tracks only these is kept for ignored files.
_PLACEHOLDERS = {".gitkeep", ".keep", ".gitignore"}
# As in `--require /a/b.js`, `file:///a/b` and `sqlite:////a/b`, but not `http://a/b`.
_PATH_START = r"""(?:(?<![^\s=,;'"])|(?<=file://)|(?<=:///))"""
_PATH_REST = r"""[^\s:,;?'"]*"""


class Redirector:
    def __init__(self, home: Path, top: Path, borrowed: Collection[str]) -> None:
        """`home` is the top of the user's tree, and `top` is that of the checkout."""
        self._home = home
        self._top = top
        self._borrowed = borrowed
        self._embedded = re.compile(_PATH_START + re.escape(str(home)) + _PATH_REST)
        self._tracked: dict[str, bool] = {}

    def redirect(self, value: str) -> str:
        """The value may be a path, a list of paths, or text with paths in it."""
        value = self._embedded.sub(lambda found: self._redirect_path(found[0]), value)
        items = [self._redirect_path(item) for item in value.split(os.pathsep)]
        return os.pathsep.join(items)

    def _redirect_path(self, path: str) -> str:
        if not os.path.isabs(path) or "\0" in path:
            return path
        if Path(path).is_relative_to(self._top):  # the checkout may lie in the home
            return path
        for spelling in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
            if not spelling.is_relative_to(self._home):
                continue
            relative = spelling.relative_to(self._home).as_posix()
            if self._has_own_copy(relative):
                ending = os.sep if path.endswith(os.sep) else ""
                return f"{self._top / relative}{ending}"
        return path

    def _has_own_copy(self, path: str) -> bool:
        """Whether each side has its own: built code, or a borrowed or tracked path."""
        is_built = path.endswith(CODE_SUFFIXES) and is_in_build_folder(path)
        if is_built and not is_installed(self._home, path):
            return True
        if enclosing(path, self._borrowed):
            return True
        return self._is_tracked(path)

    def _is_tracked(self, path: str) -> bool:
        """By either side, since the change may add or delete it."""
        if path not in self._tracked:
            names = _tracked_names(self._home, path) | _tracked_names(self._top, path)
            self._tracked[path] = bool(names - _PLACEHOLDERS)
        return self._tracked[path]


def _tracked_names(top: Path, path: str) -> set[str]:
    """The bare names of the files that the tree tracks at or below the path."""
    options = ("-z", "--recurse-submodules")
    listing = (
        repo_at(top).text_or_none("ls-files", *options, "--", f":(literal){path}") or ""
    )
    return {PurePosixPath(file).name for file in listing.split("\0")[:-1]}

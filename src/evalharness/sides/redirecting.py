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
        value = self._embedded.sub(lambda found: self._path(found[0]), value)
        return os.pathsep.join(map(self._path, value.split(os.pathsep)))

    def _path(self, path: str) -> str:
        if (
            not os.path.isabs(path)
            or "\0" in path
            or Path(path).is_relative_to(self._top)
        ):
            return path
        for spelling in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
            if spelling.is_relative_to(self._home):
                relative = spelling.relative_to(self._home).as_posix()
                if self._is_the_sides_own(relative):
                    ending = os.sep if path.endswith(os.sep) else ""
                    return f"{self._top / relative}{ending}"
        return path

    def _is_the_sides_own(self, path: str) -> bool:
        is_built = path.endswith(CODE_SUFFIXES) and is_in_build_folder(path)
        if is_built and not is_installed(self._home, path):
            return True
        return bool(enclosing(path, self._borrowed)) or self._is_tracked(path)

    def _is_tracked(self, path: str) -> bool:
        """By either side, since the change may add or delete it."""
        if path not in self._tracked:
            listing = (
                "ls-files",
                "-z",
                "--recurse-submodules",
                "--",
                f":(literal){path}",
            )
            outputs = [
                repo_at(top).maybe(*listing) or "" for top in (self._home, self._top)
            ]
            names = {
                PurePosixPath(file).name for file in "".join(outputs).split("\0")[:-1]
            }
            self._tracked[path] = bool(names - _PLACEHOLDERS)
        return self._tracked[path]

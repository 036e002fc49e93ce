"""Makes Python import its own side's copy of the project, wherever that is installed.

It is put on PYTHONPATH, so it reaches workers, console scripts and servers alike. It
runs under the project's interpreter: standard library only, Python 3.9 and later.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

# Every process pays for our imports, so `typing` is left out, and others are deferred.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def _setting(name: str) -> list[str]:
    value = os.environ.get(f"EVALHARNESS_SIDE_{name}", "")
    return [path for path in value.split(os.pathsep) if path]


TREES = _setting("TREES")  # this side's first, then the others
SOURCES = _setting("SOURCES")  # this side's folders that hold installable packages
IS_CHECKOUT = bool(_setting("CHECKOUT"))
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def _tree_of(path: str) -> str | None:
    """The innermost, since one tree may lie in another."""
    holders = [tree for tree in TREES if (path + os.sep).startswith(tree + os.sep)]
    return max(holders, key=len, default=None)


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def _own_path_for(path: str) -> str | None:
    """For a path in another side's source, the same path in ours."""
    if len(TREES) < 2 or _is_installed(path) or path.startswith(_STANDARD_LIBRARY):
        return None
    path = os.path.realpath(path)
    tree = _tree_of(path)
    if tree is None or tree == TREES[0] or _is_installed(path):
        return None
    # Python itself may lie in the user's tree, and its library is no side's source.
    interpreter = os.path.realpath(sys.base_prefix)
    if _tree_of(interpreter) == tree and path.startswith(interpreter + os.sep):
        return None
    return TREES[0] + path[len(tree) :]


def _has_compiled_parts(spec: ModuleSpec) -> bool:
    suffixes = tuple(EXTENSION_SUFFIXES)
    for folder in spec.submodule_search_locations or ():
        for _, _, names in os.walk(folder):
            if any(name.endswith(suffixes) for name in names):
                return True
    return False


def _files_built_from_other_trees() -> Iterator[str]:
    """The installed files that pip built from another side's source."""
    for folder in sys.path:
        if not _is_installed(folder) or not os.path.isdir(folder):
            continue
        for entry in os.listdir(folder):
            dist_info = os.path.join(folder, entry)
            try:
                if entry.endswith(".dist-info") and _is_from_other_tree(dist_info):
                    yield from _recorded_files(dist_info, folder)
            except (OSError, ValueError, KeyError):  # most entries have no such record
                continue


def _is_from_other_tree(dist_info: str) -> bool:
    import json
    from urllib.parse import unquote

    with open(os.path.join(dist_info, "direct_url.json"), "rb") as file:
        origin = json.load(file)
    if "dir_info" not in origin:  # it came from an archive or a repository
        return False
    source = unquote(origin["url"]).removeprefix("file://")
    return _own_path_for(source) is not None


def _recorded_files(dist_info: str, folder: str) -> Iterator[str]:
    with open(os.path.join(dist_info, "RECORD"), encoding="utf-8") as record:
        for line in record:
            yield os.path.join(folder, line.split(",")[0])


class OwnCodeFinder:
    """Asks the usual finders, and corrects an answer that is another side's code."""

    def __init__(self) -> None:
        self._other_sides_files: set[str] = set()
        if IS_CHECKOUT:
            self._other_sides_files.update(_files_built_from_other_trees())
        self._being_found: set[str] = set()

    def find_spec(
        self, name: str, path: Any = None, target: Any = None
    ) -> ModuleSpec | None:
        if name in self._being_found:  # another wrapping finder is asking everyone
            return None
        self._being_found.add(name)
        try:
            usual = self._ask_other_finders(name, path, target)
        finally:
            self._being_found.discard(name)
        if usual is None:
            return _find_in_sources(name)
        if not usual.has_location or not usual.origin:
            return usual
        if _is_installed(usual.origin):
            return self._own_or_installed(name, usual, usual.origin)
        own_path = _own_path_for(usual.origin)
        if own_path is None:
            return usual
        own = _find_at(name, own_path, usual) or _find_in_sources(name)
        if own is None:
            raise _only_on_other_side(name, usual.origin)
        return own

    def _ask_other_finders(
        self, name: str, path: Any, target: Any
    ) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            if spec := finder.find_spec(name, path, target):
                return spec
        return None

    def _own_or_installed(
        self, name: str, installed: ModuleSpec, origin: str
    ) -> ModuleSpec:
        own = _find_in_sources(name)
        if own is None:
            if origin in self._other_sides_files:
                raise _only_on_other_side(name, origin)
            return installed
        # Source alone cannot stand in for a build, so keep a build that is this side's.
        built_here = not IS_CHECKOUT or _tree_of(os.path.realpath(origin)) == TREES[0]
        if built_here and _has_compiled_parts(installed):
            return installed
        return own


def _find_in_sources(name: str) -> ModuleSpec | None:
    parent = name.rpartition(".")[0]
    if parent and getattr(sys.modules.get(parent), "__file__", None):
        return None  # the parent package has already settled where this comes from
    folders = [os.path.join(source, *parent.split(".")) for source in SOURCES]
    spec = PathFinder.find_spec(name, folders)
    if spec and spec.has_location:
        return spec
    return None


def _find_at(name: str, own_path: str, usual: ModuleSpec) -> ModuleSpec | None:
    if os.path.isfile(own_path):  # an editable install may give a folder another name
        return spec_from_file_location(name, own_path)
    # A module on one side may be a package on the other.
    folder = os.path.dirname(own_path)
    if usual.submodule_search_locations:
        folder = os.path.dirname(folder)
    return PathFinder.find_spec(name, [folder])


def _only_on_other_side(name: str, origin: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"{name!r} is not in this side's tree,"
        f" and {os.path.basename(origin)} is the other side's."
        " If it has to be built, give evalharness.toml a `setup`"
        " that installs into the tree's own .venv.",
        name=name,
    )


def _use_own_paths() -> None:
    """Point sys.path at this side's source, and take this file's folder off it."""
    our_folder = os.path.dirname(__file__)
    entries = [entry for entry in sys.path if entry != our_folder]
    sys.path[:] = [_own_path_for(entry) or entry for entry in entries]


def _run_hidden_sitecustomize() -> None:
    """Python runs only the first, and the environment may have one of its own."""
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    if _log := os.environ.get("EVALHARNESS_SIDE_READS"):
        __import__("_evalharness_reads").watch(_log)
    _use_own_paths()
    if SOURCES or len(TREES) > 1:
        sys.meta_path.insert(0, OwnCodeFinder())
    _run_hidden_sitecustomize()

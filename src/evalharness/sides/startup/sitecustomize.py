"""Makes a Python process import its own side's copy of the project, wherever the project is installed.

It is put on PYTHONPATH, so it reaches workers, console scripts and servers alike. It runs under the
project's interpreter: standard library only, Python 3.9 and later.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def _setting(name: str) -> list[str]:
    return [
        path
        for path in os.environ.get(f"EVALHARNESS_SIDE_{name}", "").split(os.pathsep)
        if path
    ]


TREES = _setting("TREES")  # this side's first, then the others
SOURCES = _setting(
    "SOURCES"
)  # the folders in this side's tree that hold installable packages
IS_CHECKOUT = bool(_setting("CHECKOUT"))


def _tree_of(path: str) -> str | None:
    return max(
        (tree for tree in TREES if f"{path}{os.sep}".startswith(tree + os.sep)),
        key=len,
        default=None,
    )


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def _twin(path: str) -> str | None:
    """For a path in another side's source, the same path in ours."""
    if len(TREES) < 2 or _is_installed(path):
        return None
    path = os.path.realpath(path)
    tree = _tree_of(path)
    if tree is None or tree == TREES[0] or _is_installed(path):
        return None
    interpreter = os.path.realpath(sys.base_prefix)
    if _tree_of(interpreter) == tree and path.startswith(interpreter + os.sep):
        return None
    return TREES[0] + path[len(tree) :]


def _has_compiled_parts(spec: ModuleSpec) -> bool:
    walks = (os.walk(folder) for folder in spec.submodule_search_locations or ())
    return any(
        name.endswith(tuple(EXTENSION_SUFFIXES))
        for walk in walks
        for _, _, names in walk
        for name in names
    )


def _built_from_other_trees() -> Iterator[str]:
    """The installed files that pip built from another side's source."""
    import json
    from urllib.parse import unquote

    for folder in filter(os.path.isdir, filter(_is_installed, sys.path)):
        for entry in os.listdir(folder):
            try:
                with open(os.path.join(folder, entry, "direct_url.json"), "rb") as file:
                    origin = json.load(file)
                if "dir_info" in origin and _twin(
                    unquote(origin["url"]).removeprefix("file://")
                ):
                    with open(
                        os.path.join(folder, entry, "RECORD"), encoding="utf-8"
                    ) as record:
                        yield from (
                            os.path.join(folder, line.split(",")[0]) for line in record
                        )
            except (OSError, ValueError, KeyError):
                continue


class OwnCodeFinder:
    def __init__(self) -> None:
        self._foreign = set(_built_from_other_trees()) if IS_CHECKOUT else set()
        self._asking: set[str] = set()

    def find_spec(
        self, name: str, path: Any = None, target: Any = None
    ) -> ModuleSpec | None:
        if name in self._asking:  # another wrapping finder is asking everyone in turn
            return None
        self._asking.add(name)
        try:
            finders = (
                each
                for each in sys.meta_path
                if each is not self and hasattr(each, "find_spec")
            )
            usual = next(
                filter(
                    None, (finder.find_spec(name, path, target) for finder in finders)
                ),
                None,
            )
        finally:
            self._asking.discard(name)
        if usual is None:
            return self._in_sources(name)
        if not usual.has_location or not usual.origin:
            return usual
        if _is_installed(usual.origin):
            return self._instead_of_installed(name, usual, usual.origin)
        if twin := _twin(usual.origin):
            return (
                _at(name, twin, usual)
                or self._in_sources(name)
                or _refuse(name, usual.origin)
            )
        return usual

    def _instead_of_installed(
        self, name: str, installed: ModuleSpec, origin: str
    ) -> ModuleSpec:
        if own := self._in_sources(name):
            # Source alone cannot stand in for a build, so keep a build that is this side's.
            built_here = (
                not IS_CHECKOUT or _tree_of(os.path.realpath(origin)) == TREES[0]
            )
            return installed if built_here and _has_compiled_parts(installed) else own
        return _refuse(name, origin) if origin in self._foreign else installed

    def _in_sources(self, name: str) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if parent and getattr(sys.modules.get(parent), "__file__", None):
            return None  # the parent package has already settled where this comes from
        spec = PathFinder.find_spec(
            name, [os.path.join(folder, *parent.split(".")) for folder in SOURCES]
        )
        return spec if spec and spec.has_location else None


def _at(name: str, twin: str, usual: ModuleSpec) -> ModuleSpec | None:
    if os.path.isfile(twin):  # an editable install may give a folder another name
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, twin)
    folder = os.path.dirname(twin)
    return PathFinder.find_spec(
        name, [os.path.dirname(folder) if usual.submodule_search_locations else folder]
    )


def _refuse(name: str, origin: str) -> Any:
    raise ModuleNotFoundError(
        f"{name!r} is not in this side's tree, and {os.path.basename(origin)} is the other side's. "
        "If it has to be built, give evalharness.toml a `setup` that installs into the tree's own .venv.",
        name=name,
    )


def _run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.path[:] = [
        _twin(entry) or entry
        for entry in sys.path
        if entry != os.path.dirname(__file__)
    ]
    if SOURCES or len(TREES) > 1:
        sys.meta_path.insert(0, OwnCodeFinder())
    _run_hidden_sitecustomize()

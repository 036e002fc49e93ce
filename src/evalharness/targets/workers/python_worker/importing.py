"""Importing the project's files under their real names, from their source."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import re
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType

ROOT = os.getcwd()

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OURS = os.path.dirname(__file__) + os.sep
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_RELATIVE_IMPORT = re.compile(r"^[ \t]*from +(\.+)[\w. ]*import", re.M)

_entries: list[str] = []  # sys.path before any target added to it


def prepare(preloaded: set[str]) -> None:
    """Make the project importable. `preloaded` names the modules that Python had before we started."""
    folders = [
        folder for folder in (ROOT, os.path.join(ROOT, "src")) if os.path.isdir(folder)
    ]
    # Where src is itself a package, its modules must not hide others of the same name.
    first = [folder for folder in folders if folder == ROOT or not _is_package(folder)]
    sys.path[:] = dict.fromkeys([*first, *sys.path, *folders])
    _entries[:] = sys.path
    for name in (
        set(sys.modules) - preloaded
    ):  # our imports must not hide a project's `token.py`
        paths = [os.path.join(folder, name.partition(".")[0]) for folder in first]
        if any(os.path.isfile(path + ".py") or _is_package(path) for path in paths):
            del sys.modules[name]
    _bypass_bytecode()


@functools.cache
def is_project_file(path: str) -> bool:
    return not path.startswith((_STANDARD_LIBRARY, _OURS)) and not _INSTALLED.search(
        path
    )


def _bypass_bytecode() -> None:
    """A cache keyed by size and second can hide an edit, and writing one litters the user's tree."""
    cached = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = self.get_filename(fullname)
        if is_project_file(path):
            return self.source_to_code(self.get_data(path), path)
        return cached(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # for any Python that a case starts


@functools.cache
def import_file(relative: str) -> ModuleType:
    file = os.path.normpath(os.path.join(ROOT, relative))
    base = _import_base(file)
    parts = os.path.relpath(file[: -len(".py")], base).split(os.sep)
    if parts[-1] == "__init__" and len(parts) > 1:
        parts.pop()
    if "." in parts[-1]:
        return _import_alone(file)
    if not _resolves_in(parts[0], base):
        parts.insert(0, _alias_for(base))
    module = importlib.import_module(".".join(parts))
    found = getattr(
        module, "__file__", file
    )  # a module may put any object in its own place
    if not found or not os.path.samefile(found, file):
        raise ImportError(f"`import {'.'.join(parts)}` gives {found}, not this file")
    return module


def _import_base(file: str) -> str:
    """The folder from which the file's dotted name starts. How it imports its neighbours tells."""
    source = _read(file)
    base = _above_packages(os.path.dirname(file), source)
    if not base.startswith(ROOT + os.sep):
        return base
    package = os.path.relpath(file, base).split(os.sep)[0]
    if _imports(source + _read(os.path.join(base, package, "__init__.py")), package):
        sys.path[:] = dict.fromkeys([base, *sys.path])
        return base
    if _imports(source, os.path.relpath(base, ROOT).split(os.sep)[0]):
        return ROOT
    if base not in sys.path:
        sys.path.append(base)  # a script imports its neighbours by their bare names
    # The folders between an entry of sys.path and here are namespace packages.
    entry = max(
        (each for each in _entries if (base + os.sep).startswith(each + os.sep)),
        key=len,
    )
    between = base[len(entry) :].split(os.sep)[1:]
    return entry if all(map(str.isidentifier, between)) else base


def _above_packages(folder: str, source: str) -> str:
    """The nearest folder that is no package, and that the source's relative imports stay below."""
    for _ in range(max(map(len, _RELATIVE_IMPORT.findall(source)), default=0)):
        folder = os.path.dirname(folder)
    while folder.startswith(ROOT + os.sep) and _is_package(folder):
        folder = os.path.dirname(folder)
    return folder


def _imports(source: str, package: str) -> bool:
    return (
        re.search(rf"^[ \t]*(from|import) +{re.escape(package)}[\s.]", source, re.M)
        is not None
    )


def _read(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, encoding="latin-1") as stream:
        return stream.read()


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _resolves_in(name: str, folder: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return (
        os.path.join(folder, name) in places
        or os.path.join(folder, name + ".py") in places
    )


def _alias_for(folder: str) -> str:
    """A package that stands for a folder, for a file whose name something else has taken."""
    name = "_project" + re.sub(r"\W", "_", os.path.relpath(folder, ROOT))
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [folder]
    return name


def _import_alone(file: str) -> ModuleType:
    name = re.sub(r"\W", "_", os.path.relpath(file, ROOT))
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file
    SourceFileLoader(name, file).exec_module(module)
    return sys.modules[name]

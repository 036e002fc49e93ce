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
_OUR_FOLDER = os.path.dirname(__file__) + os.sep
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
# The dots of `from ..models import User`.
_RELATIVE_IMPORT = re.compile(r"^[ \t]*from +(\.+)[\w. ]*import", re.M)

_initial_path: list[str] = []  # sys.path before any target added to it


def prepare(preloaded: set[str]) -> None:
    """Make the project importable.

    `preloaded` names the modules that Python had before we started.
    """
    leading = [ROOT]
    trailing = []
    src = os.path.join(ROOT, "src")
    if _is_package(src):  # then its modules must not hide others of the same name
        trailing.append(src)
    elif os.path.isdir(src):
        leading.append(src)
    sys.path[:] = dict.fromkeys([*leading, *sys.path, *trailing])
    _initial_path[:] = sys.path
    # Our imports must not hide a project's own `token.py`.
    for name in set(sys.modules) - preloaded:
        top_name = name.partition(".")[0]
        if any(_holds_module(folder, top_name) for folder in leading):
            del sys.modules[name]
    _bypass_bytecode()


@functools.cache
def is_project_file(path: str) -> bool:
    if path.startswith((_STANDARD_LIBRARY, _OUR_FOLDER)):
        return False
    return not _INSTALLED.search(path)


def _bypass_bytecode() -> None:
    """Neither read nor write the project's bytecode.

    It is keyed by size and second, so it can hide an edit, and it litters the tree.
    """
    usual_get_code = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = self.get_filename(fullname)
        if is_project_file(path):
            return self.source_to_code(self.get_data(path), path)
        return usual_get_code(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # for any Python that a case starts


@functools.cache
def import_file(relative: str) -> ModuleType:
    file = os.path.normpath(os.path.join(ROOT, relative))
    base = _import_base(file)
    parts = os.path.relpath(file[: -len(".py")], base).split(os.sep)
    if parts[-1] == "__init__" and len(parts) > 1:
        parts.pop()
    if "." in parts[-1]:  # no import statement could name `app.v2.py`
        return _import_alone(file)
    if not _resolves_in(parts[0], base):
        parts.insert(0, _alias_for(base))
    name = ".".join(parts)
    module = importlib.import_module(name)
    # A module may put any object in its own place.
    found = getattr(module, "__file__", file)
    if not found or not os.path.samefile(found, file):
        raise ImportError(f"`import {name}` gives {found}, not this file")
    return module


def _import_base(file: str) -> str:
    """The folder from which the file's dotted name starts. It may join sys.path.

    The way in which the file imports its neighbours tells which folder that is.
    """
    source = _read(file)
    base = _above_packages(os.path.dirname(file), source)
    if not _is_below_root(base):
        return base
    package = _first_name(file, base)
    package_source = _read(os.path.join(base, package, "__init__.py"))
    if _imports(source + package_source, package):
        sys.path[:] = dict.fromkeys([base, *sys.path])
        return base
    if _imports(source, _first_name(base, ROOT)):
        return ROOT
    if base not in sys.path:
        sys.path.append(base)  # a script imports its neighbours by their bare names
    return _above_namespace_packages(base)


def _above_packages(folder: str, source: str) -> str:
    """The nearest folder that is no package, and is above the relative imports."""
    levels = [len(dots) for dots in _RELATIVE_IMPORT.findall(source)]
    for _ in range(max(levels, default=0)):
        folder = os.path.dirname(folder)
    while _is_below_root(folder) and _is_package(folder):
        folder = os.path.dirname(folder)
    return folder


def _above_namespace_packages(folder: str) -> str:
    """The nearest entry of sys.path, if the folders from there can be packages."""
    entries_above = [
        entry for entry in _initial_path if (folder + os.sep).startswith(entry + os.sep)
    ]
    nearest = max(entries_above, key=len)
    names_between = folder[len(nearest) :].split(os.sep)[1:]
    if all(name.isidentifier() for name in names_between):
        return nearest
    return folder


def _is_below_root(folder: str) -> bool:
    return folder.startswith(ROOT + os.sep)


def _first_name(path: str, start: str) -> str:
    return os.path.relpath(path, start).split(os.sep)[0]


def _imports(source: str, package: str) -> bool:
    statement = rf"^[ \t]*(from|import) +{re.escape(package)}[\s.]"
    return re.search(statement, source, re.M) is not None


def _read(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, encoding="latin-1") as stream:  # which accepts any bytes
        return stream.read()


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _holds_module(folder: str, name: str) -> bool:
    stem = os.path.join(folder, name)
    return os.path.isfile(stem + ".py") or _is_package(stem)


def _resolves_in(name: str, folder: str) -> bool:
    """Whether `import name` would give what the folder holds."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    locations = [spec.origin, *(spec.submodule_search_locations or ())]
    stem = os.path.join(folder, name)
    return stem in locations or stem + ".py" in locations


def _alias_for(folder: str) -> str:
    """A package that stands for the folder, for a file whose own name is taken."""
    name = "_project" + _as_module_name(folder)
    package = sys.modules.setdefault(name, ModuleType(name))
    package.__path__ = [folder]
    return name


def _as_module_name(path: str) -> str:
    return re.sub(r"\W", "_", os.path.relpath(path, ROOT))


def _import_alone(file: str) -> ModuleType:
    name = _as_module_name(file)
    module = ModuleType(name)
    sys.modules[name] = module
    module.__file__ = file
    SourceFileLoader(name, file).exec_module(module)
    return sys.modules[name]

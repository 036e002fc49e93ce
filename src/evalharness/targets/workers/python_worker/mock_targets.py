"""Finding what a mock names: its target, the copies of that, and its error's class."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import os
import sys
from types import ModuleType
from typing import Any

from .importing import ROOT, import_file, is_project_file
from .problems import Problem


def resolve(target: str, module: Any) -> tuple[Any, str]:
    """The object that holds the target, and the target's name in it.

    `module` is the one under test. Raises AttributeError or LookupError.
    """
    source, _, dotted = target.rpartition(":")
    *steps, name = dotted.split(".")
    if source.endswith(".py"):
        return _follow(import_file(source), steps), name
    if source:
        return _follow(importlib.import_module(source), steps), name
    with contextlib.suppress(AttributeError, LookupError):
        named_module, members = _longest_module(steps)
        owner = _follow(named_module, members)
        if hasattr(owner, name):
            return owner, name
    # Else it is a name as the module under test sees it.
    first_name = dotted.partition(".")[0]
    scope = module if hasattr(module, first_name) else builtins
    return _follow(scope, steps), name


def copies_of(value: Any) -> list[tuple[Any, str]]:
    """Each of the project's modules that holds the value, with its name there."""
    copies = []
    for module in _project_modules():
        for name, item in vars(module).items():
            if item is value:
                copies.append((module, name))
    return copies


def find_error_class(name: str, mocked: Any, module: Any) -> type[BaseException]:
    for candidate in _values_named(name, mocked, module):
        if isinstance(candidate, type) and issubclass(candidate, BaseException):
            return candidate
    reason = f"the mock's error type `{name}` was not found: give its module too"
    raise Problem("error", reason)


def _values_named(name: str, mocked: Any, module: Any) -> list[Any]:
    """What the name may stand for, the likeliest first."""
    home = sys.modules.get(getattr(mocked, "__module__", None) or "")
    if "." in name:
        try:
            owner, bare_name = resolve(name, module)
            return [getattr(owner, bare_name)]
        except Exception:
            return []
    package_name = getattr(home, "__name__", "").partition(".")[0]
    scopes = (module, home, builtins, sys.modules.get(package_name))
    nearby = [getattr(scope, name, None) for scope in scopes]
    elsewhere = [vars(each).get(name) for each in _project_modules()]
    return nearby + elsewhere


def _project_modules() -> list[ModuleType]:
    modules = []
    for module in list(sys.modules.values()):
        if type(module) is not ModuleType:  # reading a lazy module would load it
            continue
        file = vars(module).get("__file__")
        if file and is_project_file(file):
            modules.append(module)
    return modules


def _follow(owner: Any, attributes: list[str]) -> Any:
    for attribute in attributes:
        owner = getattr(owner, attribute)
    return owner


def _longest_module(steps: list[str]) -> tuple[Any, list[str]]:
    """The module that the most leading steps name, and the steps after it."""
    for length in range(len(steps), 0, -1):
        if module := _find_module(".".join(steps[:length])):
            return module, steps[length:]
    raise LookupError


def _find_module(name: str) -> Any:
    # A file may be loaded as `auth` and named as `src.auth`, or the other way round.
    stem = name.replace(".", os.sep)
    return (
        sys.modules.get(name)
        or _loaded_from(os.path.join(ROOT, stem), os.path.join(ROOT, "src", stem))
        or _import_if_present(name)
        or _loaded_from(os.sep + stem)
    )


def _loaded_from(*stems: str) -> Any:
    """The project's one module whose path ends with such a stem."""
    files = [f"{stem}.py" for stem in stems]
    packages = [f"{stem}{os.sep}__init__.py" for stem in stems]
    endings = (*files, *packages)
    found = [
        module
        for module in _project_modules()
        if str(module.__file__).endswith(endings)
    ]
    return found[0] if len(found) == 1 else None


def _import_if_present(name: str) -> Any:
    if "" in name.split("."):
        return None
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        is_itself_absent = f"{name}.".startswith(f"{error.name}.")
        if is_itself_absent:
            return None
        raise  # it is there, and something that it imports is not

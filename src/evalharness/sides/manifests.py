"""Reads the files in which a Python or Node package names itself and what it needs."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from evalharness.system.files import decode_lossy

_NAME = re.compile(r"\w[\w.-]*")  # `anthropic` in `anthropic[vertex]>=1`
# As in `-r base.txt` and `--constraint=pins.txt`.
_INCLUDE = re.compile(r"^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)
_PARSING_ERRORS = (
    ValueError,
    SyntaxError,
    RecursionError,
    configparser.Error,
    yaml.YAMLError,
)
# The keys that decide what is installed.
_IN_PYPROJECT = (
    *("project.dependencies", "project.optional-dependencies", "dependency-groups"),
    *("tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group"),
    *("tool.uv", "tool.pdm.dev-dependencies"),
    *("tool.pixi.dependencies", "tool.pixi.pypi-dependencies"),
)
_IN_PACKAGE = (
    *("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
    *("overrides", "resolutions", "pnpm.overrides", "pnpm.patchedDependencies"),
)
_IN_SETUP = ("install_requires", "extras_require")


@dataclass(frozen=True)
class Manifest:
    name: str = ""
    requires: frozenset[str] = frozenset()  # extras and groups too
    data: Any = field(default_factory=dict)
    includes: tuple[str, ...] = ()  # other files, relative to this one
    declares: Any = None  # all that it says of dependencies, with their versions
    # Python's requirements as they are written: those that it always has, and the rest.
    needs: Sequence[str] = ()
    may_need: Sequence[str] = ()
    error: str = ""  # why it could not be parsed

    def get(self, *keys: str) -> Any:
        """The value under these keys, or None."""
        return _at(self.data, *keys)


def read_manifest(file: Path) -> Manifest:
    """Any other file that is no lock is taken for pip's list of requirements."""
    is_lock = "lock" in file.name and file.suffix != ".txt"
    parse = _PARSERS.get(file.name, _whole if is_lock else _requirements_txt)
    try:
        return parse(decode_lossy(file.read_bytes()).replace("\r\n", "\n"))
    except (OSError, *_PARSING_ERRORS) as error:
        return Manifest(error=" ".join(str(error).split()))


def texts(value: Any) -> list[str]:
    """The strings in a list, or a table's keys. Anything else holds none."""
    if not isinstance(value, list | dict):
        return []
    return [each for each in value if isinstance(each, str)]


def _pyproject(text: str) -> Manifest:
    data = tomllib.loads(text)
    poetry = _at(data, "tool", "poetry")
    lists = [
        _at(data, "project", "dependencies"),
        *_values(_at(data, "project", "optional-dependencies")),
        *_values(_at(data, "dependency-groups")),
        _at(poetry, "dependencies"),
        *(_at(group, "dependencies") for group in _values(_at(poetry, "group"))),
    ]
    requirements = [each for entries in lists for each in texts(entries)]
    name = _at(data, "project", "name") or _at(poetry, "name") or ""
    requires, declares = python_names(requirements), _picked(data, _IN_PYPROJECT)
    # Poetry's tables have only names for keys.
    written = [each for one in lists if isinstance(one, list) for each in texts(one)]
    return Manifest(
        python_name(str(name)),
        requires,
        data,
        declares=declares,
        needs=texts(lists[0]),
        may_need=written,
    )


def _setup_py(text: str) -> Manifest:
    """By the strings that stand in its keyword arguments. The file is not run."""
    strings: dict[str | None, list[str]] = {}
    declares = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword):
            if node.arg in (*_IN_SETUP, None):
                # Where a value is computed, the whole file counts.
                is_computed = any(isinstance(n, ast.Name) for n in ast.walk(node))
                declares.append(text if is_computed else ast.dump(node))
            for part in ast.walk(node.value):
                if isinstance(part, ast.Constant):
                    strings.setdefault(node.arg, []).append(str(part.value))
    name = strings.get("name", [""])[0]
    requirements = strings.get("install_requires", [])
    return Manifest(
        python_name(name),
        python_names(requirements),
        declares=declares,
        needs=requirements,
        may_need=strings.get("extras_require", []),
    )


def _setup_cfg(text: str) -> Manifest:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    name = parser.get("metadata", "name", fallback="")
    requirements = parser.get("options", "install_requires", fallback="")
    needs = requirements.splitlines()
    extras = dict(dict(parser).get("options.extras_require", {}))
    declares = [each for each in (requirements, extras) if each]
    return Manifest(
        python_name(name),
        python_names(needs),
        declares=declares,
        needs=needs,
        may_need="\n".join(extras.values()).splitlines(),
    )


def _requirements_txt(text: str) -> Manifest:
    includes = tuple(_INCLUDE.findall(text))
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]
    declares = sorted(filter(None, lines))
    return Manifest(
        requires=python_names(lines),
        includes=includes,
        declares=declares,
        may_need=lines,
    )


def _package_json(text: str) -> Manifest:
    data = json.loads(text)
    requires = set()
    for key in ("dependencies", "devDependencies", "optionalDependencies"):
        for name in texts(_at(data, key)):
            if not str(_at(data, key, name)).startswith("file:"):
                requires.add(name)
    name, declares = str(_at(data, "name") or ""), _picked(data, _IN_PACKAGE)
    return Manifest(name, frozenset(requires), data, declares=declares)


def _pnpm_workspace(text: str) -> Manifest:
    data = yaml.safe_load(text)
    return Manifest(data=data, declares=data)


def _pipfile(text: str) -> Manifest:
    data = tomllib.loads(text)
    return Manifest(data=data, declares=data | {"scripts": None})


def _npm_lock(text: str) -> Manifest:
    """Less the project's own name and version, which a release changes."""
    packages = _at(json.loads(text), "packages")
    if not isinstance(packages, dict):
        return Manifest(declares=text)
    installed = {path: packages[path] for path in packages if "node_modules" in path}
    return Manifest(declares=installed)


def _uv_lock(text: str) -> Manifest:
    """Less the version of each package that is built from this tree."""
    own_version = r"(?m)^version = .*\n(?=source = \{ (editable|virtual) )"
    return Manifest(declares=re.sub(own_version, "", text))


def _whole(text: str) -> Manifest:
    return Manifest(declares=text)


def _picked(table: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key in keys if (value := _at(table, *key.split(".")))}


def python_names(requirements: list[str]) -> frozenset[str]:
    return frozenset(map(python_name, requirements)) - {""}


def python_name(requirement: str) -> str:
    name = _NAME.match(requirement.strip())
    if not name:
        return ""
    return re.sub(r"[-_.]+", "-", name[0]).lower()


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _values(table: Any) -> list[Any]:
    return list(table.values()) if isinstance(table, dict) else []


_PARSERS: dict[str, Callable[[str], Manifest]] = {
    "pyproject.toml": _pyproject,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "package.json": _package_json,
    "pnpm-workspace.yaml": _pnpm_workspace,
    "Pipfile": _pipfile,
    "package-lock.json": _npm_lock,
    "npm-shrinkwrap.json": _npm_lock,
    "uv.lock": _uv_lock,
}

"""Warns where a change alters dependencies, and both sides run with the same ones."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from evalharness.compare.pairing import PairedSuite
from evalharness.files import decode
from evalharness.findings import Finding, InputError
from evalharness.path_globs import glob_covers
from evalharness.sides.ignored import is_ignored
from evalharness.suites.project import Project

_PYPROJECT_KEYS = (
    "project.dependencies",
    "project.optional-dependencies",
    "dependency-groups",
    "tool.poetry.dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group",
    "tool.pdm.dev-dependencies",
    "tool.pixi.dependencies",
    "tool.pixi.pypi-dependencies",
    "tool.uv.sources",
    "tool.uv.dev-dependencies",
    "tool.uv.constraint-dependencies",
    "tool.uv.override-dependencies",
)
_PACKAGE_KEYS = (
    *("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
    *("overrides", "resolutions", "pnpm.overrides", "pnpm.patchedDependencies"),
)
_OF_OTHER_LANGUAGES = (
    *("go.mod", "go.sum", "Cargo.toml", "Cargo.lock", "Gemfile", "Gemfile.lock"),
    *("pom.xml", "build.gradle*", "composer.json", "composer.lock", "deno.lock"),
)
_SETUP_KEYWORDS = ("install_requires", "extras_require")


def shared_dependencies(
    base: Project, head: Project, pairs: list[PairedSuite]
) -> Iterator[Finding]:
    """Call it after set-up, which settles whether the base takes the head's `setup`."""
    if all(pair.base.setup for pair in pairs if pair.plan.gates):
        return
    message = (
        "dependencies changed, but both sides ran with those that are installed now"
    )
    hint = (
        "To measure the change, give evalharness.toml a `setup` that installs each "
        "side's own."
    )
    for folder in dict.fromkeys(
        [head.prefix, ""]
    ):  # the project's and the repository's
        for path in _changed_files(base.top, head.top, folder):
            yield Finding("dependencies-shared", "warning", message, path, hint=hint)


def is_dependency_file(path: str) -> bool:
    """By its name alone, in any language."""
    patterns = (*_READERS, *_OF_OTHER_LANGUAGES)
    return any(glob_covers(f"**/{pattern}", path) for pattern in patterns)


def _changed_files(base_top: Path, head_top: Path, folder: str) -> Iterator[str]:
    for pattern, read in _READERS.items():
        paths = set()
        for top in (base_top, head_top):
            for file in (top / folder).glob(pattern):
                paths.add(file.relative_to(top).as_posix())
        for path in sorted(paths):
            before = _declared(base_top / path, read)
            after = _declared(head_top / path, read)
            if before != after and not is_ignored(head_top, path):
                yield path


def _declared(file: Path, read: Callable[[str], object]) -> object:
    """What the file says of dependencies, or None where it says nothing."""
    if not file.is_file():
        return None
    content = file.read_bytes().replace(b"\r\n", b"\n")
    try:
        return read(decode(content, file.name)) or None
    except (InputError, ValueError, SyntaxError, RecursionError, configparser.Error):
        return content  # any change to a file that cannot be parsed may matter


def _at(table: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _picked(table: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key in keys if (value := _at(table, key))}


def _pyproject(text: str) -> object:
    return _picked(tomllib.loads(text), _PYPROJECT_KEYS)


def _package(text: str) -> object:
    return _picked(json.loads(text), _PACKAGE_KEYS)


def _pipfile(text: str) -> object:
    return {
        name: table for name, table in tomllib.loads(text).items() if name != "scripts"
    }


def _requirements(text: str) -> object:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return sorted(filter(None, lines))


def _setup_cfg(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    sections = {name: dict(parser[name]) for name in parser.sections()}
    required = _at(sections, "options.install_requires")
    extras = sections.get("options.extras_require")
    return [each for each in (required, extras) if each]


def _setup_py(text: str) -> object:
    keywords = [
        node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.keyword)
    ]
    values = [each.value for each in keywords if each.arg in (*_SETUP_KEYWORDS, None)]
    # This raises where a value is computed, and then the whole file counts.
    return [ast.literal_eval(value) for value in values]


def _npm_lock(text: str) -> object:
    """Less the project's own name and version, which a release changes."""
    lock = json.loads(text)
    packages = _at(lock, "packages")
    if not isinstance(packages, dict):
        return text
    return {
        path: package for path, package in packages.items() if "node_modules" in path
    }


def _uv_lock(text: str) -> object:
    """Less the version of each package that is built from this tree."""
    return re.sub(r"(?m)^version = .*\n(?=source = \{ (editable|virtual) )", "", text)


_READERS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "Pipfile": _pipfile,
    "package.json": _package,
    "package-lock.json": _npm_lock,
    "npm-shrinkwrap.json": _npm_lock,
    "uv.lock": _uv_lock,
    **dict.fromkeys(
        ("*requirements*.txt", "*requirements*.in", "constraints*.txt"), _requirements
    ),
    **dict.fromkeys(("requirements/**/*.txt", "requirements/**/*.in"), _requirements),
    **dict.fromkeys(("environment.yml", "environment.yaml"), _requirements),
    **dict.fromkeys(
        ("poetry.lock", "pdm.lock", "Pipfile.lock", "pylock*.toml", "pixi.lock"), str
    ),
    **dict.fromkeys(("pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"), str),
}

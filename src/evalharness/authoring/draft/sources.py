"""Finds the source files that the user means."""

import os
from collections.abc import Iterator
from pathlib import Path

from evalharness.findings import input_error
from evalharness.targets.workers.protocol import NODE_SUFFIXES, PYTHON_SUFFIXES

_SOURCE_SUFFIXES = PYTHON_SUFFIXES + NODE_SUFFIXES

# Left out of a folder: tests, private modules, dependencies and build output.
_IGNORED_NAMES = {
    "test",
    "tests",
    "node_modules",
    "venv",
    "dist",
    "build",
    "conftest.py",
    "setup.py",
}
_IGNORED_PREFIXES = (".", "_", "test_")
_IGNORED_INFIXES = ("_test.", ".test.", ".spec.", ".d.ts")


def find_files(name: str, root: Path) -> list[str]:
    """The source files that a path or a dotted name stands for, relative to `root`."""
    path = _locate(name, root).resolve()
    if not path.is_relative_to(root):
        raise input_error(
            "unknown-module",
            f"`{name}` is outside the project, {root}",
            hint="Run the command inside the project that holds it.",
        )
    files = _public_files(path) if path.is_dir() else [path]
    sources = [file for file in files if file.name.endswith(_SOURCE_SUFFIXES)]
    if not sources:
        raise input_error(
            "unknown-module",
            f"`{name}` holds no Python, JavaScript or TypeScript source",
            hint="Check the path.",
        )
    return [file.relative_to(root).as_posix() for file in sources]


def _locate(name: str, root: Path) -> Path:
    paths = [Path(name)]
    if "/" not in name:  # it may be a dotted name
        relative = name.replace(".", "/")
        packages = [root / relative, root / "src" / relative]
        paths += packages
        paths += [Path(f"{package}.py") for package in packages]
    for path in paths:
        if os.path.exists(path):
            return path
    raise input_error(
        "unknown-module",
        f"`{name}` is not a file, folder or module here",
        hint=(
            "Give a source file, a folder or a dotted name, "
            "such as `src/shop/cart.py` or `shop.cart`."
        ),
    )


def _public_files(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(filter(_is_public, subfolders))
        for name in sorted(filter(_is_public, names)):
            yield Path(folder, name)


def _is_public(name: str) -> bool:
    if name == "__init__.py":
        return True
    if name in _IGNORED_NAMES or name.startswith(_IGNORED_PREFIXES):
        return False
    return not any(infix in name for infix in _IGNORED_INFIXES)

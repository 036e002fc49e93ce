"""Lays today's copy of a path, such as an adapter, over a checkout of older code."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from evalharness.findings import input_error
from evalharness.sides.trees import Tree
from evalharness.system.files import real_path


def overlay_paths(given: Sequence[Path], top: Path) -> list[str]:
    """Each path as the repository spells it. Raises InputError."""
    paths = []
    for path in given:
        if not os.path.lexists(path):
            message = f"--with `{path}` does not exist"
            raise input_error("usage", message, hint="Check the path.")
        absolute = Path(os.path.abspath(path))
        full = real_path(absolute.parent) / absolute.name  # a link stays a link
        if top not in full.parents or ".git" in full.relative_to(top).parts:
            message = f"--with `{path}` is not a file or a folder of the repository"
            hint = "Name one below its root. It need not be committed."
            raise input_error("usage", message, hint=hint)
        paths.append(full.relative_to(top).as_posix())
    return sorted(set(paths))


def lay_over(tree: Tree, path: str) -> None:
    """It replaces whatever the commit has there. Raises InputError."""
    source, copy = tree.home / path, tree.top / path
    try:
        _make_room(tree.top, path)
        if source.is_dir() and not source.is_symlink():
            skipped = shutil.ignore_patterns(".git", "__pycache__")
            shutil.copytree(source, copy, symlinks=True, ignore=skipped)
        else:
            shutil.copy2(source, copy, follow_symlinks=False)
    except OSError as error:
        message = f"cannot copy it for --with: {error.strerror or error}"
        hint = "Check its permissions and the free space in TMPDIR."
        raise input_error("unreadable", message, path=path, hint=hint) from error


def _make_room(top: Path, path: str) -> None:
    # The commit may have a file in a folder's place, or a link that leads elsewhere.
    place = top
    for name in PurePosixPath(path).parts:
        place /= name
        if place.is_symlink() or place.is_file():
            place.unlink()
    if place.is_dir():
        shutil.rmtree(place)
    place.parent.mkdir(parents=True, exist_ok=True)

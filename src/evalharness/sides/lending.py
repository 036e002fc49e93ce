"""What a fresh checkout borrows from the user's tree: dependencies, never source."""

import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from evalharness.sides.trees import Tree
from evalharness.system.files import real_path
from evalharness.system.git import Repo

_INSTALLS_NODE_MODULES = re.compile(
    r"\b(npm|pnpm|yarn|bun)\b[^&;|]*\s(ci|i|install)\b"  # npm --prefix web ci
    r"|\byarn\s*($|[&;])"  # `yarn` alone installs too
)
_LINK_MODE = "120000"
_GENERATED_VERSIONS = ("_version.py", "version.py", "__version__.py")
# Tools write to these, and a link would let them write into the user's tree.
NOT_MIRRORED = (".cache", ".tmp", ".vite", ".vite-temp", ".package-lock.json")


def repoint_links(tree: Tree) -> None:
    """A tracked link may leave the repository, or name the user's tree in full."""
    for entry in Repo(tree.top, foreign=True).nul_fields("ls-files", "--stage", "-z"):
        if entry.startswith(_LINK_MODE):
            _, path = entry.split("\t", 1)
            _repoint_link(tree, path)


def _repoint_link(tree: Tree, path: str) -> None:
    link = tree.top / path
    if not link.is_symlink():
        return
    written = link.readlink()
    target_at_home = os.path.normpath((tree.home / path).parent / written)
    stays_inside = Path(target_at_home).is_relative_to(tree.home)
    if stays_inside and not written.is_absolute():
        return
    target = Path(tree.redirector.redirect(target_at_home))
    if target != written:
        link.unlink()
        link.symlink_to(target)


def installs_node_modules(setups: Collection[str]) -> bool:
    return any(_INSTALLS_NODE_MODULES.search(setup) for setup in setups)


def lend_before_setup(tree: Tree, setups: Collection[str]) -> None:
    checkout = Repo(tree.top, foreign=True)
    tracked = checkout.nul_fields(
        "ls-files", "-z", "--", "*package.json", "*__init__.py"
    )
    if not installs_node_modules(setups):
        node_folders = _folders_holding("package.json", tracked)
        for folder in sorted(node_folders | {Path(), Path(tree.prefix)}):
            users = tree.home / folder / "node_modules"
            place = tree.top / folder
            if place in tree.own_node_modules:
                place = tree.top.parent  # Node looks there last, for what is undeclared
            elif users.is_dir():
                tree.lent_node_modules.append(users)
            _mirror(users, place / "node_modules", tree)
    _copy_version_files(tree, _folders_holding("__init__.py", tracked))


def lend_after_setup(tree: Tree) -> None:
    """Link the user's environment, so that a command like `.venv/bin/search` exists.

    If it were lent earlier, `setup` would write into it.
    """
    if not tree.root.is_dir():
        return
    for name in (".venv", "venv"):
        source = tree.home / tree.prefix / name
        link = tree.root / name
        if (source / "pyvenv.cfg").exists() and not os.path.lexists(link):
            link.symlink_to(tree.venv or source)


def _folders_holding(name: str, files: list[str]) -> set[Path]:
    return {file.parent for file in map(Path, files) if file.name == name}


def _mirror(source: Path, mirror: Path, tree: Tree) -> None:
    """Link package by package, so that a workspace's can lead to this tree's source."""
    if not source.is_dir() or os.path.lexists(mirror) or not mirror.parent.is_dir():
        return
    mirror.mkdir()
    for entry in source.iterdir():
        if entry.name.startswith("@") or entry.name == ".bin":
            _mirror(entry, mirror / entry.name, tree)
        elif entry.name not in NOT_MIRRORED:
            (mirror / entry.name).symlink_to(_package_for(tree, entry))


def _package_for(tree: Tree, entry: Path) -> Path:
    """Where an entry of the user's node_modules should lead in this tree."""
    package = real_path(entry)
    if not package.is_relative_to(tree.home):
        return package
    relative = package.relative_to(tree.home)
    if "node_modules" in relative.parts:
        return package
    return tree.top / relative  # it is a workspace's own source


def _copy_version_files(tree: Tree, packages: set[Path]) -> None:
    """setuptools-scm and hatch-vcs write an ignored file that the package imports."""
    absent = []
    for package in packages:
        for name in _GENERATED_VERSIONS:
            file = (package / name).as_posix()
            if (tree.home / file).is_file() and not (tree.top / file).exists():
                absent.append(file)
    if not absent:
        return
    names = os.fsencode("\0".join(absent))
    done = Repo(tree.home).call("check-ignore", "-z", "--stdin", stdin=names)
    ignored = os.fsdecode(done.stdout).split("\0")[:-1]
    for file in ignored:
        shutil.copy(tree.home / file, tree.top / file)

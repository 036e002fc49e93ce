"""What a fresh checkout borrows from the user's tree: installed dependencies, and never source."""

import os
import re
import shutil
from pathlib import Path

from evalharness.git import Repo
from evalharness.sides.trees import Tree

_INSTALLS_NODE_MODULES = re.compile(
    r"\b(npm|pnpm|yarn|bun)\b[^&;|]*\s(ci|i|install)\b|\byarn\s*($|[&;])"
)
_LINK_MODE = "120000"
_GENERATED_VERSIONS = ("_version.py", "version.py", "__version__.py")


def repoint_links(tree: Tree) -> None:
    """A tracked link may leave the repository, or name the user's tree in full."""
    entries = Repo(tree.top, foreign=True).paths("ls-files", "--stage", "-z")
    links = [
        entry.split("\t", 1)[1] for entry in entries if entry.startswith(_LINK_MODE)
    ]
    for path in links:
        link = tree.top / path
        if not link.is_symlink():
            continue
        written = link.readlink()
        at_home = os.path.normpath((tree.home / path).parent / written)
        if written.is_absolute() or not Path(at_home).is_relative_to(tree.home):
            target = Path(tree.redirector.redirect(at_home))
            if target != written:
                link.unlink()
                link.symlink_to(target)


def lend_before_setup(tree: Tree, setups: set[str]) -> None:
    tracked = Repo(tree.top, foreign=True).paths(
        "ls-files", "-z", "--", "*package.json", "*__init__.py"
    )
    folders = {
        name: {Path(p).parent for p in tracked if Path(p).name == name}
        for name in ("package.json", "__init__.py")
    }
    if not any(map(_INSTALLS_NODE_MODULES.search, setups)):
        for folder in folders["package.json"] | {Path(), Path(tree.prefix)}:
            _mirror(
                tree.home / folder / "node_modules",
                tree.top / folder / "node_modules",
                tree,
            )
    _copy_version_files(tree, folders["__init__.py"])


def lend_after_setup(tree: Tree) -> None:
    """So that a command such as `.venv/bin/search` exists. Lent earlier, `setup` would write into it."""
    for name in (".venv", "venv"):
        source, link = tree.home / tree.prefix / name, tree.root / name
        if (
            (source / "pyvenv.cfg").exists()
            and tree.root.is_dir()
            and not os.path.lexists(link)
        ):
            link.symlink_to(source)


def _mirror(source: Path, mirror: Path, tree: Tree) -> None:
    """Link each package, not the whole folder: a workspace's link must lead to this tree's source."""
    if not source.is_dir() or os.path.lexists(mirror) or not mirror.parent.is_dir():
        return
    mirror.mkdir()
    for entry in source.iterdir():
        if entry.name.startswith("@") or entry.name == ".bin":
            _mirror(entry, mirror / entry.name, tree)
        elif entry.name not in (".cache", ".vite", ".package-lock.json"):
            target = Path(os.path.realpath(entry))
            if (
                target.is_relative_to(tree.home)
                and "node_modules" not in target.relative_to(tree.home).parts
            ):
                target = tree.top / target.relative_to(tree.home)
            (mirror / entry.name).symlink_to(target)


def _copy_version_files(tree: Tree, packages: set[Path]) -> None:
    """setuptools-scm and hatch-vcs write a version file, which git ignores and the package imports."""
    files = [
        (package / name).as_posix()
        for package in packages
        for name in _GENERATED_VERSIONS
    ]
    absent = [
        file
        for file in files
        if (tree.home / file).is_file() and not (tree.top / file).exists()
    ]
    if absent:
        ignored = Repo(tree.home).call(
            "check-ignore", "-z", "--stdin", stdin=os.fsencode("\0".join(absent))
        )
        for file in os.fsdecode(ignored.stdout).split("\0")[:-1]:
            shutil.copy(tree.home / file, tree.top / file)

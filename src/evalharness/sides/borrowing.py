"""What a checkout gets from the user's tree: ignored files and dependencies."""

import glob
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from evalharness.findings import InputError, input_error
from evalharness.sides import env_files
from evalharness.sides.ignored import (
    LINK_MODE,
    enclosing,
    is_cache,
    is_installed,
    list_ignored,
    repo_at,
    tracked_as,
)
from evalharness.sides.remedies import build_remedy
from evalharness.sides.trees import Tree
from evalharness.system.files import CONFIG_FILE, real_path

_INSTALLS_NODE_MODULES = re.compile(
    r"\b(npm|pnpm|yarn|bun)\b[^&;|]*\s(ci|i|install)\b"  # npm --prefix web ci
    r"|\byarn\s*($|[&;])"  # `yarn` alone installs too
)
_GENERATED_VERSIONS = ("_version.py", "version.py", "__version__.py")
# Tools write to these, and a link would let them write into the user's tree.
NOT_MIRRORED = (".cache", ".tmp", ".vite", ".vite-temp", ".package-lock.json")


class Borrowing:
    def __init__(
        self, head: Tree, *, by_base: set[str], by_head: set[str], code: list[str]
    ) -> None:
        """Takes each side's patterns, and the paths of targets and searchers.

        Raises InputError where the head's config borrows any of that code.
        """
        self._home = head.home
        self.ignored = list_ignored(head.home)  # in the user's tree, just now
        self._paths: set[str] = set()  # relative to the top of the user's tree
        for pattern in sorted({*env_files.DEFAULT_PATTERNS, *by_base, *by_head}):
            paths = self._matches(pattern, head)
            borrowed_code = [path for path in code if enclosing(path, paths)]
            if not borrowed_code:
                self._paths |= paths
            # Where only the base names it, this change is the repair.
            elif pattern in by_head:
                raise _borrowed_code(pattern, borrowed_code[0], head)

    def copy_into(self, tree: Tree) -> None:
        """Raises InputError where a file cannot be copied."""
        tree.root.mkdir(parents=True, exist_ok=True)
        for path in tracked_as(LINK_MODE, tree.top):
            _repoint_link(tree, path)
        tree.borrowed.update(self._paths)
        versions = {path for path in self.ignored if _is_version_file(tree.top / path)}
        for path in sorted(self._paths | versions):
            try:
                self._copy_path(path, tree)
            except OSError as error:
                raise _not_copied(path, tree, error) from error

    def _matches(self, pattern: str, tree: Tree) -> set[str]:
        """The ignored paths that the pattern names, or that its folders hold."""
        root = self._home / tree.prefix
        found = [pattern]
        if not os.path.lexists(root / pattern):  # a name may hold brackets
            found = glob.glob(
                pattern, root_dir=root, recursive=True, include_hidden=True
            )
        paths = set()
        folders = set()
        for path in filter(None, map(tree.relative, found)):
            if enclosing(path, self.ignored):
                paths.add(path)
            else:
                folders.add(path)
        paths.update(path for path in self.ignored if enclosing(path, folders))
        return set(filter(self._is_worth_copying, paths))

    def _is_worth_copying(self, path: str) -> bool:
        """An environment works only where it was made, and some call theirs `.env`."""
        return not is_cache(path) and not is_installed(self._home, path)

    def _copy_path(self, path: str, tree: Tree, above: tuple[Path, ...] = ()) -> None:
        """`above` has the real folders through which it was reached."""
        source, destination = self._home / path, tree.top / path
        real = real_path(source)
        if source.is_symlink() and (twin := self._twin(real, path, tree)):
            if _make_way(destination, tree.top):
                destination.symlink_to(twin)
        elif real.is_file():
            if _make_way(destination, tree.top):
                _copy_file(source, destination, tree)
        # A link to a folder above would never end.
        elif real.is_dir() and not any(
            each.is_relative_to(real) for each in (*above, self._home, tree.top)
        ):
            if _make_way(destination, tree.top):
                destination.mkdir()
            children = (f"{path}/{name}" for name in os.listdir(source))
            for child in filter(self._is_worth_copying, children):
                self._copy_path(child, tree, (*above, real))

    def _twin(self, target: Path, link: str, tree: Tree) -> Path | None:
        """The checkout's own copy of what a link leads to, if it has one."""
        if not target.is_relative_to(self._home):
            return None
        path = target.relative_to(self._home).as_posix()
        is_source = not enclosing(path, self.ignored)
        if path != link and (is_source or enclosing(path, self._paths)):
            return tree.top / path
        return None


def _is_version_file(file: Path) -> bool:
    """setuptools-scm and hatch-vcs write an ignored file that the package imports."""
    return file.name in _GENERATED_VERSIONS and file.with_name("__init__.py").is_file()


def _borrowed_code(pattern: str, path: str, head: Tree) -> InputError:
    shown = head.shown(path)
    message = f"`borrow` names `{pattern}`, so the base would run the head's `{shown}`"
    hint = f"Take it out of `borrow`. {build_remedy(shown, head.root, None)}"
    config_file = head.prefix + CONFIG_FILE
    return input_error("borrowed-code", message, path=config_file, hint=hint)


def _not_copied(path: str, tree: Tree, error: OSError) -> InputError:
    message = f"cannot copy it for the {tree.label}: {error.strerror or error}"
    hint = "Check its permissions and the free space in TMPDIR, or `borrow` less."
    return input_error("unreadable", message, path=path, hint=hint)


def _make_way(destination: Path, top: Path) -> bool:
    """Makes its folder, unless it would replace something or leave the checkout."""
    if os.path.lexists(destination):
        return False
    nearest = next(filter(os.path.lexists, destination.parents))
    if not nearest.is_dir() or not real_path(nearest).is_relative_to(top):
        return False
    destination.parent.mkdir(parents=True, exist_ok=True)
    return True


def _copy_file(source: Path, destination: Path, tree: Tree) -> None:
    if env_files.is_env_file(source.name):
        content = env_files.with_values_changed(source.read_bytes(), tree.redirect)
        destination.write_bytes(content)
        shutil.copymode(source, destination)
    else:
        shutil.copy2(source, destination)


def _repoint_link(tree: Tree, path: str) -> None:
    """A tracked link may leave the repository, or name the user's tree in full."""
    link = tree.top / path
    if not link.is_symlink():
        return
    written = link.readlink()
    target_at_home = os.path.normpath((tree.home / path).parent / written)
    stays_inside = Path(target_at_home).is_relative_to(tree.home)
    if stays_inside and not written.is_absolute():
        return
    target = Path(tree.redirect(target_at_home))
    if target != written:
        link.unlink()
        link.symlink_to(target)


def installs_node_modules(setups: Collection[str]) -> bool:
    return any(_INSTALLS_NODE_MODULES.search(setup) for setup in setups)


def lend_node_modules(tree: Tree) -> None:
    tracked = repo_at(tree.top).nul_fields("ls-files", "-z", "--", "*package.json")
    folders = {
        file.parent for file in map(Path, tracked) if file.name == "package.json"
    }
    for folder in sorted(folders | {Path(), Path(tree.prefix)}):
        users = tree.home / folder / "node_modules"
        place = tree.top / folder
        if place in tree.own_node_modules:
            place = tree.top.parent  # Node looks there last, for what is undeclared
        elif users.is_dir():
            tree.lent_node_modules.append(users)
        _mirror(users, place / "node_modules", tree)


def lend_venv(tree: Tree) -> None:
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

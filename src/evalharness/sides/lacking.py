"""The git-ignored paths that the user's tree has, and a checkout lacks."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator

from evalharness.sides.ignored import enclosing, is_cache, is_installed, repo_at
from evalharness.sides.remedies import borrow_remedy, code_remedy, is_built_code
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig

_MOST_IN_A_FOLDER = 3  # with more, the folder is named
_MOST_SEARCHED = 30
_MOST_IN_A_REMEDY = 5


def absent_from(tree: Tree, paths: Iterable[str]) -> Iterator[str]:
    """Those of the user's paths, or of their contents, that the checkout lacks."""
    for path in paths:
        source = tree.home / path
        if (
            is_cache(path)
            or is_installed(tree.home, path)
            or not os.path.exists(source)
        ):
            continue
        if not os.path.lexists(tree.top / path):
            yield path
        elif source.is_dir() and not source.is_symlink() and os.access(source, os.R_OK):
            yield from absent_from(
                tree, (f"{path}/{name}" for name in os.listdir(source))
            )


def likeliest_first(paths: list[str], tree: Tree) -> list[str]:
    """Collapsed to folders, and relative to the project's root."""
    crowding = Counter(map(posixpath.dirname, paths))
    crowded = {folder for folder, size in crowding.items() if size > _MOST_IN_A_FOLDER}
    crowded -= {"", tree.prefix.rstrip("/")}
    collapsed = {enclosing(path, crowded) or path for path in paths}
    ranked = sorted(
        collapsed, key=lambda path: (not path.startswith(tree.prefix), path)
    )
    mentioned = {path for path in ranked[:_MOST_SEARCHED] if _is_mentioned(path, tree)}
    ranked.sort(key=lambda path: path not in mentioned)
    return [tree.shown(path) for path in ranked]


def remedy_for(paths: list[str], tree: Tree, settings: SuiteConfig) -> str:
    """`paths` are relative to the project's root."""
    code = [path for path in paths if is_built_code(path)]
    data = [path for path in paths if path not in code]
    sentences = []
    if data:
        sentences.append(borrow_remedy(data[:_MOST_IN_A_REMEDY], settings))
    if code:
        sentences.append(code_remedy(code[0], tree.root, settings))
    return " ".join(sentences)


def _is_mentioned(path: str, tree: Tree) -> bool:
    """Whether a tracked file holds its name, other than to ignore it."""
    search = (
        "grep",
        "--quiet",
        "-I",
        "--fixed-strings",
        "-e",
        posixpath.basename(path),
    )
    return repo_at(tree.home).call(*search, "--", ":(exclude)*ignore").returncode == 0

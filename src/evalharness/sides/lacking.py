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
        if is_cache(path) or is_installed(tree.home, path):
            continue
        if not os.path.exists(source):
            continue
        if not os.path.lexists(tree.top / path):
            yield path
        elif source.is_dir() and not source.is_symlink() and os.access(source, os.R_OK):
            contents = [f"{path}/{name}" for name in os.listdir(source)]
            yield from absent_from(tree, contents)


def likeliest_first(paths: list[str], tree: Tree) -> list[str]:
    """Collapsed to folders, and relative to the project's root.

    Those that the source mentions come first, and then those in the project's folder.
    """
    ranked = sorted(_collapsed(paths, tree))
    ranked.sort(key=lambda path: not path.startswith(tree.prefix))
    mentioned = {path for path in ranked[:_MOST_SEARCHED] if _is_mentioned(path, tree)}
    ranked.sort(key=lambda path: path not in mentioned)
    return [tree.shown(path) for path in ranked]


def _collapsed(paths: list[str], tree: Tree) -> set[str]:
    """With a folder in the place of its paths, where it has many."""
    counts = Counter(map(posixpath.dirname, paths))
    folders = {folder for folder, count in counts.items() if count > _MOST_IN_A_FOLDER}
    folders -= {"", tree.prefix.rstrip("/")}  # to name a root would say nothing
    return {enclosing(path, folders) or path for path in paths}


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
    name = posixpath.basename(path)
    options = ("--quiet", "-I", "--fixed-strings")
    done = repo_at(tree.home).call(
        "grep", *options, "-e", name, "--", ":(exclude)*ignore"
    )
    return done.returncode == 0

"""The git-ignored paths that one side lacks, and what to tell the user about each."""

import json
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evalharness.findings import distinct, listed
from evalharness.results import IGNORED_FILE, Outcome
from evalharness.sides.ignored import (
    enclosing,
    is_built_code,
    is_cache,
    is_ignored,
    is_in_build_folder,
    is_installed,
    repo_at,
)
from evalharness.sides.tree_paths import TreePaths
from evalharness.suites.config import SuiteConfig

_MOST_IN_A_FOLDER = 3  # with more, the folder is named
_MOST_SEARCHED = 30
_MOST_IN_A_REMEDY = 5


def unbuilt_outcome(
    tree: TreePaths, code: str, settings: SuiteConfig
) -> Outcome | None:
    """What cases come to whose target or searcher is git-ignored, and is not here."""
    path = _absent_and_ignored(tree, code)
    if path is None:
        return None
    # A build that leaves the file out has no source for it: it is not written yet.
    may_be_built = settings.setup or not tree.is_checkout
    if may_be_built and _has_build_near(tree, path):
        return None
    shown = tree.shown(path)
    reason = f"{shown} is git-ignored, and the {tree.label} lacks it"
    hint = build_remedy(shown, tree.root, settings.setup)
    if is_installed(tree.home, path):
        hint = _install_remedy(shown)
    return Outcome("error", reason, cause="unavailable", error=IGNORED_FILE, hint=hint)


def remedy_for_absent(
    tree: TreePaths, settings: SuiteConfig, wanted: str
) -> str | None:
    """None unless git ignores the path, and this side lacks it."""
    path = _absent_and_ignored(tree, wanted)
    if path is None:
        return None
    shown = tree.shown(path)
    if is_installed(tree.home, path):
        return _install_remedy(shown)
    if os.path.exists(tree.home / path):
        return remedy_for([shown], tree, settings)
    if is_built_code(shown):
        return build_remedy(shown, tree.root, settings.setup)
    return (
        f"Git ignores `{shown}`, and the working tree does not have it. "
        "Create it before the run, or build it with a `setup` in evalharness.toml."
    )


def _absent_and_ignored(tree: TreePaths, wanted: str) -> str | None:
    """The path from the top, if it is both. `wanted` is as the code spells it."""
    path = tree.relative(wanted)
    if path is None or os.path.exists(tree.top / path):
        return None
    # A tracked link may lead to an ignored file.
    path = tree.relative(os.path.realpath(tree.top / path)) or path
    return path if _is_ignored(tree, path) else None


def _is_ignored(tree: TreePaths, path: str) -> bool:
    if is_ignored(tree.home, path):
        return True
    # What the user has and does not ignore is a file that the change adds.
    if not tree.is_checkout or os.path.exists(tree.home / path):
        return False
    return is_ignored(tree.top, path)


def _has_build_near(tree: TreePaths, path: str) -> bool:
    """Whether the nearest folder is ignored, or holds such an ignored file."""
    top = tree.top
    file = top / path
    folder = next(parent for parent in file.parents if os.path.isdir(parent))
    nearby = [] if folder == top else [folder]
    if file.suffix:
        nearby += folder.glob(f"*{file.suffix}")
    return any(_is_ignored(tree, each.relative_to(top).as_posix()) for each in nearby)


def absent_from(tree: TreePaths, paths: Iterable[str]) -> Iterator[str]:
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


def likeliest_first(paths: list[str], tree: TreePaths) -> list[str]:
    """Collapsed to folders, and relative to the project's root.

    Those that the source mentions come first, and then those in the project's folder.
    """
    ranked = sorted(_collapsed(paths, tree))
    ranked.sort(key=lambda path: not path.startswith(tree.prefix))
    mentioned = {path for path in ranked[:_MOST_SEARCHED] if _is_mentioned(path, tree)}
    ranked.sort(key=lambda path: path not in mentioned)
    return [tree.shown(path) for path in ranked]


def _collapsed(paths: list[str], tree: TreePaths) -> set[str]:
    """With a folder in the place of its paths, where it has many."""
    counts = Counter(map(posixpath.dirname, paths))
    folders = {folder for folder, count in counts.items() if count > _MOST_IN_A_FOLDER}
    folders -= {"", tree.prefix.rstrip("/")}  # to name a root would say nothing
    return {enclosing(path, folders) or path for path in paths}


def remedy_for(paths: list[str], tree: TreePaths, settings: SuiteConfig) -> str:
    """`paths` are relative to the project's root."""
    code = [path for path in paths if is_built_code(path)]
    data = [path for path in paths if path not in code][:_MOST_IN_A_REMEDY]
    sentences = []
    if data:
        sentences.append(f"A checkout lacks the git-ignored {listed(data)}.")
        sentences.append(f"Put {_borrow_line(data, settings)} in evalharness.toml.")
    if code:
        sentences.append(build_remedy(code[0], tree.root, settings.setup))
        if not is_in_build_folder(code[0]):
            line = _borrow_line(code[:1], settings)
            sentences.append(f"If it holds only local settings, use {line}.")
    return " ".join(sentences)


def _is_mentioned(path: str, tree: TreePaths) -> bool:
    """Whether a tracked file holds its name, other than to ignore it."""
    name = posixpath.basename(path)
    options = ("--quiet", "-I", "--fixed-strings")
    done = repo_at(tree.home).call(
        "grep", *options, "-e", name, "--", ":(exclude)*ignore"
    )
    return done.returncode == 0


def build_remedy(path: str, root: Path, setup: str | None) -> str:
    """`root` is the project's, and `setup` is the command that the side already has."""
    steps = [setup] if setup else []
    if (root / "package.json").exists():
        steps.append("npm run build" if setup else "npm ci && npm run build")
    else:
        steps.append("make")
    example = json.dumps(" && ".join(steps), ensure_ascii=False)
    return (
        f"Git ignores `{path}`, and each side must build its own. "
        f"Put your build command in evalharness.toml, such as `setup = {example}`."
    )


def _install_remedy(path: str) -> str:
    return (
        f"`{path}` is not installed for this side. Put your install command in "
        'evalharness.toml, such as `setup = "npm ci"` or `setup = "uv sync"`.'
    )


def _borrow_line(paths: Sequence[str], settings: SuiteConfig) -> str:
    """It keeps what the config names already."""
    patterns = distinct([*settings.borrow, *paths])
    return f"`borrow = {json.dumps(patterns, ensure_ascii=False)}`"

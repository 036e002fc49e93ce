"""Tells whether a path that one side lacks is one that git ignores, and the remedy."""

import os

from evalharness.sides import remedies
from evalharness.sides.ignored import is_ignored, is_installed
from evalharness.sides.tree_paths import TreePaths
from evalharness.suites.config import SuiteConfig


class Absences:
    """Paths are given as the code would: absolute, or from the project's root."""

    def __init__(self, tree: TreePaths) -> None:
        self._tree = tree
        self._ignored: dict[str, bool] = {}  # thousands of cases may miss one file

    def unbuilt(self, code: str, settings: SuiteConfig) -> tuple[str, str] | None:
        """The reason and the remedy, for an ignored target or searcher."""
        tree = self._tree
        path = self._absent_and_ignored(code)
        if path is None:
            return None
        # A build that leaves the file out has no source for it: it is not written yet.
        may_be_built = settings.setup or not tree.is_checkout
        if may_be_built and self._has_build_near(path):
            return None
        shown = tree.shown(path)
        reason = f"{shown} is git-ignored, and the {tree.label} lacks it"
        if is_installed(tree.home, path):
            return reason, remedies.install_remedy(shown)
        return reason, remedies.build_remedy(shown, tree.root, settings.setup)

    def remedy(self, settings: SuiteConfig, wanted: str) -> str | None:
        """None unless git ignores the path, and this side lacks it."""
        tree = self._tree
        path = self._absent_and_ignored(wanted)
        if path is None:
            return None
        shown = tree.shown(path)
        if is_installed(tree.home, path):
            return remedies.install_remedy(shown)
        user_has_it = os.path.exists(tree.home / path)
        if remedies.is_built_code(shown) and user_has_it:
            return remedies.code_remedy(shown, tree.root, settings)
        if remedies.is_built_code(shown):
            return remedies.build_remedy(shown, tree.root, settings.setup)
        if user_has_it:
            return remedies.borrow_remedy([shown], settings)
        return remedies.create_remedy(shown)

    def _absent_and_ignored(self, wanted: str) -> str | None:
        """The path from the top, if it is both."""
        tree = self._tree
        path = tree.relative(wanted)
        if path is None or os.path.exists(tree.top / path):
            return None
        # A tracked link may lead to an ignored file.
        path = tree.relative(os.path.realpath(tree.top / path)) or path
        if path not in self._ignored:  # threads that race here store the same answer
            self._ignored[path] = self._is_ignored(path)
        return path if self._ignored[path] else None

    def _is_ignored(self, path: str) -> bool:
        tree = self._tree
        if is_ignored(tree.home, path):
            return True
        # What the user has and does not ignore is a file that the change adds.
        if not tree.is_checkout or os.path.exists(tree.home / path):
            return False
        return is_ignored(tree.top, path)

    def _has_build_near(self, path: str) -> bool:
        """Whether the nearest folder is ignored, or holds such an ignored file."""
        top = self._tree.top
        file = top / path
        folder = next(parent for parent in file.parents if os.path.isdir(parent))
        nearby = [] if folder == top else [folder]
        if file.suffix:
            nearby += folder.glob(f"*{file.suffix}")
        return any(
            self._is_ignored(each.relative_to(top).as_posix()) for each in nearby
        )

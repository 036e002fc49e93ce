"""Skips the suites whose `paths` a change does not touch. The base's `paths` decide."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from evalharness.compare.checkouts import Checkouts
from evalharness.findings import Finding
from evalharness.formats.paths import glob_covers
from evalharness.integrity.imports import follow_imports, named_paths
from evalharness.integrity.records import FOLDER
from evalharness.plan.pairing import PairedSuite
from evalharness.results import GroupResult
from evalharness.sides.dependencies import folder_served_by, is_dependency_file
from evalharness.sides.ignored import LINK_MODE, repo_at, submodules_in, tracked_as
from evalharness.sides.trees import Tree
from evalharness.suites.config import SuiteConfig
from evalharness.system.files import CONFIG_FILE
from evalharness.targets.workers.protocol import is_python


class _Skipper:
    """All paths and globs here start at the repository's root."""

    def __init__(self, base: Tree, head: Tree, changed: set[str]) -> None:
        """`changed` has both names of a renamed file, and the untracked files."""
        self._base = base
        self._head = head
        # Git lists an untracked repository as a folder.
        self._changed = {path.rstrip("/") for path in changed}

    def is_touched(self, pair: PairedSuite) -> bool:
        """For a suite whose globs all match a file."""
        own = set(self._own_files(pair))
        watched = {*map(self._from_top, pair.plan.settings.paths), *own}
        watched |= _imported_by(own, pair.base, self._base)
        watched |= _imported_by(own, pair.head, self._head)
        watched |= self._link_targets(watched)
        return self._covers(watched, self._affected)

    def unmatched_globs(self, pair: PairedSuite) -> list[Finding]:
        """A misspelt glob would skip the suite for ever."""
        findings = []
        for written in pair.plan.settings.paths:
            if self._covers([self._from_top(written)], self._tracked):
                continue
            message = (
                f"`paths` of `{pair.name}` has `{written}`, which matches no "
                "tracked file, so the suite is never skipped"
            )
            hint = "Correct it or take it out. It is relative to the project's root."
            file = self._base.prefix + CONFIG_FILE
            finding = Finding("paths-unmatched", "warning", message, file, hint=hint)
            findings.append(finding)
        return findings

    def _own_files(self, pair: PairedSuite) -> Iterator[str]:
        """What decides a suite's outcomes, whatever its `paths` say."""
        plan = pair.plan
        settings = plan.settings
        paths = [CONFIG_FILE, FOLDER, settings.file]
        used, would_replace = named_paths(plan.suite, settings.file, self._base.root)
        paths += used
        paths += would_replace
        if plan.record:
            paths += plan.record.files
        if settings.corpus_from == "each" and isinstance(settings.corpus, str):
            paths.append(settings.corpus)
        for of_side, tree in ((pair.base, self._base), (pair.head, self._head)):
            if fixtures := plan.kind.fixtures_module(of_side):
                paths.append(fixtures)
            yield from plan.code_in(tree, of_side)
        yield from map(self._from_top, paths)

    def _link_targets(self, watched: set[str]) -> set[str]:
        """A link stays as it is while the file that it leads to changes."""
        targets: set[str] = set()
        while watched:
            links = [link for link in self._links if self._covers(watched, [link])]
            watched = set(filter(None, map(self._target_of, links))) - targets
            targets |= watched
        return targets

    def _target_of(self, link: str) -> str | None:
        file = self._base.top / link
        if not file.is_symlink():
            return None
        return self._base.relative(os.path.join(file.parent, file.readlink()))

    def _covers(self, globs: Collection[str], paths: Iterable[str]) -> bool:
        return any(
            glob_covers(glob, path, is_opaque=path in self._opaque)
            for path in paths
            for glob in globs
        )

    def _from_top(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._base.prefix, path))

    @cached_property
    def _affected(self) -> set[str]:
        """The changed files, and those that a changed dependency serves."""
        affected = set(self._changed)
        for file in filter(is_dependency_file, self._changed):
            folder = folder_served_by(file)
            affected.update(path for path in self._tracked if glob_covers(folder, path))
        return affected

    @cached_property
    def _tracked(self) -> list[str]:
        return repo_at(self._base.top).nul_fields("ls-files", "-z")

    @cached_property
    def _links(self) -> list[str]:
        return list(tracked_as(LINK_MODE, self._base.top))

    @cached_property
    def _opaque(self) -> set[str]:
        """The paths that git takes for one entry, and the code for a folder."""
        links = [link for link in self._links if (self._base.top / link).is_dir()]
        folders = [path for path in self._changed if (self._head.top / path).is_dir()]
        return {*submodules_in(self._base.top), *links, *folders}


def untouched_suites(
    pairs: list[PairedSuite], groups: list[GroupResult], checkouts: Checkouts
) -> tuple[list[str], list[Finding]]:
    """The names of those that need not run."""
    diff = checkouts.diff
    if diff.base == diff.head_commit and not diff.changed:
        return [], []  # there is no change, so the run itself is what is wanted
    skipper = _Skipper(checkouts.base, checkouts.head, diff.changed)
    to_run = set()
    findings = []
    for pair in pairs:
        unmatched = skipper.unmatched_globs(pair)
        findings += unmatched
        if not pair.plan.settings.paths or unmatched or skipper.is_touched(pair):
            to_run.add(pair.name)
    # A group gates only if all its members run, and they may be in other groups too.
    for _ in groups:
        for group in groups:
            if to_run.intersection(group.suites):
                to_run.update(group.suites)
    names = [pair.name for pair in pairs]
    return [name for name in names if name not in to_run], findings


def _imported_by(files: set[str], settings: SuiteConfig, tree: Tree) -> set[str]:
    """Or code that moved out of `paths`, into a new module, would never gate again."""
    python_path = settings.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    folders = ["", "src", *python_path.split(os.pathsep)]
    import_roots = set(filter(None, map(tree.relative, folders)))
    packages = set()
    for file in filter(is_python, files):
        # Any folder above it may be where its imports start, or one of its packages.
        for parent in PurePosixPath(file).parents:
            import_roots.add(str(parent))
            packages.add(str(parent / "__init__.py"))
    imported = follow_imports(files | packages, tree.top, sorted(import_roots))
    return {*packages, *imported}

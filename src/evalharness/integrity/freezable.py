"""Which files are frozen with a suite, and whether they can be."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalharness.files import real_path
from evalharness.findings import InputError, input_error
from evalharness.integrity.records import FOLDER
from evalharness.integrity.remedies import pathspec
from evalharness.integrity.snapshots import (
    REGULAR_MODES,
    Blob,
    BlobReader,
    Commit,
    Index,
)
from evalharness.integrity.working_tree import WorkingTree
from evalharness.suites.datasets import beside
from evalharness.suites.loading import (
    DatasetSuite,
    ScenarioSuite,
    Suite,
    rubric_candidates,
)
from evalharness.suites.project import Project


class FilesToFreeze(NamedTuple):
    blobs: dict[str, Blob]  # by their path in the project
    uncommitted: set[str]  # the repository's paths of those that are only staged


def path_in_project(project: Project, path: Path) -> str:
    """The path relative to the project's root. A link at its end stays a link."""
    absolute = Path(os.path.abspath(path))
    if not absolute.is_relative_to(project.root):
        # The project itself may have been reached through a link.
        absolute = real_path(absolute.parent) / absolute.name
    is_inside = project.root in absolute.parents
    if not is_inside or absolute.is_relative_to(project.root / FOLDER):
        message = "this cannot be frozen with the project"
        hint = f"Name a file or folder inside {project.root}, apart from {FOLDER}."
        raise input_error("not-freezable", message, path=str(path), hint=hint)
    return absolute.relative_to(project.root).as_posix()


def named_paths(suite: Suite, file: str, root: Path) -> tuple[list[str], list[str]]:
    """The files that the suite names: its rows, scorers and rubrics.

    Also the paths at which a new file would replace a rubric.
    """
    if not isinstance(suite, ScenarioSuite):
        return [], []
    used = [*_rows_files(suite, file), *suite.scorer_files()]
    absent = []
    for name in suite.rubric_names():
        for candidate in rubric_candidates(name, root / file, root):
            path = candidate.relative_to(root).as_posix()
            if os.path.lexists(candidate):
                used.append(path)
                break
            absent.append(path)
    return used, absent


def _rows_files(suite: ScenarioSuite, file: str) -> list[str]:
    if not isinstance(suite, DatasetSuite) or suite.rows_file is None:
        return []
    path = beside(file, suite.rows_file)
    if path.startswith(("../", f"{FOLDER}/")):
        message = f"its rows, {suite.rows_file}, cannot be frozen with the project"
        hint = f"Move them into the project, outside {FOLDER}."
        raise input_error("not-freezable", message, path=file, hint=hint)
    return [path]


def files_to_freeze(
    reader: BlobReader, prefix: str, paths: Sequence[str], absent: Sequence[str]
) -> FilesToFreeze:
    """The files at `paths` in the project. Refuses any that git lacks as it stands."""
    wanted = [prefix + path for path in (*paths, *absent)]
    committed = Commit(reader, reader.repo.commit("HEAD")).blobs(wanted)
    staged = Index(reader).blobs(wanted)
    on_disk = WorkingTree(reader).blobs(wanted)
    for path, blob in on_disk.items():
        _check_freezable(path, blob)

    if unstaged := _differing_paths(staged, on_disk):
        raise _not_staged(min(unstaged))
    for path in paths:
        _check_holds_a_file(staged, prefix + path)

    blobs = {path.removeprefix(prefix): blob for path, blob in staged.items()}
    return FilesToFreeze(blobs, uncommitted=_differing_paths(staged, committed))


def _differing_paths(one: dict[str, Blob], other: dict[str, Blob]) -> set[str]:
    return {path for path in {*one, *other} if one.get(path) != other.get(path)}


def _check_freezable(path: str, blob: Blob) -> None:
    if blob.mode not in REGULAR_MODES:
        message = (
            "a symbolic link or a submodule cannot be frozen, "
            "since what it points to could change"
        )
        hint = "Commit a copy of the content instead."
        raise input_error("not-freezable", message, path=path, hint=hint)
    if not path.isprintable():
        message = "its name has a control character, or is not UTF-8"
        raise input_error("not-freezable", message, path=path, hint="Rename it.")


def _check_holds_a_file(blobs: dict[str, Blob], path: str) -> None:
    if path in blobs or any(file.startswith(f"{path}/") for file in blobs):
        return
    hint = "Check the path. It must be staged, and not reached through a symbolic link."
    raise input_error("not-committed", "git holds no file here", path=path, hint=hint)


def _not_staged(path: str) -> InputError:
    message = "it is not staged as it stands, and a freeze records what git holds"
    hint = f"Stage it first: git add -- {pathspec(path)}"
    return input_error("not-committed", message, path=path, hint=hint)

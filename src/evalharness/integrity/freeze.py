"""Turning a staged suite, and the files that go with it, into a record and a tag."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import Finding, InputError, input_error
from evalharness.integrity.base import default_base, short_name
from evalharness.integrity.imports import named_paths
from evalharness.integrity.records import (
    FOLDER,
    Record,
    read_records,
    records_at,
    tag_name,
)
from evalharness.integrity.remedies import pathspec, ways_to_change
from evalharness.integrity.repo_records import LocatedRecord, RepoRecords
from evalharness.integrity.sealed_files import SEALED_FOLDER
from evalharness.integrity.snapshots import (
    REGULAR_MODES,
    Blob,
    BlobReader,
    Commit,
    Index,
    WorkingTree,
    differing_paths,
)
from evalharness.integrity.tags import check_tags, list_tags
from evalharness.integrity.waivers import find_frozen_record, superseding_files
from evalharness.integrity.writing import (
    create_tag_object,
    existing_text,
    record_text,
    today,
    write_all_or_nothing,
)
from evalharness.suites.project import Entry, Project
from evalharness.suites.suite import Suite
from evalharness.system.files import real_path
from evalharness.system.git import Repo


class FrozenSuite(NamedTuple):
    record: Record
    case_count: int
    is_new: bool
    warnings: list[Finding]


class Freezing(NamedTuple):
    suites: list[FrozenSuite]
    paths: list[str]  # what the user is to commit
    superseded: str | None


class StagedSuite(NamedTuple):
    """A suite as the index holds it, and the record that would freeze it."""

    record: Record
    blobs: dict[str, Blob]  # by their path in the repository
    suite: Suite


def freeze(
    repo: Repo,
    project: Project,
    wanted: Sequence[str],
    *,
    extras: Sequence[Path] = (),
    amend: bool = False,
    supersedes: str | None = None,
    reason: str = "",
) -> Freezing:
    """Freeze all suites that `wanted` names, or none."""
    plan = _FreezePlan(repo, project, amend)
    entries = project.select(wanted, plan.records.files())
    extra_paths = sorted({_path_in_project(project, path) for path in extras})
    frozen = [plan.add_suite(entry, extra_paths, supersedes) for entry in entries]
    if supersedes:
        old = find_frozen_record(project, plan.records, supersedes)
        new = frozen[0].record
        plan.files |= superseding_files(project, plan.records, old, new, reason)
        supersedes = old.name
    return Freezing(frozen, plan.write(), supersedes)


class RecordPlan:
    """Gathers records and tags. It changes no ref or file until it writes them all."""

    def __init__(self, repo: Repo, project: Project, base: str) -> None:
        self.project = project
        self.reader = BlobReader(repo)
        self.base_name = short_name(base)
        self.base = Commit(self.reader, repo.commit(base))
        self.base_records = records_at(repo, self.base.commit, project.prefix)
        self.theirs = RepoRecords(self.base)
        self.ours = RepoRecords(WorkingTree(self.reader))

        self.files: dict[str, str | None] = {}  # path -> text, or None to remove it
        self._tags: dict[str, str] = {}  # name -> object
        self._frozen_paths: list[str] = []

    def locate(self, record: Record) -> LocatedRecord:
        return LocatedRecord(self.project.prefix, record)

    def kept_extras(self, earlier: Record) -> list[str]:
        return [path for path in earlier.extras if (self.project.root / path).exists()]

    def read_staged(self, entry: Entry, extras: Sequence[str]) -> StagedSuite:
        """Raises InputError where it is invalid, retired or not staged as it stands."""
        project = self.project
        file = _path_in_project(project, project.root / entry.settings.file)
        suite = project.load(entry)
        named, absent = named_paths(suite, file, project.root)
        blobs = self._staged_blobs([file, *named, *extras], absent)
        fingerprints = {
            path.removeprefix(project.prefix): fingerprint
            for path, fingerprint in self.reader.fingerprints(blobs).items()
        }
        record = Record(
            name=entry.name,
            tag=tag_name(entry.name, fingerprints),
            date=today(),
            suite=file,
            files=fingerprints,
            extras=tuple(extras),
            absent=tuple(absent),
        )
        self.refuse_if_retired(record)
        return StagedSuite(record, blobs, suite)

    def _staged_blobs(self, paths: list[str], absent: list[str]) -> dict[str, Blob]:
        """Of these paths in the project. Refuses any that git lacks as it stands."""
        prefix = self.project.prefix
        wanted = [prefix + path for path in paths + absent]
        staged = Index(self.reader).blobs(wanted)
        on_disk = WorkingTree(self.reader).blobs(wanted)
        for path, blob in on_disk.items():
            _check_freezable(path, blob)
        if unstaged := differing_paths(staged, on_disk):
            path = min(unstaged)
            message = (
                "it is not staged as it stands, and a freeze records what git holds"
            )
            hint = f"Stage it first: git add -- {pathspec(path)}"
            raise input_error("not-committed", message, path=path, hint=hint)
        for path in paths:
            _check_holds_a_file(staged, prefix + path)
        self._frozen_paths += wanted
        return staged

    def refuse_if_retired(self, record: Record) -> None:
        located = self.locate(record)
        if path := self.ours.retired.get(located.freeze_id):
            message = f"`{record.name}` is retired"
            hint = f"To bring it back: git rm -f -- {pathspec(path)}"
            raise input_error("already-retired", message, hint=hint)

    def add_record(self, record: Record, text: str, blobs: dict[str, Blob]) -> None:
        """With its tag, unless the clone has that."""
        located = self.locate(record)
        repo, tag = self.reader.repo, record.tag
        self.files[located.path] = text
        if tag not in list_tags(repo):
            self._tags[tag] = create_tag_object(repo, located, blobs)
        elif check_tags(self.reader, [located]):
            message = f"the tag {tag} exists, with other content"
            hint = f"Delete it, and try again: git tag -d {tag}"
            raise input_error("tag-mismatch", message, hint=hint)

    def write(self) -> list[str]:
        """Returns the paths that the user is to commit."""
        write_all_or_nothing(self.reader.repo, files=self.files, tags=self._tags)
        # `seal` took its cases out of the suite's file, so they must go with it.
        paths = [*self._frozen_paths, self.project.prefix + SEALED_FOLDER]
        head = Commit(self.reader, self.reader.repo.commit("HEAD"))
        staged = Index(self.reader).blobs(paths)
        return [*self.files, *differing_paths(staged, head.blobs(paths))]


class _FreezePlan(RecordPlan):
    def __init__(self, repo: Repo, project: Project, amend: bool) -> None:
        self._base_ref = default_base(repo)
        super().__init__(repo, project, self._base_ref)
        self._amend = amend
        self.records = read_records(project.root, project.prefix)

    def add_suite(
        self, entry: Entry, extras: list[str], supersedes: str | None
    ) -> FrozenSuite:
        root = self.project.root
        file = _path_in_project(self.project, root / entry.settings.file)
        earlier = self.records.active().get(entry.name)
        if entry.name == supersedes:
            raise _name_taken(entry.name, self.project.prefix + file)
        if self._amend:
            self._check_amendable(entry.name, earlier)

        # A second freeze of a suite need not repeat `--with`.
        if earlier and earlier.suite == file and not extras:
            extras = self.kept_extras(earlier)
        record, blobs, suite = self.read_staged(entry, extras)
        record = self._reconcile_with_existing(record)
        is_new = record != self.records.frozen.get(entry.name)
        if is_new:
            suite.refuse_misreadings()
        text = record_text(record) if is_new else existing_text(root / record.path)
        self.add_record(record, text, blobs)
        warnings = suite.doubts(is_frozen=True)
        return FrozenSuite(record, len(suite.cases), is_new, warnings)

    def _check_amendable(self, name: str, earlier: Record | None) -> None:
        repo = self.reader.repo
        branch = repo.text_or_none("symbolic-ref", "--quiet", "--short", "HEAD")
        if merged := self.base_records.active().get(name):
            message = f"`{name}` is frozen on {self.base_name}, so it cannot be amended"
            hint = ways_to_change(self.locate(merged), self.base, may_add=True)
        elif branch == _branch_name(self._base_ref):
            message = f"a freeze cannot be amended on the default branch, {branch}"
            hint = (
                "If its record has not left this clone, go on in a branch: "
                "git switch -c amend-suite"
            )
        elif not earlier:
            message = f"`{name}` is not frozen"
            hint = "Leave out `--amend`."
        else:
            return
        raise input_error("amend-refused", message, hint=hint)

    def _reconcile_with_existing(self, record: Record) -> Record:
        """The record to write: this one, or an earlier one that differs only in date.

        Refuses to replace one that must stay.
        """
        located = self.locate(record)
        if located.path in self.files:
            raise _name_taken(record.name, located.suite_path)
        existing = [*self.base_records.frozen.values(), *self.records.frozen.values()]
        for other in existing:
            # Names that differ only in case are one file on Windows and macOS.
            is_same_file = other.path.casefold() == record.path.casefold()
            if other.freezes_the_same_as(record):
                record = other
            elif is_same_file:
                self._check_replaceable(other, record, located.suite_path)
        return record

    def _check_replaceable(self, old: Record, new: Record, shown: str) -> None:
        located = self.locate(old)
        if old.name == new.name and (self._amend or self.theirs.retires(located)):
            return
        if old.name != new.name or old.suite != new.suite:
            raise _name_taken(old.name, shown)
        message = f"`{old.name}` is already frozen, with other content"
        hint = ways_to_change(located, self.base, may_add=True)
        raise input_error("already-frozen", message, path=shown, hint=hint)


def _branch_name(ref: str) -> str:
    """`main`, for both `refs/remotes/origin/main` and `refs/heads/main`."""
    if ref.startswith("refs/remotes/"):
        return ref.split("/", 3)[-1]
    return short_name(ref)


def _name_taken(name: str, shown: str) -> InputError:
    message = f"another frozen suite has the name `{name}`"
    hint = (
        "Give this one a name of its own: "
        "rename its file, or its [suites.NAME] entry in evalharness.toml."
    )
    return input_error("name-taken", message, path=shown, hint=hint)


def _path_in_project(project: Project, path: Path) -> str:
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

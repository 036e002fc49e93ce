"""Turning a committed suite into a record and a tag."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalharness.files import real_path
from evalharness.findings import InputError, input_error
from evalharness.git import Repo
from evalharness.integrity.history import default_base, short_name
from evalharness.integrity.ledger import Ledger
from evalharness.integrity.notes import retirement
from evalharness.integrity.records import (
    FOLDER,
    Record,
    Records,
    read_records,
    records_at,
    tag_name,
)
from evalharness.integrity.remedies import pathspec, supersede
from evalharness.integrity.seals import LocatedRecord
from evalharness.integrity.snapshots import (
    EXECUTABLE,
    PLAIN,
    Blob,
    Commit,
    Index,
    Store,
    WorkingTree,
)
from evalharness.integrity.tags import check_tags, list_tags
from evalharness.integrity.writing import record_text, tag_object, today, write
from evalharness.suites.loading import ScenarioSuite, Suite, rubric_candidates
from evalharness.suites.project import Entry, Project


class Frozen(NamedTuple):
    record: Record
    cases: int
    is_new: bool


def freeze(
    repo: Repo,
    project: Project,
    wanted: str,
    *,
    extras: Sequence[Path] = (),
    amend: bool = False,
    supersedes: str | None = None,
    reason: str = "",
) -> tuple[list[Frozen], list[str]]:
    """Freeze each suite that `wanted` names. Returns them, and the paths that the user is to commit."""
    freezer = _Freezer(repo, project, amend)
    entries = project.select([wanted], freezer.records.files())
    inside = tuple(sorted({_inside(project, path) for path in extras}))
    frozen = [freezer.add(entry, inside, supersedes) for entry in entries]
    if supersedes:
        freezer.files.update(
            retirement(project, freezer.records, supersedes, reason, entries[0].name)
        )
    write(repo, freezer.files, freezer.tags)
    return frozen, [*freezer.files, *freezer.amended]


class _Freezer:
    """Checks everything and gathers what is to be written. It changes no ref and no file."""

    def __init__(self, repo: Repo, project: Project, amend: bool) -> None:
        self.repo, self.project, self.amend = repo, project, amend
        self.store = Store(repo)
        self.records = read_records(project.root, project.prefix)
        self.base = default_base(repo)
        tip = repo.commit(self.base)
        self.on_base = (
            records_at(repo, tip, project.prefix) if tip else Records({}, {}, [])
        )
        self.files: dict[str, str] = {}
        self.tags: dict[str, str] = {}
        self.amended: set[str] = set()

    def add(
        self, entry: Entry, extras: tuple[str, ...], supersedes: str | None
    ) -> Frozen:
        file = _inside(self.project, self.project.root / entry.settings.file)
        suite = self.project.load(entry)
        earlier = self.records.active().get(entry.name)
        if entry.name == supersedes:
            raise _name_taken(entry.name, self.project.prefix + file)
        if self.amend:
            self._check_amendable(entry.name, earlier)
        if earlier and earlier.suite == file and not extras:
            extras = tuple(
                path for path in earlier.extras if (self.project.root / path).exists()
            )
        rubrics, absent = _rubric_files(
            suite, self.project.root / file, self.project.root
        )
        blobs = self._committed([file, *rubrics, *extras], absent)
        files = self.store.fingerprints(blobs)
        record = Record(
            entry.name,
            tag_name(entry.name, files),
            today(),
            file,
            files,
            extras,
            absent,
        )
        record = self._settle(record)
        self._tag(record, blobs)
        is_new = record != self.records.frozen.get(entry.name)
        path = self.project.prefix + record.path
        self.files[path] = (
            record_text(record)
            if is_new
            else (self.repo.top / path).read_bytes().decode()
        )
        return Frozen(record, len(suite.cases), is_new)

    def _check_amendable(self, name: str, earlier: Record | None) -> None:
        branch = self.repo.maybe("symbolic-ref", "--quiet", "--short", "HEAD")
        default = (
            self.base.split("/", 3)[-1]
            if self.base.startswith("refs/remotes/")
            else short_name(self.base)
        )
        if name in self.on_base.active():
            message = f"`{name}` is already frozen on {short_name(self.base)}, so it cannot be amended"
            raise input_error("amend-refused", message, hint=_successor(name))
        if branch == default:
            message = f"a freeze cannot be amended on the default branch, {branch}"
            hint = "If its record has not left this clone, go on in a branch: git switch -c amend-suite"
            raise input_error("amend-refused", message, hint=hint)
        if not earlier:
            raise input_error(
                "amend-refused", f"`{name}` is not frozen", hint="Leave out `--amend`."
            )

    def _committed(self, paths: list[str], absent: tuple[str, ...]) -> dict[str, Blob]:
        """The blobs to freeze, by their path in the project."""
        prefix = self.project.prefix
        wanted = [prefix + path for path in (*paths, *absent)]
        committed = Commit(self.store, self.repo.commit("HEAD")).blobs(wanted)
        staged, on_disk = (
            Index(self.store).blobs(wanted),
            WorkingTree(self.store).blobs(wanted),
        )
        for path, blob in on_disk.items():
            _check_freezable(path, blob)
        # The hook refuses to commit an edit without its new record, so an amendment is read from the index.
        source = staged if self.amend else committed
        for path in sorted({*source, *staged, *on_disk}):
            if not source.get(path) == staged.get(path) == on_disk.get(path):
                raise _not_committed(path, self.amend)
        for path in paths:
            if not any(f"{found}/".startswith(f"{prefix}{path}/") for found in source):
                hint = "Check the path. It must be committed, and not reached through a symbolic link."
                raise input_error(
                    "not-committed",
                    "git holds no file here",
                    path=prefix + path,
                    hint=hint,
                )
        self.amended |= {
            path
            for path in {*source, *committed}
            if source.get(path) != committed.get(path)
        }
        return {path.removeprefix(prefix): blob for path, blob in source.items()}

    def _settle(self, record: Record) -> Record:
        """The record to write: this one, or its twin from an earlier run. Refuses to replace any other."""
        seal = LocatedRecord(self.project.prefix, record)
        shown = seal.prefix + record.suite
        for path, (identity, _) in Ledger(WorkingTree(self.store)).retirements.items():
            if identity == seal.identity:
                hint = f"To bring it back: git rm -f -- {pathspec(path)}"
                raise input_error(
                    "already-retired",
                    f"`{record.name}` is retired",
                    path=shown,
                    hint=hint,
                )
        if seal.path in self.files:
            raise _name_taken(record.name, shown)
        for other in (*self.on_base.frozen.values(), *self.records.frozen.values()):
            if other._replace(date=record.date) == record:
                record = other
            elif (
                other.path.casefold() == record.path.casefold()
            ):  # one file, on Windows and macOS
                self._check_replaceable(other, record, shown)
        return record

    def _check_replaceable(self, old: Record, new: Record, shown: str) -> None:
        retired = self.on_base.retired.get(old.name)
        if old.name == new.name and (
            self.amend or (retired and retired.tag == old.tag)
        ):
            return
        if (old.name, old.suite) != (new.name, new.suite):
            raise _name_taken(old.name, shown)
        hint = _successor(old.name)
        if old.name not in self.on_base.active():
            hint = f"Its record is not on {short_name(self.base)} yet, so `--amend` can redo the freeze."
        raise input_error(
            "already-frozen",
            f"`{old.name}` is already frozen, with other content",
            path=shown,
            hint=hint,
        )

    def _tag(self, record: Record, blobs: dict[str, Blob]) -> None:
        if record.tag not in list_tags(self.repo):
            self.tags[record.tag] = tag_object(self.repo, record, blobs)
        elif check_tags(self.store, [LocatedRecord(self.project.prefix, record)]):
            hint = f"Delete it, and freeze again: git tag -d {record.tag}"
            raise input_error(
                "tag-mismatch",
                f"the tag {record.tag} exists, with other content",
                hint=hint,
            )


def _inside(project: Project, path: Path) -> str:
    """The path relative to the project's root. A link at its end stays a link."""
    absolute = Path(os.path.abspath(path))
    if not absolute.is_relative_to(project.root):
        absolute = real_path(absolute.parent) / absolute.name
    if project.root not in absolute.parents or absolute.is_relative_to(
        project.root / FOLDER
    ):
        hint = f"Name a file or folder inside {project.root}, apart from {FOLDER}."
        raise input_error(
            "not-freezable",
            "this cannot be frozen with the project",
            path=str(path),
            hint=hint,
        )
    return absolute.relative_to(project.root).as_posix()


def _rubric_files(
    suite: Suite, file: Path, root: Path
) -> tuple[list[str], tuple[str, ...]]:
    """The rubric files in use, and the paths at which a new file would be used instead."""
    used, absent = [], []
    for name in suite.rubric_names() if isinstance(suite, ScenarioSuite) else ():
        for candidate in rubric_candidates(name, file, root):
            path = candidate.relative_to(root).as_posix()
            if os.path.lexists(candidate):
                used.append(path)
                break
            absent.append(path)
    return used, tuple(absent)


def _check_freezable(path: str, blob: Blob) -> None:
    if blob.mode not in (PLAIN, EXECUTABLE):
        message = "a symbolic link or a submodule cannot be frozen, since what it points to could change"
        raise input_error(
            "not-freezable",
            message,
            path=path,
            hint="Commit a copy of the content instead.",
        )
    if not path.isprintable():
        message = "its name has a control character, or is not UTF-8"
        raise input_error("not-freezable", message, path=path, hint="Rename it.")


def _not_committed(path: str, amend: bool) -> InputError:
    if amend:
        hint = f"Stage it first: git add -- {pathspec(path)}"
        return input_error(
            "not-committed", "it has changes that are not staged", path=path, hint=hint
        )
    hint = "Commit it first. A freeze records what git holds, not what is on the disk."
    return input_error(
        "not-committed", "it is not committed as it stands", path=path, hint=hint
    )


def _name_taken(name: str, shown: str) -> InputError:
    hint = "Give this one a name of its own: rename its file, or its [suites.NAME] entry in evalharness.toml."
    return input_error(
        "name-taken",
        f"another frozen suite has the name `{name}`",
        path=shown,
        hint=hint,
    )


def _successor(name: str) -> str:
    return f"Restore it, put the change in a new file, and run: {supersede(name)}"

"""The files in `.evalharness/`: freezes, revisions, retirements and acceptances."""

import datetime
import hashlib
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from evalharness import __version__
from evalharness.findings import input_error
from evalharness.integrity.snapshots import (
    EXECUTABLE,
    PLAIN,
    REGULAR_MODES,
    BlobReader,
    Commit,
    Fingerprint,
)
from evalharness.system.files import decode, read_bytes
from evalharness.system.git import Repo

FORMAT = 1
FOLDER = ".evalharness"
KINDS = ("frozen", "revised", "retired", "accepted")  # each has a folder of that name

_MAX_NAME_BYTES = 100
# What a ref or a file's name may not hold, such as the ` / ` of `a / b`, or `..`.
_UNSAFE_IN_NAME = r"[^\w.]+|\.{2,}"


class Record(NamedTuple):
    """A frozen suite. Its paths are relative to the project's root."""

    name: str
    tag: str
    date: str
    suite: str
    files: Mapping[str, Fingerprint]
    # What `--with` named. No file may be added to a folder among them.
    extras: tuple[str, ...] = ()
    # Where a new rubric file would change how the suite is graded.
    absent: tuple[str, ...] = ()
    # A revision leaves `date` alone, so a tag's object depends on its content only.
    version: int = 1
    revised_on: str | None = None

    @property
    def path(self) -> str:
        return f"{FOLDER}/frozen/{safe_name(self.name)}.toml"

    @property
    def matches_its_tag_name(self) -> bool:
        """False once its files were edited, since the tag is named for their hashes."""
        return self.tag == tag_name(self.name, self.files)

    def freezes_the_same_as(self, other: "Record") -> bool:
        """Whenever it was written, and under whichever number."""
        as_of_other = self._replace(
            date=other.date, version=other.version, revised_on=other.revised_on
        )
        return as_of_other == other


class Revision(NamedTuple):
    """One step from a version of a suite to the next."""

    path: str  # of its own file, relative to the project's root
    name: str
    version: int  # the one that it leads to
    old_tag: str
    tag: str
    reason: str
    is_as_written: bool  # its file is named for a hash of its text


class Retirement(NamedTuple):
    path: str  # of its own file, relative to the project's root
    name: str
    tag: str  # so that it cannot reach a later suite of the same name
    reason: str
    successor: str | None = None


class Accepted(NamedTuple):
    path: str  # of its own file, relative to the project's root
    suite: str
    cases: list[str]
    reason: str


AnyRecord = Record | Revision | Retirement | Accepted


class Records(NamedTuple):
    """One project's records. The two tables are keyed by the suite's name."""

    frozen: dict[str, Record]
    retired: dict[str, Retirement]
    accepted: list[Accepted]
    revisions: tuple[Revision, ...] = ()

    def active(self) -> dict[str, Record]:
        return {
            name: record
            for name, record in self.frozen.items()
            if name not in self.retired
        }

    def is_retired(self, name: str, file: str) -> bool:
        """For a suite in the config or on the disk, which may have another name."""
        on_file = {each.name for each in self.frozen.values() if each.suite == file}
        if name in on_file:
            return name in self.retired
        return bool(on_file) and on_file <= self.retired.keys()

    def files(self) -> dict[str, str]:
        """The file of each active suite."""
        return {name: record.suite for name, record in self.active().items()}


def safe_name(name: str) -> str:
    """The name as it stands in a ref or a file's name."""
    safe = re.sub(_UNSAFE_IN_NAME, "-", name)
    # The cut may fall inside a character.
    safe = safe.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    safe = safe.strip("-.")
    if safe.endswith(".lock"):  # git refuses such a ref
        safe = safe.removesuffix(".lock") + "-lock"
    return safe or "suite"


def file_list(files: Mapping[str, Fingerprint]) -> str:
    """The text that a tag holds as its message, and is named for."""
    return "".join(
        f"{file.mode} {file.sha256} {path}\n" for path, file in sorted(files.items())
    )


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def hash_named_path(kind: str, name: str, text: str) -> str:
    """The path holds a hash of the text, so two records that differ never share one."""
    return f"{FOLDER}/{kind}/{safe_name(name)}-{short_hash(text)}.toml"


def tag_name(name: str, files: Mapping[str, Fingerprint]) -> str:
    return _tag_folder(name) + short_hash(file_list(files))


def _tag_folder(name: str) -> str:
    return f"evals/{safe_name(name)}/"


def project_prefix(path: str) -> str | None:
    """The prefix of the project whose record this is; None for any other file."""
    parts = path.split("/")
    if len(parts) < 3:
        return None
    *project, folder, kind, name = parts
    if folder != FOLDER or kind not in KINDS or not name.endswith(".toml"):
        return None
    return "".join(f"{part}/" for part in project)


def read_records(root: Path, prefix: str = "") -> Records:
    """From the disk. `prefix` goes before a file's name in messages."""
    records = []
    for kind in KINDS:
        for file in sorted((root / FOLDER / kind).glob("*.toml")):
            shown = prefix + file.relative_to(root).as_posix()
            records.append(parse_record(shown, read_bytes(file, shown)))
    return _group_by_kind(records)


def records_at(repo: Repo, commit: str, prefix: str) -> Records:
    reader = BlobReader(repo)
    folders = [f"{prefix}{FOLDER}/{kind}" for kind in KINDS]
    blobs = {}
    for path, blob in Commit(reader, commit).blobs(folders).items():
        if project_prefix(path) == prefix:
            blobs[path] = blob
    contents = reader.read(blobs)
    records = [parse_record(path, content) for path, content in contents.items()]
    return _group_by_kind(records)


def _group_by_kind(records: Iterable[AnyRecord]) -> Records:
    frozen = {}
    retirements = []
    accepted = []
    revisions = []
    for record in records:
        if isinstance(record, Record):
            frozen[record.name] = record
        elif isinstance(record, Retirement):
            retirements.append(record)
        elif isinstance(record, Revision):
            revisions.append(record)
        else:
            accepted.append(record)

    retired = {}
    for retirement in retirements:
        current = frozen.get(retirement.name)
        # With another tag, it retired an earlier suite of this name.
        if current is None or current.tag == retirement.tag:
            retired[retirement.name] = retirement
    return Records(frozen, retired, accepted, tuple(revisions))


@lru_cache(maxsize=4096)  # the base and the candidate mostly hold the same records
def parse_record(path: str, content: bytes) -> AnyRecord:
    """`path` is relative to the repository's root. Raises InputError."""
    path_in_project = "/".join(path.split("/")[-3:])
    try:
        text = decode(content, path)
        table = tomllib.loads(text)
        _check_format(table, path)
        if path_in_project.startswith(f"{FOLDER}/frozen/"):
            return _parse_frozen(table, path_in_project)
        if path_in_project.startswith(f"{FOLDER}/retired/"):
            return _parse_retirement(table, path_in_project)
        if path_in_project.startswith(f"{FOLDER}/revised/"):
            return _parse_revision(table, path_in_project, text)
        return _parse_accepted(table, path_in_project)
    except (ValueError, RecursionError) as error:
        message = f"the record is damaged: {error}"
        hint = (
            "Only evalharness writes records. "
            "Restore this one from its history, which `git log -p` shows."
        )
        raise input_error("record-damaged", message, path=path, hint=hint) from None


def _check_format(table: dict[str, Any], path: str) -> None:
    number = table.get("format")
    if type(number) is not int or number < FORMAT:
        raise ValueError(f"`format` should be {FORMAT}")
    if number > FORMAT:
        message = (
            f"the record has format {number}, "
            f"and evalharness {__version__} reads format {FORMAT}"
        )
        hint = "Upgrade evalharness."
        raise input_error("record-too-new", message, path=path, hint=hint)


def _parse_frozen(table: dict[str, Any], path: str) -> Record:
    files = table.get("files")
    if not isinstance(files, dict):
        raise ValueError("`files` should be a table")
    record = Record(
        name=_text(table, "name"),
        tag=_tag(table),
        date=_date(table),
        suite=_text(table, "suite"),
        files=_fingerprints(files),
        extras=_paths(table, "with"),
        absent=_paths(table, "absent"),
        version=_version(table),
        revised_on=_date(table, "revised_on") if "revised_on" in table else None,
    )
    if record.path != path:
        raise ValueError(f"the record of `{record.name}` belongs at {record.path}")
    if record.suite not in record.files:
        raise ValueError("`files` does not list the suite")
    return record


def _parse_revision(table: dict[str, Any], path: str, text: str) -> Revision:
    name = _text(table, "name")
    return Revision(
        path=path,
        name=name,
        version=_version(table),
        old_tag=_tag(table, "old_tag"),
        tag=_tag(table),
        reason=_text(table, "reason"),
        is_as_written=path == hash_named_path("revised", name, text),
    )


def _parse_retirement(table: dict[str, Any], path: str) -> Retirement:
    successor = table.get("superseded_by")
    return Retirement(
        path=path,
        name=_text(table, "name"),
        tag=_tag(table),
        reason=_text(table, "reason"),
        successor=successor if isinstance(successor, str) else None,
    )


def _parse_accepted(table: dict[str, Any], path: str) -> Accepted:
    return Accepted(
        path=path,
        suite=_text(table, "suite"),
        cases=_texts(table, "cases"),
        reason=_text(table, "reason"),
    )


def _version(table: dict[str, Any]) -> int:
    version = table.get("version", 1)
    if type(version) is not int or version < 1:
        raise ValueError("`version` should be a whole number, from 1")
    return version


def _tag(table: dict[str, Any], key: str = "tag") -> str:
    tag = _text(table, key)
    folder = _tag_folder(_text(table, "name"))
    if not tag.startswith(folder) or not _is_hex(tag.removeprefix(folder), 8):
        raise ValueError(f"`{key}` should be {folder} and 8 hex digits")
    return tag


def _date(table: dict[str, Any], key: str = "date") -> str:
    date = datetime.date.fromisoformat(_text(table, key))
    return date.isoformat()


def _fingerprints(files: dict[str, Any]) -> dict[str, Fingerprint]:
    fingerprints = {}
    for path, file in files.items():
        _check_inside_project(path)
        if not isinstance(file, dict) or file.get("mode") not in REGULAR_MODES:
            raise ValueError(f"`{path}` needs a `mode` of {PLAIN} or {EXECUTABLE}")
        sha256 = _text(file, "sha256")
        if not _is_hex(sha256, 64):
            raise ValueError(f"`{path}` needs a `sha256` of 64 hex digits")
        fingerprints[path] = Fingerprint(file["mode"], sha256)
    return fingerprints


def _paths(table: dict[str, Any], key: str) -> tuple[str, ...]:
    paths = _texts(table, key)
    for path in paths:
        _check_inside_project(path)
    return tuple(paths)


def _check_inside_project(path: str) -> None:
    parts = set(path.split("/"))
    if "\0" in path or parts & {"", ".", ".."}:
        raise ValueError(f"`{path}` is not a path inside the project")


def _is_hex(text: str, length: int) -> bool:
    return len(text) == length and re.fullmatch("[0-9a-f]+", text) is not None


def _text(table: dict[str, Any], key: str) -> str:
    value = table.get(key)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"`{key}` should be a string that is not blank")
    return value


def _texts(table: dict[str, Any], key: str) -> list[str]:
    values = table.get(key, [])
    if isinstance(values, list) and all(isinstance(value, str) for value in values):
        return values
    raise ValueError(f"`{key}` should be a list of strings")

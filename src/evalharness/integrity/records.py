"""The files in `.evalharness/`: frozen suites, retirements and accepted regressions."""

import datetime
import hashlib
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from evalharness import __version__
from evalharness.files import decode, read_bytes
from evalharness.findings import input_error
from evalharness.git import Repo
from evalharness.integrity.blobs import (
    EXECUTABLE,
    PLAIN,
    REGULAR_MODES,
    BlobReader,
    Fingerprint,
)
from evalharness.integrity.snapshots import Commit

FORMAT = 1
FOLDER = ".evalharness"
KINDS = ("frozen", "retired", "accepted")  # each has a folder of that name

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

    @property
    def path(self) -> str:
        return f"{FOLDER}/frozen/{safe_name(self.name)}.toml"

    @property
    def matches_its_tag_name(self) -> bool:
        """False once its files were edited, since the tag is named for their hashes."""
        return self.tag == tag_name(self.name, self.files)


class Retirement(NamedTuple):
    path: str  # of its own file, relative to the project's root
    name: str
    tag: str  # so that it cannot reach a later suite of the same name
    reason: str


class Accepted(NamedTuple):
    path: str  # of its own file, relative to the project's root
    suite: str
    cases: list[str]
    reason: str


AnyRecord = Record | Retirement | Accepted


class Records(NamedTuple):
    """One project's records. The two tables are keyed by the suite's name."""

    frozen: dict[str, Record]
    retired: dict[str, Retirement]
    accepted: list[Accepted]

    def active(self) -> dict[str, Record]:
        return {
            name: record
            for name, record in self.frozen.items()
            if name not in self.retired
        }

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
    for record in records:
        if isinstance(record, Record):
            frozen[record.name] = record
        elif isinstance(record, Retirement):
            retirements.append(record)
        else:
            accepted.append(record)

    retired = {}
    for retirement in retirements:
        current = frozen.get(retirement.name)
        # With another tag, it retired an earlier suite of this name.
        if current is None or current.tag == retirement.tag:
            retired[retirement.name] = retirement
    return Records(frozen, retired, accepted)


@lru_cache(maxsize=4096)  # the base and the candidate mostly hold the same records
def parse_record(path: str, content: bytes) -> AnyRecord:
    """`path` is relative to the repository's root. Raises InputError."""
    path_in_project = "/".join(path.split("/")[-3:])
    try:
        table = tomllib.loads(decode(content, path))
        _check_format(table, path)
        if path_in_project.startswith(f"{FOLDER}/frozen/"):
            return _parse_frozen(table, path_in_project)
        if path_in_project.startswith(f"{FOLDER}/retired/"):
            return _parse_retirement(table, path_in_project)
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
    )
    if record.path != path:
        raise ValueError(f"the record of `{record.name}` belongs at {record.path}")
    if record.suite not in record.files:
        raise ValueError("`files` does not list the suite")
    return record


def _parse_retirement(table: dict[str, Any], path: str) -> Retirement:
    return Retirement(
        path=path,
        name=_text(table, "name"),
        tag=_tag(table),
        reason=_text(table, "reason"),
    )


def _parse_accepted(table: dict[str, Any], path: str) -> Accepted:
    return Accepted(
        path=path,
        suite=_text(table, "suite"),
        cases=_texts(table, "cases"),
        reason=_text(table, "reason"),
    )


def _tag(table: dict[str, Any]) -> str:
    tag = _text(table, "tag")
    folder = _tag_folder(_text(table, "name"))
    if not tag.startswith(folder) or not _is_hex(tag.removeprefix(folder), 8):
        raise ValueError(f"`tag` should be {folder} and 8 hex digits")
    return tag


def _date(table: dict[str, Any]) -> str:
    date = datetime.date.fromisoformat(_text(table, "date"))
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

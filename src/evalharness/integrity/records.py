"""The files in `.evalharness/`: what is frozen, what is retired, and which regressions are accepted."""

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
from evalharness.findings import InputError, input_error
from evalharness.git import Repo
from evalharness.integrity.snapshots import (
    EXECUTABLE,
    PLAIN,
    Blob,
    Commit,
    Fingerprint,
    Snapshot,
    Store,
)

FORMAT = 1
FOLDER = ".evalharness"
KINDS = ("frozen", "retired", "accepted")


class Record(NamedTuple):
    """A frozen suite. Its paths are relative to the project's root."""

    name: str
    tag: str
    date: str
    suite: str
    files: Mapping[str, Fingerprint]
    extras: tuple[
        str, ...
    ] = ()  # what `--with` named; no file may be added to a folder among them
    absent: tuple[
        str, ...
    ] = ()  # where a new rubric file would change how the suite is graded

    @property
    def path(self) -> str:
        return f"{FOLDER}/frozen/{safe_name(self.name)}.toml"

    @property
    def matches_its_tag_name(self) -> bool:
        return self.tag == tag_name(self.name, self.files)


class Retirement(NamedTuple):
    path: str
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
    """One project's records."""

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
        return {name: record.suite for name, record in self.active().items()}


def safe_name(name: str) -> str:
    """The name as it stands in a ref or a file's name."""
    words = re.sub(r"[^\w.]+|\.{2,}", "-", name).encode()[:100].decode(errors="ignore")
    return re.sub(r"\.lock$", "-lock", words.strip("-.")) or "suite"


def file_list(files: Mapping[str, Fingerprint]) -> str:
    return "".join(
        f"{file.mode} {file.sha256} {path}\n" for path, file in sorted(files.items())
    )


def tag_name(name: str, files: Mapping[str, Fingerprint]) -> str:
    return f"evals/{safe_name(name)}/{hashlib.sha256(file_list(files).encode()).hexdigest()[:8]}"


def read_records(root: Path, prefix: str = "") -> Records:
    """From the disk. `prefix` goes before a file's name in messages."""
    files = (
        file for kind in KINDS for file in sorted((root / FOLDER / kind).glob("*.toml"))
    )
    paths = (file.relative_to(root).as_posix() for file in files)
    return _gather(
        parse(prefix + path, read_bytes(root / path, prefix + path)) for path in paths
    )


def records_at(repo: Repo, commit: str, prefix: str) -> Records:
    store = Store(repo)
    blobs = Commit(store, commit).blobs([f"{prefix}{FOLDER}/{kind}" for kind in KINDS])
    ours = {path: blob for path, blob in blobs.items() if prefix_of(path) == prefix}
    return _gather(parse(path, content) for path, content in store.read(ours).items())


def record_blobs(snapshot: Snapshot) -> dict[str, Blob]:
    """The record files of every project in the repository."""
    blobs = snapshot.matching(f"*{FOLDER}/*.toml")
    return {path: blobs[path] for path in sorted(blobs) if prefix_of(path) is not None}


def prefix_of(path: str) -> str | None:
    """The prefix of the project whose record this is; None for any other file."""
    *folders, name = path.split("/")
    if (
        len(folders) < 2
        or folders[-2] != FOLDER
        or folders[-1] not in KINDS
        or not name.endswith(".toml")
    ):
        return None
    return "".join(f"{folder}/" for folder in folders[:-2])


def _gather(records: Iterable[AnyRecord]) -> Records:
    found = list(records)
    frozen = {each.name: each for each in found if isinstance(each, Record)}
    retired = {
        each.name: each
        for each in found
        if isinstance(each, Retirement)
        and (each.name not in frozen or frozen[each.name].tag == each.tag)
    }
    return Records(
        frozen, retired, [each for each in found if isinstance(each, Accepted)]
    )


@lru_cache(maxsize=4096)  # the base and the candidate mostly hold the same records
def parse(path: str, content: bytes) -> AnyRecord:
    """`path` is relative to the repository's root. Raises InputError."""
    own_path = "/".join(path.split("/")[-3:])
    try:
        table = tomllib.loads(decode(content, path))
        _check_format(table, path)
        if own_path.startswith(f"{FOLDER}/frozen/"):
            return _record(table, own_path)
        if own_path.startswith(f"{FOLDER}/retired/"):
            return Retirement(
                own_path, _text(table, "name"), _tag(table), _text(table, "reason")
            )
        return Accepted(
            own_path,
            _text(table, "suite"),
            _texts(table, "cases"),
            _text(table, "reason"),
        )
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from None


def _damaged(path: str, why: str) -> InputError:
    hint = "Only evalharness writes records. Restore this one from its history, which `git log -p` shows."
    return input_error(
        "record-damaged", f"the record is damaged: {why}", path=path, hint=hint
    )


def _check_format(table: dict[str, Any], path: str) -> None:
    number = table.get("format")
    if type(number) is not int or number < FORMAT:
        raise ValueError(f"`format` should be {FORMAT}")
    if number > FORMAT:
        message = f"the record has format {number}, and evalharness {__version__} reads format {FORMAT}"
        raise input_error(
            "record-too-new", message, path=path, hint="Upgrade evalharness."
        )


def _record(table: dict[str, Any], own_path: str) -> Record:
    if not isinstance(files := table.get("files"), dict):
        raise ValueError("`files` should be a table")
    record = Record(
        name=_text(table, "name"),
        tag=_tag(table),
        date=datetime.date.fromisoformat(_text(table, "date")).isoformat(),
        suite=_text(table, "suite"),
        files={_inside(path): _fingerprint(path, file) for path, file in files.items()},
        extras=tuple(map(_inside, _texts(table, "with"))),
        absent=tuple(map(_inside, _texts(table, "absent"))),
    )
    if record.path != own_path:
        raise ValueError(f"the record of `{record.name}` belongs at {record.path}")
    if record.suite not in record.files:
        raise ValueError("`files` does not list the suite")
    return record


def _tag(table: dict[str, Any]) -> str:
    tag, start = _text(table, "tag"), f"evals/{safe_name(_text(table, 'name'))}/"
    if not tag.startswith(start) or not re.fullmatch(
        "[0-9a-f]{8}", tag.removeprefix(start)
    ):
        raise ValueError(f"`tag` should be {start} and 8 hex digits")
    return tag


def _fingerprint(path: str, file: Any) -> Fingerprint:
    if not isinstance(file, dict) or file.get("mode") not in (PLAIN, EXECUTABLE):
        raise ValueError(f"`{path}` needs a `mode` of {PLAIN} or {EXECUTABLE}")
    if not re.fullmatch("[0-9a-f]{64}", _text(file, "sha256")):
        raise ValueError(f"`{path}` needs a `sha256` of 64 hex digits")
    return Fingerprint(file["mode"], file["sha256"])


def _inside(path: str) -> str:
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"`{path}` is not a path inside the project")
    return path


def _text(table: dict[str, Any], key: str) -> str:
    value = table.get(key)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"`{key}` should be a string that is not blank")
    return value


def _texts(table: dict[str, Any], key: str) -> list[str]:
    values = table.get(key, [])
    if not isinstance(values, list) or not all(
        isinstance(value, str) for value in values
    ):
        raise ValueError(f"`{key}` should be a list of strings")
    return values

"""Writing records and tags, so that a failure or Ctrl-C leaves nothing half done."""

import contextlib
import datetime
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evalharness.files import save
from evalharness.git import Repo
from evalharness.integrity.records import FOLDER, FORMAT, Record, file_list, safe_name
from evalharness.integrity.snapshots import Blob

Fields = Mapping[str, str | Sequence[str] | None]


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


def record_text(record: Record) -> str:
    fields = {
        "name": record.name,
        "tag": record.tag,
        "date": record.date,
        "suite": record.suite,
    }
    files = "".join(
        f'{_toml(path)} = {{ mode = "{file.mode}", sha256 = "{file.sha256}" }}\n'
        for path, file in sorted(record.files.items())
    )
    return (
        "# Written by `evalharness freeze`. Do not edit it: `evalharness verify` refuses any change.\n"
        f"{_table({**fields, 'with': record.extras, 'absent': record.absent})}\n[files]\n{files}"
    )


def note_file(kind: str, name: str, fields: Fields) -> tuple[str, str]:
    """The path and text of a retirement or an acceptance. Two that differ never share a path."""
    text = _table(fields)
    return (
        f"{FOLDER}/{kind}/{safe_name(name)}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.toml",
        text,
    )


def _table(fields: Fields) -> str:
    lines = (f"{key} = {_toml(value)}\n" for key, value in fields.items() if value)
    return f"format = {FORMAT}\n{''.join(lines)}"


def _toml(value: str | Sequence[str]) -> str:
    # JSON's strings are TOML's, but for DEL and the stand-ins for bytes that were not UTF-8.
    return (
        json.dumps(value, ensure_ascii=False)
        .replace("\x7f", "\\u007f")
        .encode(errors="replace")
        .decode()
    )


def tag_object(repo: Repo, record: Record, blobs: Mapping[str, Blob]) -> str:
    """Store the tag, under no ref yet. It depends on the record alone, so every clone makes the same one."""
    rows = "".join(f"{blob.mode} {blob.oid}\t{path}\0" for path, blob in blobs.items())
    with tempfile.TemporaryDirectory(prefix="evalharness-") as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        repo.run(
            *plain,
            "update-index",
            "-z",
            "--index-info",
            stdin=os.fsencode(rows),
            env=env,
        )
        tree = repo.text(*plain, "write-tree", env=env)
    seconds = max(
        0, int(datetime.datetime.fromisoformat(f"{record.date}T00:00Z").timestamp())
    )
    who = f"evalharness <evalharness@invalid> {seconds} +0000"
    message = f"Freeze {record.tag}\n\n{file_list(record.files)}"
    commit = _store(
        repo, "commit", f"tree {tree}\nauthor {who}\ncommitter {who}\n\n{message}"
    )
    return _store(
        repo,
        "tag",
        f"object {commit}\ntype commit\ntag {record.tag}\ntagger {who}\n\n{message}",
    )


def _store(repo: Repo, kind: str, text: str) -> str:
    return repo.text("hash-object", "-w", "-t", kind, "--stdin", stdin=text.encode())


def write(repo: Repo, files: Mapping[str, str], tags: Mapping[str, str]) -> None:
    """Create the tags (name -> object) and stage the files (path -> text), all or nothing."""
    with contextlib.ExitStack() as steps:
        for tag, oid in tags.items():
            steps.enter_context(_tagged(repo, tag, oid))
        for path, text in files.items():
            steps.enter_context(_saved(repo.top / path, text))
        if (
            files
        ):  # unlike `git add`, this heeds neither .gitignore nor a sparse checkout
            repo.run("-c", "core.safecrlf=false", "update-index", "--add", "--", *files)


@contextlib.contextmanager
def _tagged(repo: Repo, tag: str, oid: str) -> Iterator[None]:
    try:
        repo.run("update-ref", f"refs/tags/{tag}", oid, "")
        yield
    except BaseException:
        repo.call("update-ref", "-d", f"refs/tags/{tag}", oid)
        raise


@contextlib.contextmanager
def _saved(file: Path, text: str) -> Iterator[None]:
    before = file.read_bytes() if file.is_file() else None
    new_folders = [folder for folder in file.parents if not folder.exists()]
    try:
        save(file, text)
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            if before is None:
                file.unlink(missing_ok=True)
            else:
                file.write_bytes(before)
            for folder in (
                new_folders
            ):  # an empty `.evalharness` would still mark a project's root
                folder.rmdir()
        raise

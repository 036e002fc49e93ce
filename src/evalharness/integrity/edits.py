"""The files that a change touches, each as it was and as it is."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalharness.git import Repo
from evalharness.integrity.snapshots import (
    RAW_DIFF,
    REGULAR_MODES,
    Blob,
    parse_raw_diff,
)
from evalharness.integrity.working_tree import LIST_UNTRACKED

_MAX_BYTES = 4 * 2**20  # anything larger is data, not source
_FILES_AT_ONCE = 200  # bounds the memory that a large change takes


class EditedFile(NamedTuple):
    path: str
    old: bytes  # empty where there is no file, or a huge one
    new: bytes
    is_untracked: bool


def edited_files(repo: Repo, base: str, head: str | None) -> Iterator[EditedFile]:
    """With no `head`, the new content is the working tree's.

    It reads whole files, since a change can hide a file from `git diff` in its own
    `.gitattributes`.
    """
    untracked = set() if head else set(repo.nul_fields(*LIST_UNTRACKED, "-z"))
    oids_by_path = dict.fromkeys(sorted(untracked), ("", ""))
    oids_by_path |= _changed_oids(repo, base, head)
    paths = list(oids_by_path)
    for start in range(0, len(paths), _FILES_AT_ONCE):
        batch = paths[start : start + _FILES_AT_ONCE]
        oids: set[str] = set()
        for path in batch:
            oids.update(oids_by_path[path])
        contents = _read_small_blobs(repo, oids - {""})

        for path in batch:
            old_oid, new_oid = oids_by_path[path]
            old = contents.get(old_oid, b"")
            if head:
                new = contents.get(new_oid, b"")
            else:
                new = read_small_file(repo.top / path)
            yield EditedFile(path, old, new, path in untracked)


def _changed_oids(
    repo: Repo, base: str, head: str | None
) -> dict[str, tuple[str, str]]:
    """Each changed path's old and new oid; "" where git holds no regular file."""
    if head:
        fields = repo.nul_fields("diff-tree", *RAW_DIFF, base, head, "--")
    else:
        fields = repo.nul_fields("diff-index", *RAW_DIFF, base, "--")
    oids = {}
    for path, old, new in parse_raw_diff(fields):
        oids[path] = (_file_oid(old), _file_oid(new))
    return oids


def _file_oid(blob: Blob) -> str:
    # Git gives zeros for a file on disk that it has not hashed.
    is_hashed = blob.oid.strip("0") != ""
    if is_hashed and blob.mode in REGULAR_MODES:
        return blob.oid
    return ""


def _read_small_blobs(repo: Repo, oids: set[str]) -> dict[str, bytes]:
    names = "".join(f"{oid}\n" for oid in oids).encode()
    row_format = "--batch-check=%(objectname) %(objectsize)"
    small = []
    for row in repo.text("cat-file", row_format, stdin=names).splitlines():
        oid, size = row.split()  # the size may be the word `missing`
        if size.isdigit() and int(size) <= _MAX_BYTES:
            small.append(oid)
    return repo.objects(small)


def read_small_file(file: Path) -> bytes:
    try:
        is_regular = file.is_file() and not file.is_symlink()
        if not is_regular or file.stat().st_size > _MAX_BYTES:
            return b""
        return file.read_bytes()
    except OSError:
        return b""

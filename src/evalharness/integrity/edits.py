"""The files that a change touches, each as it was and as it is."""

from collections.abc import Collection, Iterator
from pathlib import Path

from evalharness.git import Repo
from evalharness.integrity.snapshots import EXECUTABLE, PLAIN, RAW, Blob, raw_changes

MAX_BYTES = 4 * 2**20  # anything larger is data, not source
_BATCH = 200


def edited_files(
    repo: Repo, base: str, head: str | None, skip: Collection[str]
) -> Iterator[tuple[str, bytes, bytes]]:
    """Path, old content and new content; empty where there is no file, or a huge one.

    It reads whole files, since a change can hide a file from `git diff` in its own `.gitattributes`.
    """
    oids = _changed(repo, base, head)
    paths = [path for path in oids if path not in skip]
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        contents = _small_blobs(
            repo, {oid for path in batch for oid in oids[path] if oid}
        )
        for path in batch:
            old, new = (contents.get(oid, b"") for oid in oids[path])
            yield path, old, new if head else _from_disk(repo.top / path)


def _changed(repo: Repo, base: str, head: str | None) -> dict[str, tuple[str, str]]:
    command = ("diff-tree", *RAW, base, head) if head else ("diff-index", *RAW, base)
    found = {
        path: (_oid(old), _oid(new))
        for path, old, new in raw_changes(repo.paths(*command, "--"))
    }
    untracked = (
        [] if head else repo.paths("ls-files", "--others", "--exclude-standard", "-z")
    )
    return dict.fromkeys(untracked, ("", "")) | found


def _oid(blob: Blob) -> str:
    return blob.oid if blob.mode in (PLAIN, EXECUTABLE) and blob.oid.strip("0") else ""


def _small_blobs(repo: Repo, oids: set[str]) -> dict[str, bytes]:
    names = "".join(f"{oid}\n" for oid in oids).encode()
    rows = map(
        str.split,
        repo.text(
            "cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=names
        ).splitlines(),
    )
    return repo.objects(
        oid for oid, size in rows if size.isdigit() and int(size) <= MAX_BYTES
    )


def _from_disk(file: Path) -> bytes:
    try:
        wanted = (
            file.is_file()
            and not file.is_symlink()
            and file.stat().st_size <= MAX_BYTES
        )
        return file.read_bytes() if wanted else b""
    except OSError:
        return b""

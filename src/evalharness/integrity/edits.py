"""The files that a change touches, each as it was and as it is."""

from collections.abc import Collection, Iterator
from pathlib import Path

from evalharness.git import Repo
from evalharness.integrity.snapshots import EXECUTABLE, PLAIN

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
        contents = _small_blobs(repo, {oid for path in batch for oid in oids[path] if oid.strip("0")})
        for path in batch:
            old, new = (contents.get(oid, b"") for oid in oids[path])
            yield path, old, new if head else _from_disk(repo.top / path)


def _changed(repo: Repo, base: str, head: str | None) -> dict[str, tuple[str, str]]:
    options = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames")
    command = ("diff-tree", *options, base, head) if head else ("diff-index", *options, base)
    fields = repo.paths(*command, "--")
    found = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = details[1:].split()
        found[path] = (
            old if old_mode in (PLAIN, EXECUTABLE) else "",
            new if new_mode in (PLAIN, EXECUTABLE) else "",
        )
    untracked = [] if head else repo.paths("ls-files", "--others", "--exclude-standard", "-z")
    return dict.fromkeys(untracked, ("", "")) | found


def _small_blobs(repo: Repo, oids: set[str]) -> dict[str, bytes]:
    names = "".join(f"{oid}\n" for oid in oids).encode()
    rows = map(
        str.split,
        repo.text("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=names).splitlines(),
    )
    return repo.objects(oid for oid, size in rows if size.isdigit() and int(size) <= MAX_BYTES)


def _from_disk(file: Path) -> bytes:
    try:
        wanted = file.is_file() and not file.is_symlink() and file.stat().st_size <= MAX_BYTES
        return file.read_bytes() if wanted else b""
    except OSError:
        return b""

"""Finds what the sides had in common after all, by the files that they opened."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from evalharness.findings import Finding, shorten
from evalharness.sides.homes import shared_entry
from evalharness.sides.ignored import is_log
from evalharness.sides.reads import REREAD, Opened
from evalharness.sides.trees import Tree


def heads_files(
    by_base: Opened, base: Tree, head: Tree, changed: Collection[str]
) -> Iterator[Finding]:
    """Changed files that the base read as the head has them, in place or as a copy."""
    outside = [file for file in by_base if not _is_own(file, base, head)]
    for path in sorted(changed):
        alike = [file for file in outside if file.name == os.path.basename(path)]
        for file in alike:
            content = _content(file)
            is_copy = content and content == _content(head.top / path)
            is_others = is_copy or file in (head.top / path, head.home / path)
            if is_others and content != _content(base.top / path):
                message = f"the base read the head's `{path}`, at `{file}`"
                hint = "Have the code find it by a path relative to its own files."
                yield Finding("checkout-differs", "error", message, hint=hint)
                return


def written_in_home(
    opened: Iterable[Path], base: Tree, since: float
) -> Iterator[Finding]:
    """A side's home links to what the user's has, so a write there reaches both."""
    ours = [base.home, base.scratch or base.top, *base.others]
    for file in sorted(opened):
        if is_log(file.name) or any(map(file.is_relative_to, ours)):
            continue
        if _is_written(file, since) and (entry := shared_entry(file)):
            message = f"the sides share `{entry}`, in which `{file.name}` was written"
            hint = (
                f"Move `{entry}` away, and each side will make its own. "
                "If that was a download, just run it again."
            )
            yield Finding("home-shared", "error", message, hint=hint)
            return


def leftovers(
    lacked: Iterable[str], by_head: Opened, base: Tree, since: float
) -> Iterator[Finding]:
    """What the base made for itself, and the head found as older code had left it.

    `lacked` are the ignored paths of the user's tree that the base started without.
    """
    read = [file for file, readers in by_head.items() if readers != {REREAD}]
    stale = []
    for path in lacked:
        if is_log(path) or not os.path.lexists(base.top / path):
            continue
        old = Path(os.path.realpath(base.home / path))
        was_read = any(file.is_relative_to(old) for file in read)
        # Not every program's reads are seen, but one that needs no old copy writes.
        if was_read or not _is_written(old, since):
            stale.append(base.shown(path))
    if stale:
        paths = shorten(", ".join(f"`{path}`" for path in sorted(stale)), 100)
        message = f"the head found an old {paths}, where the base made its own"
        hint = "Delete it, or commit and compare with `--head HEAD`."
        yield Finding("leftover-files", "error", message, hint=hint)


def first_written(
    folder: Path, since: float, but_for: Collection[str] = ()
) -> Path | None:
    """A file at any depth that was written since then."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name not in but_for]
        for name in names:
            if name not in but_for and _is_newer(Path(parent, name), since):
                return Path(parent, name)
    return None


def _is_written(path: Path, since: float) -> bool:
    if path.is_dir():
        return first_written(path, since) is not None
    return _is_newer(path, since)


def _is_newer(file: Path, since: float) -> bool:
    try:
        return file.lstat().st_mtime >= since
    except OSError:  # it has been removed
        return False


def _is_own(file: Path, base: Tree, head: Tree) -> bool:
    """In its checkout, its home or its copy of a corpus."""
    if head.is_checkout and file.is_relative_to(head.top):
        return False
    return file.is_relative_to(base.scratch or base.top)


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:  # it is on one side only, or is a submodule
        return None

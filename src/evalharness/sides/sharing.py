"""Finds what the sides had in common after all, by the files that they opened."""

import contextlib
import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from evalharness.findings import Finding
from evalharness.sides.homes import note_files, noted_files, shared_entry
from evalharness.sides.ignored import is_cache, is_log
from evalharness.sides.reads import REREAD, WRITTEN, Opened, read_or_written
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
                hint = (
                    "Have the code find it by a path relative to its own files, "
                    "and merge that first, so that the base does too."
                )
                yield Finding("checkout-differs", "error", message, hint=hint)
                return


def written_in_home(
    opened: Iterable[Path], base: Tree, since: float
) -> Iterator[Finding]:
    """A side's home links to what the user's has, so a write there reaches both."""
    ours = [base.home, base.scratch or base.top, *base.others]
    noted = noted_files()
    for file, entry in _in_home(opened, ours).items():
        if file in noted:  # so it did not come through a side's home
            hint = "Have the code find it through `HOME`, or switch that cache off."
        elif _is_newer(file, since):
            hint = "Run it again. Each side then starts without what the code wrote."
        else:
            continue
        message = f"the sides share `{entry}`, in which `{file.name}` was written"
        yield Finding("home-shared", "error", message, hint=hint)
        return


@contextlib.contextmanager
def watching_home(scratch: Path, top: Path) -> Iterator[None]:
    """However the command ends, no later side gets what its code wrote there."""
    began = time.time()
    try:
        yield
    finally:
        opened = read_or_written(scratch)
        entries = _in_home(opened, [scratch, top])
        written = {file for file in entries if _is_newer(file, began)}
        # A line that reads a new answer also reads those of a run by hand.
        kinds = {kind for file in written for kind in _kinds(file, entries, opened)}
        older = {file for file in entries if kinds & _kinds(file, entries, opened)}
        if files := (written | older) - noted_files():
            note_files(files)


def _kinds(file: Path, entries: dict[Path, Path], opened: Opened) -> set[object]:
    """Files are of a kind if one line reads them, in one entry and with one suffix."""
    readers = opened[file] - {REREAD, WRITTEN}
    return {(entries[file], file.suffix, reader) for reader in readers}


def _in_home(files: Iterable[Path], ours: list[Path]) -> dict[Path, Path]:
    """Those that the sides would share, each with its entry of the user's home."""
    entries = {}
    for file in sorted(files):
        if is_log(file.name) or any(map(file.is_relative_to, ours)):
            continue
        if not is_cache(file.name) and (entry := shared_entry(file)):
            entries[file] = entry
    return entries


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


def is_written(path: Path, since: float) -> bool:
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

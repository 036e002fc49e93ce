"""Finds the leaks among the files that the head's code opened, and the base's not."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from evalharness.findings import Finding, count
from evalharness.integrity.case_texts import MANY_CASES, TextSearch
from evalharness.integrity.leaks import Leak, read_small_file
from evalharness.sides.ignored import repo_at
from evalharness.sides.reads import Opened, Opener, ReadLog
from evalharness.sides.trees import Tree
from evalharness.suites.suite import Suite

_HINT = "Code that reads a suite's cases has its answers. Give it data of its own."
_INSTALLED = re.compile("/(node_modules|site-packages|dist-packages)/")


class OpenedCases:
    """Watches one frozen suite's code on both sides. Make it before any code runs."""

    def __init__(
        self, suite: Suite, base: Tree, head: Tree, if_opened: Sequence[Leak]
    ) -> None:
        self._suite = suite
        self._file = suite.document.path
        self._base = base
        self._head = head
        self._if_opened = [leak for leak in if_opened if leak.suite == self._file]
        # A checkout lies in a scratch folder, which is removed with all that it holds.
        self.base_log = ReadLog(base.top.parent)
        self.head_log = ReadLog(base.top.parent)
        # Known by their bytes, so that any copy counts, wherever it lies.
        self._frozen: dict[bytes, str] = {}
        for name in (self._file, suite.cases_file):
            for top in (base.top, head.top, head.home):
                if (top / name).is_file():
                    self._frozen[(top / name).read_bytes()] = name
        self._frozen_sizes = set(map(len, self._frozen))

    def by_side(self) -> tuple[Opened, Opened]:
        return self.base_log.opened(), self.head_log.opened()

    def leaks(self) -> list[Leak]:
        """By what the sides have opened so far."""
        by_base, by_head = self.by_side()
        frozen_by_base = self._readers_of_frozen(by_base)
        frozen_by_head = self._readers_of_frozen(by_head)
        leaks = []
        for name, readers in frozen_by_head.items():
            for reader in self._new_readers(frozen_by_base.get(name, set()), readers):
                leaks.append(self._read_of_frozen(name, reader))
        if leaks:
            return leaks

        # A line that opens the suite too, as it did at the base, indexes everything.
        indexing = set().union(*frozen_by_head.values())
        files = [file for file, readers in by_head.items() if readers - indexing]
        return list(self._in_other_files(files, by_base))

    def _readers_of_frozen(self, opened: Opened) -> dict[str, set[Opener]]:
        readers: dict[str, set[Opener]] = {}
        for file, its_readers in opened.items():
            if _size(file) not in self._frozen_sizes:
                continue
            if name := self._frozen.get(file.read_bytes()):
                readers.setdefault(name, set()).update(its_readers)
        return readers

    def _new_readers(
        self, at_base: set[Opener], at_head: set[Opener]
    ) -> list[Opener | None]:
        """Code that read it at the base may move, but no further file may join it."""
        before = self._first_lines(at_base)
        now = self._first_lines(at_head)
        if at_base and len(now) <= max(1, len(before)):
            return []
        return [now[name] for name in now if name not in before] or [None]

    def _first_lines(self, readers: set[Opener]) -> dict[str, Opener]:
        """By the name of each of the project's files among them."""
        lines: dict[str, Opener] = {}
        for source, line in sorted(readers):
            name = self._name_of(Path(source))
            if name and not _INSTALLED.search(source):
                lines.setdefault(name, Opener(name, line))
        return lines

    def _read_of_frozen(self, name: str, reader: Opener | None) -> Leak:
        message = f"this change makes the code under test read the frozen `{name}`"
        path, line = reader or (name, None)
        finding = Finding("case-leaked", "warning", message, path, line, hint=_HINT)
        return Leak(finding, self._file, [case.id for case in self._suite.cases])

    def _in_other_files(self, files: list[Path], by_base: Opened) -> Iterator[Leak]:
        names_at_base = set(map(self._name_of, by_base))
        in_old_files = []
        for file in files:
            name = self._name_of(file)
            if name is None:
                continue
            pasted = [leak for leak in self._if_opened if leak.finding.path == name]
            old = [] if name in names_at_base else self._in_old_file(name, file)
            if (pasted or old) and not _has_copy(by_base, file):  # or it was renamed
                yield from pasted
                in_old_files += old
        # Together, since a copy of the cases may have been split into small files.
        ids = {key for leak in in_old_files for key in leak.case_ids}
        if len(ids) >= MANY_CASES:
            yield from in_old_files

    def _in_old_file(self, name: str, file: Path) -> list[Leak]:
        """An earlier change may have added it while nothing opened it."""
        if name not in self._tracked_at_base:  # such as a cache that the code wrote
            return []
        ids = set()
        for found in self._search.find(read_small_file(file)):
            # An answer may well be in the documents that the code is meant to look up.
            if found.text.role != "an expected value":
                ids.add(found.text.case)
        message = (
            "this change makes the code under test open this file, which holds "
            f"{count(ids, 'frozen case')} ({self._file})"
        )
        finding = Finding("case-leaked", "warning", message, name, hint=_HINT)
        return [Leak(finding, self._file, ids)] if ids else []

    @cached_property
    def _tracked_at_base(self) -> set[str]:
        return set(repo_at(self._base.top).nul_fields("ls-files", "-z"))

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch([self._suite])

    def _name_of(self, file: Path) -> str | None:
        """Its path in the repository, whichever tree it lies in."""
        for top in (self._base.top, self._head.top, self._head.home):
            if file.is_relative_to(top):
                return file.relative_to(top).as_posix()
        return None


def _has_copy(files: Collection[Path], file: Path) -> bool:
    size = _size(file)
    alike = (each for each in files if _size(each) == size)
    return read_small_file(file) in map(read_small_file, alike)


def _size(file: Path) -> int | None:
    """None where the code has removed it since, or cannot have read it."""
    try:
        with file.open("rb") as stream:
            return stream.seek(0, os.SEEK_END)
    except OSError:
        return None

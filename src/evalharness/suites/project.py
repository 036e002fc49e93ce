"""A project: its root, its config and its suites."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import InputError, did_you_mean, input_error
from evalharness.formats.recognising import looks_like_suite
from evalharness.suites.config import Config, SuiteConfig
from evalharness.suites.datasets import rows_path
from evalharness.suites.documents import Document
from evalharness.suites.loading import load_suite
from evalharness.suites.parsing import read_document
from evalharness.suites.suite import Suite
from evalharness.suites.validating import validated
from evalharness.system.files import CONFIG_FILE
from evalharness.system.git import Repo

ROOT_MARKERS = (CONFIG_FILE, ".evalharness")


class Entry(NamedTuple):
    """A suite's name and settings, before its file is read."""

    name: str
    settings: SuiteConfig
    configured: bool


class Project(NamedTuple):
    root: Path
    top: Path  # the root of the checkout that holds it; outside git, its own root
    config: Config
    config_document: Document | None

    @classmethod
    def find(cls, start: Path, repo: Repo | None) -> "Project":
        """The project around the folder `start`, which is in `repo`."""
        root = find_root(start, repo)
        return cls.at(root, repo.top if repo else root)

    @classmethod
    def at(cls, root: Path, top: Path) -> "Project":
        file = root / CONFIG_FILE
        if not file.exists():
            return cls(root, top, Config.model_construct(), None)
        document = read_document(file, _relative(file, top))
        return cls(root, top, load_config(document), document)

    @property
    def prefix(self) -> str:
        """What to put before a path of the project's to make it the repository's."""
        if self.root == self.top:
            return ""
        return self.root.relative_to(self.top).as_posix() + "/"

    def show(self, path: Path) -> str:
        """A file's name in messages."""
        return _relative(path, self.top)

    def load(self, entry: Entry) -> Suite:
        return load_suite(self.root / entry.settings.file, self.root, self.show)

    def entries(self, frozen: Mapping[str, str]) -> list[Entry]:
        """The suites that are configured, frozen, or directly in `fixtures/`.

        `frozen` gives the file of each frozen suite, by its name.
        """
        entries = {}
        for name, settings in self.config.suites.items():
            entries[name] = Entry(name, settings, configured=True)
        files = {settings.file for settings in self.config.suites.values()}

        discovered = self._suites_in_fixtures(skip=files | set(frozen.values()))
        for name, file in [*frozen.items(), *discovered]:
            if file in files:
                continue
            files.add(file)
            if name in entries:  # two files with one stem must both be run
                name = file
            entries[name] = self._unconfigured(name, file)
        return list(entries.values())

    def select(self, wanted: Sequence[str], frozen: Mapping[str, str]) -> list[Entry]:
        """The suites that the user named, each by its name or its file."""
        known = self.entries(frozen)
        chosen: list[Entry] = []
        for word in wanted:
            matches = [entry for entry in known if entry.name == word]
            if not matches:
                matches = self._entries_for_file(Path(word), known, chosen)
            if not matches:
                self.refuse_group(word)
                raise _unknown_suite(word, known)
            chosen += [entry for entry in matches if entry not in chosen]
        return chosen

    def refuse_group(self, name: str) -> None:
        """For a command that takes a suite. Raises InputError for a group's name."""
        if group := self.config.groups.get(name):
            message = f"`{name}` is a group, and this takes a suite"
            hint = f"Name its members: {', '.join(group.suites)}."
            raise input_error("unknown-suite", message, hint=hint)

    def _entries_for_file(
        self, path: Path, known: list[Entry], chosen: list[Entry]
    ) -> list[Entry]:
        """The known entries that have this file, or else a new one."""
        if not path.exists() or path.is_dir():
            return []
        # A link at the path's end stays a link.
        file = _relative(path.parent.resolve() / path.name, self.root)
        if matches := [entry for entry in known if entry.settings.file == file]:
            return matches
        for entry in known:
            if rows_path(self.root / entry.settings.file) == self.root / file:
                raise _rows_are_no_suite(file, entry)
        stem_is_taken = any(entry.name == path.stem for entry in chosen)
        name = file if stem_is_taken else path.stem
        return [self._unconfigured(name, file)]

    def _unconfigured(self, name: str, file: str) -> Entry:
        settings = self.config.inherited_by(SuiteConfig.model_construct(file=file))
        return Entry(name, settings, configured=False)

    def _suites_in_fixtures(self, skip: set[str]) -> list[tuple[str, str]]:
        """The name and the file of each."""
        suites = []
        for path in sorted((self.root / "fixtures").glob("*")):
            file = f"fixtures/{path.name}"
            if file not in skip and looks_like_suite(path):
                suites.append((path.stem, file))
        files = [*skip, *(file for _name, file in suites)]
        if not suites or len(files) == 1:  # no file is its own rows file
            return suites
        # Rows may have any keys, and so look like a suite.
        rows = {rows_path(self.root / file) for file in files}
        return [(name, file) for name, file in suites if self.root / file not in rows]


def _rows_are_no_suite(file: str, owner: Entry) -> InputError:
    message = f"this file holds the rows of `{owner.name}`, and is no suite"
    hint = f"Name the data set: {owner.settings.file}"
    return input_error("not-a-suite", message, path=file, hint=hint)


def _unknown_suite(word: str, known: list[Entry]) -> InputError:
    names = [entry.name for entry in known]
    if names:
        hint = did_you_mean(word, names) or f"The suites here are: {', '.join(names)}."
    else:
        hint = "Check the path."
    message = f"`{word}` is neither a suite's name nor a file"
    return input_error("unknown-suite", message, hint=hint)


def load_config(document: Document) -> Config:
    return validated(Config, document)


def find_root(start: Path, repo: Repo | None) -> Path:
    """The nearest folder that has a marker or is the repository's top, else `start`."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if any((folder / marker).exists() for marker in ROOT_MARKERS):
            return folder
        if repo and folder == repo.top:
            return folder
    return start


def _relative(path: Path, folder: Path) -> str:
    """A path outside the folder stays absolute."""
    path = Path(os.path.abspath(path))
    if path.is_relative_to(folder):
        path = path.relative_to(folder)
    return path.as_posix()

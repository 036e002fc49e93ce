"""A project: its root, its config and its suites."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalharness.expressions import parse_path
from evalharness.files import CONFIG_FILE
from evalharness.findings import InputError, did_you_mean, input_error
from evalharness.git import Repo
from evalharness.recognising import looks_like_suite
from evalharness.suites.config import Config, SuiteConfig
from evalharness.suites.documents import Document
from evalharness.suites.explain import validated
from evalharness.suites.loading import Suite, load_suite
from evalharness.suites.parsing import read_document

ROOT_MARKERS = (CONFIG_FILE, ".evalharness")


@dataclass(frozen=True)
class Entry:
    """A suite's name and settings, before its file is read."""

    name: str
    settings: SuiteConfig
    configured: bool


@dataclass(frozen=True)
class Project:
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
        return (
            ""
            if self.root == self.top
            else f"{self.root.relative_to(self.top).as_posix()}/"
        )

    def show(self, path: Path) -> str:
        """A file's name in messages."""
        return _relative(path, self.top)

    def load(self, entry: Entry) -> Suite:
        return load_suite(self.root / entry.settings.file, self.root, self.show)

    def entries(self, frozen: Mapping[str, str]) -> list[Entry]:
        """The suites that are configured, frozen (name -> file), or directly in `fixtures/`."""
        found = {
            name: Entry(name, settings, True)
            for name, settings in self.config.suites.items()
        }
        files = {entry.settings.file for entry in found.values()}
        loose = (
            (path.stem, f"fixtures/{path.name}")
            for path in self._suites_in_fixtures(files, frozen)
        )
        for name, file in (*frozen.items(), *loose):
            if file not in files:
                files.add(file)
                name = (
                    file if name in found else name
                )  # two files with one stem must both be run
                found[name] = self._unconfigured(name, file)
        return list(found.values())

    def select(self, wanted: Sequence[str], frozen: Mapping[str, str]) -> list[Entry]:
        """The suites that the user named, each by its name or its file."""
        known = self.entries(frozen)
        chosen: list[Entry] = []
        for word in wanted:
            matches = [entry for entry in known if entry.name == word]
            if not matches and Path(word).exists() and not Path(word).is_dir():
                file = _relative(
                    Path(word).parent.resolve() / Path(word).name, self.root
                )
                matches = [entry for entry in known if entry.settings.file == file]
                taken = any(entry.name == Path(word).stem for entry in chosen)
                matches = matches or [
                    self._unconfigured(file if taken else Path(word).stem, file)
                ]
            if not matches:
                names = [entry.name for entry in known]
                listing = (
                    f"The suites here are: {', '.join(names)}."
                    if names
                    else "Check the path."
                )
                hint = did_you_mean(word, names) or listing
                raise input_error(
                    "unknown-suite",
                    f"`{word}` is neither a suite's name nor a file",
                    hint=hint,
                )
            chosen += [entry for entry in matches if entry not in chosen]
        return chosen

    def _unconfigured(self, name: str, file: str) -> Entry:
        return Entry(
            name,
            self.config.inherited_by(SuiteConfig.model_construct(file=file)),
            False,
        )

    def _suites_in_fixtures(
        self, configured: set[str], frozen: Mapping[str, str]
    ) -> list[Path]:
        known = configured | set(frozen.values())
        files = sorted((self.root / "fixtures").glob("*"))
        return [
            path
            for path in files
            if f"fixtures/{path.name}" not in known and looks_like_suite(path)
        ]


def load_config(document: Document) -> Config:
    config = validated(Config, document)
    for at, settings in (
        ((), config),
        *((("suites", name), each) for name, each in config.suites.items()),
    ):
        for key in ("results", "path"):
            try:
                parse_path(getattr(settings.searcher, key, None) or "")
            except ValueError as error:
                message = f"the searcher's `{key}` {error}"
                raise InputError(
                    document.finding(
                        [*at, "searcher", key], "invalid-value", "error", message
                    )
                ) from None
    return config


def find_root(start: Path, repo: Repo | None) -> Path:
    start = start.resolve()
    for folder in (start, *start.parents):
        if any((folder / marker).exists() for marker in ROOT_MARKERS) or (
            repo and folder == repo.top
        ):
            return folder
    return start


def _relative(path: Path, folder: Path) -> str:
    path = Path(os.path.abspath(path))
    return (
        path.relative_to(folder) if path.is_relative_to(folder) else path
    ).as_posix()

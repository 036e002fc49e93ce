"""Folders for a searcher to search: a tree's own, a fetched one, or a copy."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from evalharness.findings import InputError
from evalharness.privacy.masking import without_credentials
from evalharness.sides.checkout import check_out
from evalharness.sides.fetching import fetch_corpus
from evalharness.sides.trees import SetupFailure, Tree
from evalharness.suites.config import GitCorpus
from evalharness.system.files import real_path
from evalharness.system.git import Repo
from evalharness.targets.corpus import list_files


@dataclass(frozen=True)
class CorpusFolder:
    path: Path  # absolute. It may not exist.
    label: str  # for the report's Method
    failure: SetupFailure | None = None  # where it could not be fetched


class Corpora:
    """Makes them in the command's scratch folder."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._failures: dict[tuple[str, str, str | None], SetupFailure] = {}
        self._copies: list[Path] = []

    def of_tree(self, corpus: str | GitCorpus, tree: Tree) -> CorpusFolder:
        """The tree's own folder, or a new copy of the repository."""
        if isinstance(corpus, str):
            return CorpusFolder(real_path(tree.root / corpus), corpus)
        destination = self._new_folder() / "corpus"
        failure = self._fetch(corpus, tree, destination)
        label = f"{without_credentials(corpus.git)} at {corpus.commit}"
        if corpus.path:
            label += f", folder {corpus.path}"
        return CorpusFolder(destination, label, failure)

    def fetch_error(
        self, corpus: str | GitCorpus, tree: Tree, *, use_cache: bool = True
    ) -> InputError | None:
        if isinstance(corpus, str):
            return None
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            try:
                fetch_corpus(_located(corpus, tree), Path(folder), use_cache=use_cache)
            except InputError as error:
                return error
        return None

    def from_commit(self, repo: Repo, commit: str, folder: str) -> Path:
        """A new copy of a folder, given from the repository's root."""
        top = self._new_folder() / repo.top.name
        check_out(repo, commit, top, only="" if folder == "." else folder)
        return top / folder

    def copy_of(self, source: Path) -> Path:
        copy = self._new_folder() / source.name
        copy.mkdir()
        for file in list_files(source):
            (copy / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / file, copy / file)
        return copy

    def remove_copies(self) -> None:
        """For when a suite has ended, so that many suites need the room of one."""
        while self._copies:
            shutil.rmtree(self._copies.pop(), ignore_errors=True)

    def _fetch(
        self, corpus: GitCorpus, tree: Tree, destination: Path
    ) -> SetupFailure | None:
        """Where the network fails, only the suites that need it get errors."""
        corpus = _located(corpus, tree)
        key = corpus.git, corpus.commit, corpus.path
        if key not in self._failures:
            try:
                fetch_corpus(corpus, destination)
            except InputError as error:
                first = error.findings[0]
                failure = SetupFailure(first.message, hint=first.hint)
                self._failures[key] = failure
        return self._failures.get(key)

    def _new_folder(self) -> Path:
        self._copies.append(Path(tempfile.mkdtemp(dir=self._scratch)))
        return self._copies[-1]


def _located(corpus: GitCorpus, tree: Tree) -> GitCorpus:
    """A repository's path counts from the user's own project."""
    local = tree.home / tree.prefix / corpus.git
    if os.path.isdir(local):
        return corpus.model_copy(update={"git": str(local)})
    return corpus

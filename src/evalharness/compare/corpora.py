"""The folder that each side of a comparison searches.

A user's searcher may keep an index in the corpus. So each side gets a copy of its own,
or the head would answer from the index that the base built.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evalharness.compare.pairing import PairedSuite
from evalharness.files import real_path
from evalharness.findings import Finding, InputError
from evalharness.git import Repo
from evalharness.plan.plans import Plan
from evalharness.sides.corpora import Corpora, CorpusFolder
from evalharness.sides.trees import Tree
from evalharness.suites.config import GitCorpus


class SideCorpora(NamedTuple):
    base: CorpusFolder | None = None
    head: CorpusFolder | None = None
    warning: Finding | None = None


class CorpusChooser:
    def __init__(self, repo: Repo, base_commit: str, scratch: Path) -> None:
        self._repo = repo
        self._commit = base_commit
        self._corpora = Corpora(scratch)

    def choose(self, pair: PairedSuite, base: Tree, head: Tree) -> SideCorpora:
        plan, corpus = pair.plan, pair.plan.settings.corpus
        if not plan.kind.needs_corpus:
            return SideCorpora()
        in_base = self._corpora.of_tree(corpus, base)
        in_head = self._corpora.of_tree(corpus, head)
        if not isinstance(corpus, str):  # each has fetched a copy
            return SideCorpora(in_base, in_head)
        base_has_it = in_base.path.is_dir()
        if plan.settings.corpus_from == "each" and (plan.gates or base_has_it):
            return SideCorpora(in_base, in_head)

        if plan.gates and base_has_it:
            committed = self._committed_folder(in_base.path, base)
            if committed:
                return self._from_commit(pair, in_base, committed)

        source = in_base if plan.gates else in_head
        if not source.path.is_dir():  # git may ignore it
            source = replace(source, path=real_path(head.home / head.prefix / corpus))
        return self._from_folder(pair, source)

    def fetch_error(
        self, corpus: str | GitCorpus, tree: Tree, *, use_cache: bool = True
    ) -> InputError | None:
        if isinstance(corpus, str):
            return None
        return self._corpora.fetch_error(corpus, tree, use_cache=use_cache)

    @contextmanager
    def opened(self, corpus: str | GitCorpus, tree: Tree) -> Iterator[Path | None]:
        """Its folder, if it can be had. Not for use while a suite runs."""
        folder = self._corpora.of_tree(corpus, tree)
        yield folder.path if folder.path.is_dir() and not folder.failure else None
        self.remove_copies()

    def remove_copies(self) -> None:
        self._corpora.remove_copies()

    def _from_commit(
        self, pair: PairedSuite, in_base: CorpusFolder, path: str
    ) -> SideCorpora:
        if _leaves_corpus_alone(pair):
            return SideCorpora(in_base, in_base)
        for_base = self._corpora.from_commit(self._repo, self._commit, path)
        for_head = self._corpora.from_commit(self._repo, self._commit, path)
        return SideCorpora(
            replace(in_base, path=for_base), replace(in_base, path=for_head)
        )

    def _from_folder(self, pair: PairedSuite, source: CorpusFolder) -> SideCorpora:
        if not source.path.is_dir():  # opening the suite says so
            return SideCorpora(source, source)
        warning = _unpinned(pair.plan) if pair.plan.gates else None
        if _leaves_corpus_alone(pair):
            return SideCorpora(source, source, warning)
        for_base = replace(source, path=self._corpora.copy_of(source.path))
        for_head = replace(source, path=self._corpora.copy_of(source.path))
        return SideCorpora(for_base, for_head, warning)

    def _committed_folder(self, folder: Path, base: Tree) -> str | None:
        """Its path from the top, if it is in the base's commit or a submodule."""
        if not folder.is_relative_to(base.top):
            return None
        relative = folder.relative_to(base.top)
        path = relative.as_posix()
        if path == ".":
            return path
        steps = [path, *(parent.as_posix() for parent in relative.parents[:-1])]
        ls_tree = ("--literal-pathspecs", "ls-tree", "-t", "-z", self._commit, "--")
        for entry in self._repo.nul_fields(*ls_tree, *steps):
            details, _, name = entry.partition("\t")
            is_submodule_above = name in steps and " commit " in details
            if name == path or is_submodule_above:
                return path
        return None


def _leaves_corpus_alone(pair: PairedSuite) -> bool:
    """Then the sides can share it."""
    is_built_in = pair.base.searcher == pair.head.searcher == "bm25"
    return is_built_in and not pair.base.setup


def _unpinned(plan: Plan) -> Finding:
    message = (
        f"the corpus `{plan.settings.corpus}` of `{plan.name}` is not in the base's "
        "commit, so nothing pins it"
    )
    hint = "Commit it, or name a repository: `corpus = { git = URL, commit = SHA }`."
    return Finding("corpus-unpinned", "warning", message, plan.file, hint=hint)

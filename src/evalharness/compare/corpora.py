"""The folder that each side of a comparison searches.

A user's searcher may keep an index in the corpus. So each side gets a copy of its own,
or the head would answer from the index that the base built.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evalharness.compare.pairing import PairedSuite
from evalharness.findings import Finding
from evalharness.plan.plans import Plan
from evalharness.plan.run_keys import hash_in_git
from evalharness.sides.corpora import Corpora, CorpusFolder
from evalharness.sides.trees import Tree
from evalharness.system.files import real_path
from evalharness.system.git import Repo


class SideCorpora(NamedTuple):
    base: CorpusFolder | None = None
    head: CorpusFolder | None = None
    warning: Finding | None = None


class CorpusChooser(Corpora):
    def __init__(self, repo: Repo, base_commit: str, scratch: Path) -> None:
        super().__init__(scratch)
        self._repo = repo
        self._commit = base_commit

    def choose(self, pair: PairedSuite, base: Tree, head: Tree) -> SideCorpora:
        plan, corpus = pair.plan, pair.plan.settings.corpus
        if not plan.kind.needs_corpus:
            return SideCorpora()
        in_base, in_head = self.of_tree(corpus, base), self.of_tree(corpus, head)
        if not isinstance(corpus, str):  # each has fetched a copy
            return SideCorpora(in_base, in_head)
        base_has_it = in_base.path.is_dir()
        if plan.settings.corpus_from == "each" and (plan.gates or base_has_it):
            return SideCorpora(in_base, in_head)

        source = in_base if plan.gates else in_head
        if not source.path.is_dir():  # git may ignore it
            source = replace(source, path=real_path(head.home / head.prefix / corpus))
        if not source.path.is_dir():  # opening the suite says so
            return SideCorpora(source, source)
        committed = self._committed_folder(source.path, base) if plan.gates else None
        warning = _unpinned(plan) if plan.gates and not committed else None
        is_built_in = pair.base.searcher == pair.head.searcher == "bm25"
        if is_built_in and not pair.base.setup:  # nothing writes to it
            return SideCorpora(source, source, warning)
        for_base = self._copy(source, committed)
        return SideCorpora(for_base, self._copy(source, committed), warning)

    def _copy(self, source: CorpusFolder, committed: str | None) -> CorpusFolder:
        if committed:
            copy = self.from_commit(self._repo, self._commit, committed)
        else:
            copy = self.copy_of(source.path)
        return replace(source, path=copy)

    def _committed_folder(self, folder: Path, base: Tree) -> str | None:
        """Its path from the top, if it is in the base's commit or a submodule."""
        if not folder.is_relative_to(base.top):
            return None
        path = folder.relative_to(base.top).as_posix()
        if path == "." or hash_in_git(self._repo, self._commit, path):
            return path
        return None


def _unpinned(plan: Plan) -> Finding:
    message = (
        f"the corpus `{plan.settings.corpus}` of `{plan.name}` is not in the base's "
        "commit, so nothing pins it"
    )
    hint = "Commit it, or name a repository: `corpus = { git = URL, commit = SHA }`."
    return Finding("corpus-unpinned", "warning", message, plan.file, hint=hint)

"""What decides a suite's scores, besides its cases and the code under test.

Runs under different conditions measure different things, however alike their cases.
"""

import posixpath
from pathlib import PurePosixPath
from typing import Any

from evalharness.git import Repo
from evalharness.integrity.records import Record
from evalharness.plan.plans import Plan
from evalharness.sides.trees import Tree
from evalharness.suites.digests import digest_of

_DIGEST_LENGTH = 16


def conditions_of(
    plan: Plan, judge_model: str, repo: Repo, tree: Tree, corpus_commit: str
) -> str | None:
    """A digest, or None where the cases say it all.

    `corpus_commit` is the one that a corpus in this repository was taken from.
    """
    conditions: dict[str, Any] = {}
    if plan.kind.needs_corpus:
        conditions["corpus"] = _corpus(plan, repo, tree, corpus_commit)
        conditions["contamination_min"] = plan.settings.contamination_min
    if plan.kind.judge_calls_per_case:
        conditions["judge"] = judge_model
    if plan.record and plan.record.extras:
        conditions["frozen_with"] = _extra_files(plan.record)
    return digest_of(conditions)[:_DIGEST_LENGTH] if conditions else None


def _corpus(plan: Plan, repo: Repo, tree: Tree, commit: str) -> object:
    corpus = plan.settings.corpus
    if not isinstance(corpus, str):
        return [corpus.commit, corpus.path]  # any address gives the same files
    folder = posixpath.normpath(tree.prefix + corpus)
    if _is_under_test(plan, tree, folder):
        return folder
    return [folder, _hash_in_git(repo, commit, folder)]


def _is_under_test(plan: Plan, tree: Tree, folder: str) -> bool:
    """Then its files change with the code, and every commit would be a revision."""
    if plan.settings.corpus_from == "each":
        return True
    entry_points = plan.kind.entry_points(plan.settings, tree)
    code = [tree.prefix, *filter(None, map(tree.relative, entry_points))]
    return any(PurePosixPath(path).is_relative_to(folder) for path in code)


def _hash_in_git(repo: Repo, commit: str, folder: str) -> str | None:
    """The folder's, or that of the submodule that it is in. None if it is untracked."""
    if folder.split("/")[0] in ("", ".."):  # outside the repository
        return None
    above = [str(parent) for parent in PurePosixPath(folder).parents[:-1]]
    ls_tree = ("--literal-pathspecs", "ls-tree", "-t", "-z", commit, "--")
    for entry in repo.nul_fields(*ls_tree, folder, *above):
        details, _, name = entry.partition("\t")
        _mode, kind, object_id = details.split()
        if name == folder or (name in above and kind == "commit"):
            return object_id
    return None


def _extra_files(record: Record) -> dict[str, str]:
    """Those that `freeze --with` named, such as a scorer's helpers."""
    return {
        path: fingerprint.sha256
        for path, fingerprint in record.files.items()
        if any(PurePosixPath(path).is_relative_to(extra) for extra in record.extras)
    }

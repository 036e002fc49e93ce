"""The folder that each side searches."""

import shutil
from pathlib import Path

from evalharness.compare.pairing import Pair
from evalharness.files import real_path
from evalharness.findings import Finding
from evalharness.git import Repo
from evalharness.runner.context import RunContext
from evalharness.sides.checkout import check_out
from evalharness.sides.trees import Tree
from evalharness.suites.config import GitCorpus


def corpora_for(
    pair: Pair,
    base: Tree,
    head: Tree,
    repo: Repo,
    commit: str,
    bench: RunContext,
    findings: list[Finding],
) -> tuple[Path, Path]:
    """The base's corpus and the head's. `commit` is the base's.

    A user's searcher may keep an index in the corpus. Each side gets a copy of its own, or the head would
    answer from the index that the base built.
    """
    plan, corpus = pair.plan, pair.plan.settings.corpus
    if isinstance(corpus, GitCorpus):
        return bench.fetch(corpus, base), bench.fetch(corpus, head)
    in_base, in_head = (real_path(tree.root / corpus) for tree in (base, head))
    if plan.settings.corpus_from == "each" and (plan.gates or in_base.is_dir()):
        return in_base, in_head
    built_in = (
        pair.base.searcher == pair.head.searcher == "bm25" and not pair.base.setup
    )
    path = (
        in_base.relative_to(base.top).as_posix()
        if in_base.is_relative_to(base.top)
        else None
    )
    if plan.gates and path and in_base.is_dir() and _is_committed(repo, commit, path):
        if built_in:
            return in_base, in_base
        copies = bench.folder() / repo.top.name, bench.folder() / repo.top.name
        for copy in copies:
            check_out(repo, commit, copy, only="" if path == "." else path)
        return copies[0] / path, copies[1] / path
    at_home = real_path(head.home / head.prefix / corpus)
    source = next(
        filter(Path.is_dir, (in_base if plan.gates else in_head, at_home)), at_home
    )
    if plan.gates and source.is_dir():
        message = f"the corpus `{corpus}` of `{plan.name}` is not in the base's commit, so nothing pins it"
        hint = (
            "Commit it, or name a repository: `corpus = { git = URL, commit = SHA }`."
        )
        findings.append(
            Finding("corpus-unpinned", "warning", message, plan.file, hint=hint)
        )
    return (
        (source, source)
        if built_in or not source.is_dir()
        else (_copy(source, bench), _copy(source, bench))
    )


def _is_committed(repo: Repo, commit: str, path: str) -> bool:
    """Whether the folder is in the commit, or in one of its submodules."""
    parts = Path(path).parts
    ancestors = ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
    listing = repo.paths(
        "--literal-pathspecs", "ls-tree", "-t", "-z", commit, "--", *ancestors
    )
    entries = {
        name: details
        for details, _, name in (entry.partition("\t") for entry in listing)
    }
    return (
        path == "."
        or path in entries
        or any(" commit " in entries.get(name, "") for name in ancestors)
    )


def _copy(source: Path, bench: RunContext) -> Path:
    from evalharness.targets.corpus import list_files

    copy = bench.folder() / source.name
    copy.mkdir()
    for file in list_files(source):
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / file, copy / file)
    return copy

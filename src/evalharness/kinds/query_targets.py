"""What answers a suite's queries on one side: a searcher, or a saved run."""

import os
from collections.abc import Sequence
from pathlib import Path

from evalharness.findings import Finding
from evalharness.kinds.kind import RunSite
from evalharness.kinds.saved_run import SavedRun
from evalharness.suites.folder_labels import within_folder
from evalharness.suites.queries import Query
from evalharness.targets.searchers.asking import SearchRequest
from evalharness.targets.searchers.choose import choose_searcher
from evalharness.targets.searchers.paths import Roots
from evalharness.targets.searches import FoundFiles, Searches
from evalharness.targets.target import Target


def target_for(queries: list[Query], file: str, site: RunSite) -> Target[FoundFiles]:
    """`file` is the suite's name in messages. Raises InputError."""
    roots = _roots(site)
    if site.run_file:
        labelled = within_folder(queries, site.settings.corpus, site.corpus)
        return SavedRun(site.run_file, labelled, roots)
    assert site.corpus is not None
    searcher = choose_searcher(site.settings.searcher, site.workspace, site.corpus)
    requests = {query.id: _request(query) for query in queries}
    limit = site.settings.limit
    target = Searches(requests, searcher, roots, site.workspace, site.jobs, limit)
    if searcher.is_ours and _ids_are_no_files(queries, site.corpus):
        target.findings.append(_builtin_has_no_ids(file))
    return target


def _request(query: Query) -> SearchRequest:
    if query.expected_ids:
        return SearchRequest(query.query, "ids")
    return SearchRequest(query.query, "lines" if query.has_ranges else "files")


def _ids_are_no_files(queries: Sequence[Query], corpus: Path) -> bool:
    ids = {id_ for query in queries for id_ in query.expected_ids}
    return bool(ids) and not any(os.path.isfile(corpus / id_) for id_ in ids)


def _roots(site: RunSite) -> Roots:
    project = site.workspace.root
    corpus = site.settings.corpus
    if not isinstance(corpus, str):
        # A searcher may count from the repository's root, as from a project's.
        folder = site.corpus or project / (corpus.path or ".")
        return Roots(folder, project, corpus.path)
    if site.corpus is None:
        return Roots(project, project, None)
    return Roots(site.corpus, project, corpus)


def _builtin_has_no_ids(file: str) -> Finding:
    message = "the built-in searcher returns paths, and no id in `expectedIds` is one"
    hint = "Name a `searcher` that returns these ids, or pass `--run-file`."
    return Finding("labels-are-ids", "warning", message, file, hint=hint)

"""Whether a set's labels are ids or paths, and the paths in their plain form."""

import re
from collections.abc import Sequence

from evalharness.authoring.importing.corpus import CorpusPaths
from evalharness.authoring.importing.gathering import ImportedQuery
from evalharness.authoring.importing.labels import (
    is_file,
    is_web_page,
    looks_like_id,
    spans_in,
    whole_file,
)
from evalharness.authoring.importing.remarks import Remark, Remarks
from evalharness.findings import Finding
from evalharness.line_ranges import read_span

# `a.py::Cart` or `a.py (why)`, but not `./a.py`, which is not worth a remark.
_LEADING_DOT = re.compile(r"^\.[/\\]")

_READ_AS_IDS = Remark(
    "labels-are-ids",
    "note",
    "read all labels as ids, for a searcher to return exactly, since most are like",
    "If they are paths, pass `--labels exact` or `--labels patterns`.",
)
_MAY_BE_IDS = Remark(
    "labels-are-ids",
    "warning",
    "read as paths, though they look like ids of documents",
    "To compare all labels exactly as they are written, pass `--labels ids`.",
)
_SHORTENED = Remark("label-shortened", "note", "kept only the file of")


def settle_labels(
    queries: Sequence[ImportedQuery], forced: str | None, corpus: CorpusPaths | None
) -> tuple[bool, list[Finding]]:
    """Whether the labels are ids. If they are not, it rewrites them as paths."""
    remarks = Remarks()
    if forced == "ids":
        return True, []

    like_ids = []
    total = 0
    for query in queries:
        for label in query.grades:
            total += 1
            if not forced and _is_id(label, query, corpus):
                like_ids.append((query, label))
    keys_say_ids = all(query.written_as == "ids" for query in queries if query.grades)
    if like_ids and keys_say_ids:
        return True, []
    are_ids = len(like_ids) > total / 2
    for query, label in like_ids:
        remarks.add(_READ_AS_IDS if are_ids else _MAY_BE_IDS, query.row, label)
    if not are_ids:
        for query in queries:
            _rewrite_as_paths(query, remarks)
    return are_ids, remarks.findings()


def _is_id(label: str, query: ImportedQuery, corpus: CorpusPaths | None) -> bool:
    if query.written_as == "fragments":
        return False
    path = read_span(label).path
    if corpus and corpus.find(path):
        return False
    if query.written_as == "ids":  # TREC's `doc-id` may hold plain paths
        return is_web_page(label) or not is_file(path)
    return looks_like_id(label)


def _rewrite_as_paths(query: ImportedQuery, remarks: Remarks) -> None:
    if query.written_as == "ids":
        return
    written, query.grades = query.grades, {}
    query.negatives = [whole_file(label.removeprefix("!")) for label in query.negatives]
    for label, grade in written.items():
        if label.startswith("!"):  # as in a .gitignore
            query.negatives.append(whole_file(label[1:]))
            continue
        spans = spans_in(label)
        is_shorter = len(spans[0].path) < len(_LEADING_DOT.sub("", label))
        if is_shorter and not spans[0].lines:
            remarks.add(_SHORTENED, query.row, label)
        for span in map(str, spans):
            query.grades[span] = max(grade, query.grades.get(span, 0))

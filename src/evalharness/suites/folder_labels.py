"""Labels for a corpus that is one folder of a repository."""

import os
from collections.abc import Sequence
from pathlib import Path

from evalharness.line_ranges import read_span
from evalharness.suites.config import GitCorpus
from evalharness.suites.queries import Query


def within_folder(
    queries: Sequence[Query], setting: str | GitCorpus, corpus: Path | None
) -> list[Query]:
    """Makes the labels that count from the repository's root relative to the corpus."""
    if isinstance(setting, str) or setting.path is None:
        return list(queries)
    return [
        query.with_files(
            {
                relative_label(label, setting, corpus): grade
                for label, grade in query.expected_files.items()
            }
        )
        for query in queries
    ]


def relative_label(label: str, setting: str | GitCorpus, corpus: Path | None) -> str:
    """For one of `expectedFiles`."""
    if isinstance(setting, str) or setting.path is None:
        return label
    # The folder `lib` may hold a `lib` of its own.
    if corpus and os.path.isfile(corpus / read_span(label).path):
        return label
    return label.removeprefix(f"{setting.path}/")

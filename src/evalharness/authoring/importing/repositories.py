"""Which repository each query of a source is about."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.gathering import ImportedQuery
from evalharness.authoring.importing.keys import GROUP, words
from evalharness.authoring.importing.remarks import listed
from evalharness.authoring.importing.rows import QueryOrigin, Row
from evalharness.findings import Finding
from evalharness.line_ranges import read_span

_REPOSITORY_KEYS = {
    (noun, *rest)
    for noun in ("repo", "repository", "codebase")
    for rest in ((), ("url",), ("name",))
}
_COMMIT_KEYS = {("commit",), ("base", "commit"), ("revision",), ("sha",), ("ref",)}
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]+")
_HOW_TO_SPLIT = "To write a suite for each, pass a folder: `--to fixtures/`."


def origin_in(fields: Any) -> QueryOrigin | None:
    """From the keys of a query, or those at the top of its file."""
    if not isinstance(fields, Mapping):
        return None
    repository = _text_under(fields, _REPOSITORY_KEYS)
    if repository is None:
        return None
    return QueryOrigin(repository, _text_under(fields, _COMMIT_KEYS))


def _text_under(fields: Mapping[str, Any], names: set[tuple[str, ...]]) -> str | None:
    for key, value in fields.items():
        own_words = words(key.rpartition(".")[2])
        if own_words in names and isinstance(value, str) and value.strip():
            return value.strip()
    return None


def rows_by_repository(rows: Sequence[Row], source: Path) -> dict[str, list[Row]]:
    """By the name for its suite. A file that names no repository stands for one."""
    by_repository: dict[str, list[Row]] = {}
    for row in rows:
        repository = row.origin.repository if row.origin else _own_part(row, source)
        by_repository.setdefault(repository, []).append(row)
    names = _suite_names(list(by_repository))
    return {
        name: _without_file_category(own_rows)
        for name, own_rows in zip(names, by_repository.values(), strict=True)
    }


def _own_part(row: Row, source: Path) -> str:
    """The file or the folder that holds the row, right under the source."""
    file = Path(row.path)
    if file.parent == source or not file.parent.is_relative_to(source):
        part, holder = file.stem, file.parent
    else:
        part, holder = file.relative_to(source).parts[0], source
    # Every BEIR or TREC set calls its labels so.
    return holder.resolve().name if part.lower() == "qrels" else part


def _suite_names(repositories: list[str]) -> list[str]:
    """`https://host/org/app.git` gives `app`, and a second of that name `app-2`."""
    names: list[str] = []
    uses: Counter[str] = Counter()
    for repository in repositories:
        last = repository.rstrip("/").rpartition("/")[2].removesuffix(".git")
        name = stem = _NOT_IN_NAME.sub("-", last).strip("-_")[:60] or "suite"
        while uses[name.lower()]:  # some file systems ignore case
            uses[stem.lower()] += 1
            name = f"{stem}-{uses[stem.lower()]}"
        uses[name.lower()] += 1
        names.append(name)
    return names


def _without_file_category(rows: list[Row]) -> list[Row]:
    """A file's name is no category in a suite that holds that file alone."""
    if len({row.fields.get(GROUP) for row in rows}) > 1:
        return rows
    return [
        replace(
            row, fields={key: row.fields[key] for key in row.fields if key != GROUP}
        )
        for row in rows
    ]


def mixed_repositories(
    queries: Sequence[ImportedQuery], shown: str, *, has_corpus: bool
) -> list[Finding]:
    """A warning for one suite that would need several corpora."""
    origins = [query.row.origin for query in queries]
    named = list(dict.fromkeys(origin.repository for origin in origins if origin))
    if len(named) > 1:
        message = f"its queries belong to several repositories: {listed(named)}"
    elif not named and not has_corpus and _files_share_no_label(queries):
        message = "its files share no label, so they may be for different repositories"
    else:
        return []
    rule = "several-repositories"
    return [Finding(rule, "warning", message, shown, hint=_HOW_TO_SPLIT)]


def _files_share_no_label(queries: Sequence[ImportedQuery]) -> bool:
    labels: dict[str, set[str]] = {}
    for query in queries:
        paths = (read_span(label).path for label in query.grades)
        labels.setdefault(query.row.path, set()).update(paths)
    if len(labels) in (1, len(queries)):  # files of one query seldom share any
        return False
    # Any two repositories may both have a `README.md`.
    uses = Counter(path for paths in labels.values() for path in paths if "/" in path)
    return max(uses.values(), default=1) == 1

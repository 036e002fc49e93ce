"""The steps of an import, from a source to the text of a valid suite."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.corpus import CorpusPaths
from evalharness.authoring.importing.expectations import build_cases
from evalharness.authoring.importing.gathering import gather_queries
from evalharness.authoring.importing.keys import KEY_AS_QUERY, LAYOUT
from evalharness.authoring.importing.mapping import assign_roles
from evalharness.authoring.importing.query_texts import read_query_texts
from evalharness.authoring.importing.remarks import listed
from evalharness.authoring.importing.repositories import mixed_repositories
from evalharness.authoring.importing.rows import Row
from evalharness.authoring.importing.sources import read_source
from evalharness.authoring.importing.writing import suite_text
from evalharness.files import MAX_FILE_BYTES
from evalharness.findings import Finding, InputError, input_error
from evalharness.suites.loading import parse_suite

# `17`, `q17`, `task_17`
_QUERY_ID = re.compile(r"[A-Za-z_-]*\d+")


@dataclass(frozen=True)
class Conversion:
    queries: list[dict[str, Any]]
    roles: dict[str, str]  # the source's key -> what it became
    texts_file: Path | None  # the file that gave the queries' texts
    findings: list[Finding]

    def content(self, target: Path) -> bytes:
        """What to save, once it has read back as a valid suite. Raises InputError."""
        text = suite_text(self.queries, target.suffix.lower())
        data = text.encode("utf-8", "backslashreplace")
        if len(data) > MAX_FILE_BYTES:
            raise input_error(
                "too-large",
                f"the suite would be over {MAX_FILE_BYTES // 2**20} MiB",
                path=str(target),
                hint="Import a part of the source.",
            )
        try:
            parse_suite(data, str(target))
        except InputError as error:
            message = "not written, since it would have the errors above"
            hint = "Correct the source, or leave a key out with `--map KEY=skip`."
            not_saved = Finding("not-saved", "error", message, str(target), hint=hint)
            raise InputError(*error.findings, not_saved) from None
        return data


@dataclass(frozen=True)
class MappedSource:
    """A source's rows, and what their keys mean."""

    path: Path
    rows: list[Row]
    roles: dict[str, str]
    texts: dict[str, str]  # of the queries, by id
    texts_file: Path | None
    findings: list[Finding]

    def convert(
        self, rows: Sequence[Row], labels: str | None, corpus: Path | None
    ) -> Conversion:
        """These of its rows as a suite's queries. Raises InputError."""
        shown = str(self.path)
        queries, about_rows = gather_queries(rows, self.roles, self.texts)
        corpus_paths = CorpusPaths(corpus) if corpus else None
        cases, about_labels = build_cases(queries, labels, corpus_paths)
        findings = self.findings + about_rows + about_labels
        if not cases:
            message = "no query in it has both a text and a right file"
            place = shown if len(rows) == len(self.rows) else rows[0].path
            hint = _how_to_map(self.roles)
            error = Finding("no-queries", "error", message, place, hint=hint)
            raise InputError(*findings, error)
        if len(rows) == len(self.rows):
            findings += mixed_repositories(queries, shown, has_corpus=bool(corpus))
        return Conversion(cases, self.roles, self.texts_file, findings)


def convert(
    path: Path,
    chosen: Mapping[str, str],
    *,
    texts_file: Path | None = None,
    labels: str | None = None,
    corpus: Path | None = None,
) -> Conversion:
    """Read a source as the queries of one suite. Raises InputError.

    `labels` is "exact", "patterns" or "ids".
    """
    mapped = read(path, chosen, texts_file)
    return mapped.convert(mapped.rows, labels, corpus)


def read(
    path: Path, chosen: Mapping[str, str], texts_file: Path | None
) -> MappedSource:
    """`chosen` maps lowercase keys to roles. Raises InputError."""
    shown = str(path)
    source = read_source(path, chosen)
    findings = list(source.findings)
    roles = assign_roles(source.rows, chosen, shown)
    _check_roles(roles, shown)

    texts: dict[str, str] = {}
    texts_file = texts_file or source.texts_file
    if texts_file:
        texts, about_texts = read_query_texts(texts_file)
        findings += about_texts
    elif _has_only_ids(source.rows, roles):
        if _has_unknown_key(roles, chosen):  # which may hold the texts
            raise _missing_key("the query", roles, shown)
        findings.append(_no_query_text(shown))
    return MappedSource(path, source.rows, roles, texts, texts_file, findings)


def _check_roles(roles: Mapping[str, str], shown: str) -> None:
    filled = set(roles.values())
    if not filled & {"query", "id"}:
        raise _missing_key("the query", roles, shown)
    if not filled & {"files", "secondary"}:
        raise _missing_key("the right files", roles, shown)


def _has_only_ids(rows: Sequence[Row], roles: Mapping[str, str]) -> bool:
    if "query" not in roles.values():
        return True
    # `{"q1": LABELS}` has the layout of `{TEXT: LABELS}`.
    keys = (str(row.fields.get(KEY_AS_QUERY, "")) for row in rows)
    return all(map(_QUERY_ID.fullmatch, keys))


def _has_unknown_key(roles: Mapping[str, str], chosen: Mapping[str, str]) -> bool:
    skipped = [key for key, role in roles.items() if role == "skip"]
    return any(key.lower() not in chosen and key not in LAYOUT for key in skipped)


def _no_query_text(shown: str) -> Finding:
    message = "the source has no query texts, so each query is its id"
    hint = (
        "That serves `run --run-file`. "
        "For a searcher, pass `--queries FILE` or `--map KEY=query`."
    )
    return Finding("no-query-text", "warning", message, shown, hint=hint)


def _missing_key(what: str, roles: Mapping[str, str], shown: str) -> InputError:
    message = f"cannot tell which key holds {what}"
    return input_error("missing-key", message, path=shown, hint=_how_to_map(roles))


def _how_to_map(roles: Mapping[str, str]) -> str:
    return (
        "Say which with `--map KEY=query` and `--map KEY=files`. "
        f"The keys are {listed(list(roles), 30)}."
    )

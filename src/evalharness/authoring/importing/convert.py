"""The steps of an import, from a source to the text of a valid suite."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.drafts import Draft, Remarks, gather
from evalharness.authoring.importing.expectations import Corpus, Expectations
from evalharness.authoring.importing.keys import KEY_AS_QUERY, LAYOUT
from evalharness.authoring.importing.mapping import assign_roles, listed
from evalharness.authoring.importing.sources import read_source, read_texts
from evalharness.authoring.importing.writing import suite_text
from evalharness.files import MAX_FILE_BYTES
from evalharness.findings import Finding, InputError, input_error
from evalharness.suites.loading import parse_suite

_ID = re.compile(r"[A-Za-z_-]*\d+")


@dataclass(frozen=True)
class Conversion:
    queries: list[dict[str, Any]]
    roles: dict[str, str]  # the source's key -> what it became
    texts: Path | None  # the file that gave the queries' texts
    findings: list[Finding]

    def content(self, target: Path) -> bytes:
        """What to save, once it has been read back as a valid suite. Raises InputError."""
        data = suite_text(self.queries, target.suffix.lower()).encode(
            "utf-8", "backslashreplace"
        )
        if len(data) > MAX_FILE_BYTES:
            message = f"the suite would be over {MAX_FILE_BYTES // 2**20} MiB"
            raise input_error(
                "too-large",
                message,
                path=str(target),
                hint="Import a part of the source.",
            )
        try:
            parse_suite(data, str(target))
        except InputError as error:
            message = "not written, since it would have the errors above"
            hint = "Correct the source, or leave a key out with `--map KEY=skip`."
            raise InputError(
                *error.findings,
                Finding("not-saved", "error", message, str(target), hint=hint),
            ) from None
        return data


def convert(
    path: Path,
    chosen: Mapping[str, str],
    *,
    texts_file: Path | None = None,
    labels: str | None = None,
    corpus: Path | None = None,
) -> Conversion:
    """`chosen` maps lowercase keys to roles, and `labels` is "exact" or "patterns". Raises InputError."""
    source = read_source(path, chosen)
    roles = assign_roles(source.rows, chosen, str(path))
    _check_roles(roles, str(path))
    texts_file = texts_file or source.texts
    texts = read_texts(texts_file, source.findings) if texts_file else {}
    keyed_by_id = all(
        _ID.fullmatch(str(row.fields.get(KEY_AS_QUERY, ""))) for row in source.rows
    )
    if not texts and ("query" not in roles.values() or keyed_by_id):
        if any(
            role == "skip" and key.lower() not in chosen and key not in LAYOUT
            for key, role in roles.items()
        ):
            raise _unknown(
                "the query", roles, str(path)
            )  # it may be under one of those
        message = "the source has no query texts, so each query is its id"
        hint = "That serves `run --run-file`. For a searcher, pass `--queries FILE` or `--map KEY=query`."
        source.findings.append(
            Finding("no-query-text", "warning", message, str(path), hint=hint)
        )
    remarks = Remarks()
    drafts = gather(source.rows, roles, texts, remarks)
    queries = _queries(
        drafts,
        Expectations(drafts, labels, Corpus(corpus) if corpus else None, remarks),
    )
    findings = source.findings + remarks.findings()
    if not queries:
        message = "no query in it has both a text and a right file"
        raise InputError(
            *findings,
            Finding("no-queries", "error", message, str(path), hint=_how_to_map(roles)),
        )
    return Conversion(queries, roles, texts_file, findings)


def _check_roles(roles: Mapping[str, str], source: str) -> None:
    for what, needed in (
        ("the query", {"query", "id"}),
        ("the right files", {"files", "secondary"}),
    ):
        if needed.isdisjoint(roles.values()):
            raise _unknown(what, roles, source)


def _unknown(what: str, roles: Mapping[str, str], source: str) -> InputError:
    return input_error(
        "missing-key",
        f"cannot tell which key holds {what}",
        path=source,
        hint=_how_to_map(roles),
    )


def _how_to_map(roles: Mapping[str, str]) -> str:
    return f"Say which with `--map KEY=query` and `--map KEY=files`. The keys are {listed(list(roles), 30)}."


def _queries(
    drafts: Sequence[Draft], expectations: Expectations
) -> list[dict[str, Any]]:
    queries = []
    for draft in drafts:
        if expected := expectations.of(draft):
            details = {key: value for key, value in draft.details.items() if value}
            notes = {"notes": details.pop("notes")} if "notes" in details else {}
            queries.append(
                {
                    "id": draft.id,
                    "query": draft.query,
                    **dict(sorted(details.items())),
                    **expected,
                    **notes,
                }
            )
        else:
            message = "skipped, for want of a right file"
            expectations.remarks.add(
                draft.row, draft.query, "query-skipped", "warning", message
            )
    return queries

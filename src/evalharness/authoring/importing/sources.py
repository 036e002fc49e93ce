"""Tells what kind of file or folder a source is, and reads it into rows."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evalharness.authoring.importing.formats import DOCUMENT_SUFFIXES, as_document
from evalharness.authoring.importing.keys import FILE_NAME, GROUP
from evalharness.authoring.importing.repositories import origin_in
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.authoring.importing.tables import table_rows
from evalharness.authoring.importing.trees import tree_rows
from evalharness.files import read_bytes
from evalharness.findings import Finding, count, input_error
from evalharness.recognising import TABLE_SUFFIXES
from evalharness.suites.tables import table_text
from evalharness.targets.searchers.trec import read_qrels

# A line that is neither blank nor a `#` comment.
_DATA_LINE = re.compile(r"^[ \t]*+([^#\s].{0,4000})", re.MULTILINE)
_QRELS_LINE = re.compile(
    r"""
    [^\s,;]++ \s++             # the query's id
    (?:Q?0|[\d.]++) \s++       # the iteration, which nothing uses
    \S.* \s                    # the file
    [-+]?\d+ (?:\.0+)? \s*     # the grade
    """,
    re.VERBOSE,
)


@dataclass
class Source:
    rows: list[Row] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    texts_file: Path | None = None  # the file of query texts that comes with it


def read_source(path: Path, chosen: Mapping[str, str]) -> Source:
    """Raises InputError."""
    about_split: list[Finding] = []
    if (path / "qrels").is_dir():
        path, about_split = _choose_beir_split(path / "qrels")
    if path.is_dir():
        source = _read_folder(path, chosen)
    else:
        source = _read_file(path, chosen)
        source.texts_file = _beir_texts_file(path)
    if not source.rows:
        message = "found no queries in it"
        hint = (
            "Name the keys or columns, as in `--map KEY=query --map KEY=files`. "
            "A table needs a header row, and a suite of scenarios needs no import."
        )
        raise input_error("no-queries", message, path=str(path), hint=hint)
    source.findings = about_split + source.findings
    return source


def _choose_beir_split(qrels: Path) -> tuple[Path, list[Finding]]:
    """BEIR keeps a file for each split, and publishes scores on `test`."""
    splits = sorted(qrels.glob("*.tsv"))
    if len(splits) == 1:
        return splits[0], []
    test = qrels / "test.tsv"
    hint = f"For another split, import its file: {qrels / 'NAME.tsv'}."
    if test not in splits:
        message = "there is no `test.tsv` in it"
        raise input_error("no-queries", message, path=str(qrels), hint=hint)
    message = f"took `test.tsv`, of {len(splits)} splits"
    return test, [Finding("split-chosen", "note", message, str(qrels), hint=hint)]


def _beir_texts_file(split: Path) -> Path | None:
    if split.parent.name != "qrels":
        return None
    texts = split.parent.with_name("queries.jsonl")
    return texts if texts.is_file() else None


def _read_folder(folder: Path, chosen: Mapping[str, str]) -> Source:
    files = list(_data_files(folder))
    source = Source()
    without_queries = []
    for file in files:
        part = _read_file(file, chosen)
        if not part.rows:
            without_queries.append(file)
        elif len(part.rows) == 1:
            part.rows[0].fields[FILE_NAME] = file.stem
        for row in part.rows:
            if len(part.rows) > 1 and len(files) > 1:
                row.fields.setdefault(GROUP, file.stem)
            elif file.parent != folder:
                row.fields.setdefault(GROUP, file.parent.name)
        source.rows += part.rows
        source.findings += part.findings
        if len(source.rows) > MAX_ROWS:
            raise too_many_rows(str(folder))
    if without_queries:
        source.findings.append(_files_skipped(without_queries))
    return source


def _data_files(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() not in DOCUMENT_SUFFIXES + TABLE_SUFFIXES:
            continue
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if not is_hidden and file.is_file():
            yield file


def _files_skipped(files: list[Path]) -> Finding:
    first, *others = files
    message = "found no queries in it"
    if others:
        message += f", nor in {count(len(others), 'other file')}"
    return Finding("file-skipped", "warning", message, str(first))


def _read_file(path: Path, chosen: Mapping[str, str]) -> Source:
    shown = str(path)
    data = read_bytes(path, shown)
    if document := as_document(data, shown):
        return Source(_with_origins(tree_rows(document, chosen), document.value))
    text, findings = table_text(data, shown)
    if text.count("\n") > MAX_ROWS:
        raise too_many_rows(shown)
    first_line = _DATA_LINE.search(text)
    if first_line and _QRELS_LINE.fullmatch(first_line[1]):
        return Source(_qrels_rows(path, shown), findings)
    return Source(_with_origins(table_rows(text, shown, chosen)), findings)


def _with_origins(rows: list[Row], top_of_file: object = None) -> list[Row]:
    of_file = origin_in(top_of_file)
    for row in rows:
        row.origin = origin_in(row.fields) or of_file
    return rows


def _qrels_rows(path: Path, shown: str) -> list[Row]:
    rows = []
    for query, grades in read_qrels(path, shown).items():
        for file, grade in grades.items():
            fields = {"query-id": query, "doc-id": file, "grade": grade}
            rows.append(Row(fields, shown, None))
    return rows

"""Tells what kind of file or folder a source is, and reads it into rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evalharness.authoring.importing.keys import FILE_NAME, GROUP
from evalharness.authoring.importing.mapping import assign_roles
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.authoring.importing.tables import table_rows
from evalharness.authoring.importing.trees import tree_rows
from evalharness.files import decode, read_bytes
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.suites.documents import Document
from evalharness.suites.json_text import parse_json
from evalharness.suites.parsing import parse_document
from evalharness.targets.searchers.trec import read_qrels

_TREES = (*SUITE_SUFFIXES, ".toml")
_TABLES = (".csv", ".tsv")
_FIRST_LINE = re.compile(r"^[ \t]*+([^#\s].{0,4000})", re.M)
_QRELS_LINE = re.compile(r"[^\s,;]++\s++(?:Q?0|[\d.]++)\s++\S.*\s[-+]?\d+(?:\.0+)?\s*")
_TOPIC = re.compile(
    r"<num>\s*+(?:Number:)?\s*+([^\s<]++)[^<]*+(?:</num>\s*+)?<title>\s*+(?:Topic:)?([^<]*+)"
)


@dataclass
class Source:
    rows: list[Row] = field(default_factory=list)
    texts: Path | None = None  # the file of query texts that comes with it
    findings: list[Finding] = field(default_factory=list)


def read_source(path: Path, chosen: Mapping[str, str]) -> Source:
    """Raises InputError."""
    source = Source()
    if (path / "qrels").is_dir():
        path = _split_of(path / "qrels", source)
    if path.is_dir():
        _read_folder(path, chosen, source)
    else:
        source.rows = _read_file(path, chosen, source.findings)
        if (
            path.parent.name == "qrels"
            and (texts := path.parent.with_name("queries.jsonl")).is_file()
        ):
            source.texts = texts
    if not source.rows:
        hint = (
            "Name the keys or columns, as in `--map KEY=query --map KEY=files`. "
            "A table needs a header row, and a suite of scenarios needs no import."
        )
        raise input_error(
            "no-queries", "found no queries in it", path=str(path), hint=hint
        )
    return source


def _split_of(qrels: Path, source: Source) -> Path:
    """BEIR keeps a file for each split, and publishes scores on `test`."""
    splits = sorted(qrels.glob("*.tsv"))
    if len(splits) == 1:
        return splits[0]
    hint = f"For another split, import its file: {qrels / 'NAME.tsv'}."
    if qrels / "test.tsv" not in splits:
        raise input_error(
            "no-queries", "there is no `test.tsv` in it", path=str(qrels), hint=hint
        )
    message = f"took `test.tsv`, of {len(splits)} splits"
    source.findings.append(
        Finding("split-chosen", "note", message, str(qrels), hint=hint)
    )
    return qrels / "test.tsv"


def _read_folder(folder: Path, chosen: Mapping[str, str], source: Source) -> None:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in _TREES + _TABLES
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and file.is_file()
    ]
    empty = []
    for file in files:
        rows = _read_file(file, chosen, source.findings)
        if not rows:
            empty.append(str(file))
        elif len(rows) == 1:
            rows[0].fields[FILE_NAME] = file.stem
        for row in rows:
            if len(rows) > 1 and len(files) > 1:
                row.fields.setdefault(GROUP, file.stem)
            elif file.parent != folder:
                row.fields.setdefault(GROUP, file.parent.name)
        source.rows += rows
        if len(source.rows) > MAX_ROWS:
            raise too_many_rows(str(folder))
    if empty:
        more = f", nor in {count(len(empty) - 1, 'other file')}" if empty[1:] else ""
        source.findings.append(
            Finding(
                "file-skipped", "warning", f"found no queries in it{more}", empty[0]
            )
        )


def _read_file(
    path: Path, chosen: Mapping[str, str], findings: list[Finding]
) -> list[Row]:
    shown = str(path)
    data = read_bytes(path, shown)
    if document := _as_document(data, shown):
        return tree_rows(document, chosen)
    text = _table_text(data, shown, findings)
    if text.count("\n") > MAX_ROWS:
        raise too_many_rows(shown)
    if (first := _FIRST_LINE.search(text)) and _QRELS_LINE.fullmatch(first[1]):
        return [
            Row({"query-id": query, "doc-id": name, "grade": grade}, shown, None)
            for query, grades in read_qrels(path, shown).items()
            for name, grade in grades.items()
        ]
    return table_rows(text, shown, chosen) or []


def _as_document(data: bytes, shown: str) -> Document | None:
    suffix = Path(shown).suffix.lower()
    if suffix in _TREES and suffix != ".json":
        return parse_document(data, shown)
    if suffix == ".json" or (
        suffix not in _TABLES and data.lstrip()[:1] in (b"{", b"[")
    ):
        text = decode(data, shown)
        return parse_json(
            text, shown, lines=re.match(r"\s*+\{.*\}[ \t]*+\n\s*+\{", text) is not None
        )
    return None


def _table_text(data: bytes, shown: str, findings: list[Finding]) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b")):
        hint = "Unpack it, or save it as CSV."
        raise input_error(
            "encoding",
            "this is a workbook or an archive, not text",
            path=shown,
            hint=hint,
        )
    try:
        return decode(data, shown)
    except InputError as error:
        try:
            text = data.decode(
                "cp1252"
            )  # what Excel's plain "CSV" is, in the Americas and western Europe
        except UnicodeDecodeError:
            raise error from None
        message, hint = (
            "not UTF-8, so read as Windows-1252",
            "If letters look wrong, save it as UTF-8.",
        )
        findings.append(
            Finding(
                "encoding", "warning", message, shown, error.findings[0].line, hint=hint
            )
        )
        return decode(text.encode(), shown)


def read_texts(path: Path, findings: list[Finding]) -> dict[str, str]:
    """Query id -> text, from TREC topics, a table, JSON or lines of `ID TEXT`. Raises InputError."""
    shown = str(path)
    data = read_bytes(path, shown)
    if document := _as_document(data, shown):
        texts = _texts_in_document(document)
    else:
        text = _table_text(data, shown, findings)
        if "<num>" in text:
            texts = {
                match[1]: " ".join(match[2].split()) for match in _TOPIC.finditer(text)
            }
        elif rows := table_rows(text, shown, {}):
            texts = _texts_in_rows(rows, shown)
        else:
            lines = re.finditer(
                r"^[ \t]*+([^#\s,;:][^\s,;:]*+)[ \t,;:]++(.*)", text, re.M
            )
            texts = {line[1]: line[2].strip().strip('"') for line in lines}
    if not texts:
        hint = "Give a line of `ID TEXT` for each query, TREC topics, or CSV or JSON with an id and a text."
        raise input_error(
            "no-queries", "found no query texts in it", path=shown, hint=hint
        )
    return texts


def _texts_in_document(document: Document) -> dict[str, str]:
    value = document.value
    value = value.get("queries", value) if isinstance(value, dict) else value
    if isinstance(value, dict):
        return {key: text for key, text in value.items() if isinstance(text, str)}
    items = value if isinstance(value, list) else []
    if len(items) > MAX_ROWS:
        raise too_many_rows(document.path)
    rows = [Row(item, document.path, None) for item in items if isinstance(item, dict)]
    return _texts_in_rows(rows, document.path)


def _texts_in_rows(rows: list[Row], shown: str) -> dict[str, str]:
    keys = {role: key for key, role in assign_roles(rows, {}, shown).items()}
    pairs = (
        (row.fields.get(keys.get("id", "")), row.fields.get(keys.get("query", "")))
        for row in rows
    )
    return {
        str(id_): text
        for id_, text in pairs
        if id_ is not None and isinstance(text, str)
    }

"""Reads a file as a document (JSON, YAML or TOML) or as plain text."""

import re
from pathlib import Path

from evalharness.files import decode, decode_table
from evalharness.findings import Finding, InputError, input_error
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.suites.documents import Document
from evalharness.suites.json_text import parse_json
from evalharness.suites.parsing import parse_document

DOCUMENT_SUFFIXES = (*SUITE_SUFFIXES, ".toml")
TABLE_SUFFIXES = (".csv", ".tsv")

# An object on a line of its own, and the start of a second.
_JSON_LINES = re.compile(r"\s*+\{.*\}[ \t]*+\n\s*+\{")
_BINARY_SIGNATURES = (
    b"PK\x03\x04",  # zip, xlsx
    b"\xd0\xcf\x11\xe0",  # xls
    b"PAR1",  # Parquet
    b"\x1f\x8b",  # gzip
)


def as_document(data: bytes, shown: str) -> Document | None:
    """None for a table or other plain text. Raises InputError."""
    suffix = Path(shown).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return None
    if suffix == ".json":
        return _parse_json_or_lines(data, shown)
    if suffix in DOCUMENT_SUFFIXES:
        return parse_document(data, shown)
    if data.lstrip().startswith((b"{", b"[")):
        return _parse_json_or_lines(data, shown)
    return None


def _parse_json_or_lines(data: bytes, shown: str) -> Document:
    text = decode(data, shown)
    has_lines = _JSON_LINES.match(text) is not None
    return parse_json(text, shown, lines=has_lines)


def as_text(data: bytes, shown: str) -> tuple[str, list[Finding]]:
    """Raises InputError."""
    if data.startswith(_BINARY_SIGNATURES):
        raise input_error(
            "encoding",
            "this is a workbook or an archive, not text",
            path=shown,
            hint="Unpack it, or save it as CSV.",
        )
    return decode_table(data, shown), _warn_unless_unicode(data, shown)


def _warn_unless_unicode(data: bytes, shown: str) -> list[Finding]:
    """Text in any other code page also reads as Windows-1252, with wrong letters."""
    try:
        decode(data, shown)
    except InputError as error:
        message = "not UTF-8, so read as Windows-1252"
        hint = "If letters look wrong, save it as UTF-8."
        line = error.findings[0].line
        return [Finding("encoding", "warning", message, shown, line, hint=hint)]
    return []

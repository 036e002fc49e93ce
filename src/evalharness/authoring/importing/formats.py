"""Reads a file as a document (JSON, YAML or TOML)."""

import re
from pathlib import Path

from evalharness.files import decode
from evalharness.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.suites.documents import Document
from evalharness.suites.json_text import parse_json
from evalharness.suites.parsing import parse_document

DOCUMENT_SUFFIXES = (*SUITE_SUFFIXES, ".toml")

# An object on a line of its own, and the start of a second.
_JSON_LINES = re.compile(r"\s*+\{.*\}[ \t]*+\n\s*+\{")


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

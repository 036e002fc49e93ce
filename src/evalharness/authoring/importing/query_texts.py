"""Reads the texts of queries, for a source that has only their ids."""

import re
from pathlib import Path

from evalharness.authoring.importing.formats import as_document
from evalharness.authoring.importing.mapping import assign_roles
from evalharness.authoring.importing.rows import MAX_ROWS, Row, too_many_rows
from evalharness.authoring.importing.tables import table_rows
from evalharness.files import read_bytes
from evalharness.findings import Finding, input_error
from evalharness.suites.documents import Document
from evalharness.suites.tables import table_text

# <num> Number: 301 <title> Topic: where retries are set
_TREC_TOPIC = re.compile(
    r"""
    <num> \s*+ (?:Number:)? \s*+ (?P<id>[^\s<]++) [^<]*+ (?:</num>\s*+)?
    <title> \s*+ (?:Topic:)? (?P<text>[^<]*+)
    """,
    re.VERBOSE,
)
# `301 where retries are set`, unless the line starts with `#`.
_ID_AND_TEXT = re.compile(
    r"^[ \t]*+(?P<id>[^#\s,;:][^\s,;:]*+)[ \t,;:]++(?P<text>.*)", re.MULTILINE
)


def read_query_texts(path: Path) -> tuple[dict[str, str], list[Finding]]:
    """Id -> text, from TREC topics, a table, JSON or plain lines. Raises InputError."""
    shown = str(path)
    data = read_bytes(path, shown)
    findings: list[Finding] = []
    if document := as_document(data, shown):
        texts = _from_document(document)
    else:
        content, findings = table_text(data, shown)
        texts = _from_text(content, shown)
    if not texts:
        message = "found no query texts in it"
        hint = (
            "Give a line of `ID TEXT` for each query, TREC topics, "
            "or CSV or JSON with an id and a text."
        )
        raise input_error("no-queries", message, path=shown, hint=hint)
    return texts, findings


def _from_text(content: str, shown: str) -> dict[str, str]:
    if "<num>" in content:
        topics = _TREC_TOPIC.finditer(content)
        return {topic["id"]: " ".join(topic["text"].split()) for topic in topics}
    if rows := table_rows(content, shown, {}):
        return _from_rows(rows, shown)
    lines = _ID_AND_TEXT.finditer(content)
    return {line["id"]: line["text"].strip().strip('"') for line in lines}


def _from_document(document: Document) -> dict[str, str]:
    value = document.value
    if isinstance(value, dict):
        value = value.get("queries", value)
    if isinstance(value, dict):
        return {id_: text for id_, text in value.items() if isinstance(text, str)}
    if not isinstance(value, list):
        return {}
    if len(value) > MAX_ROWS:
        raise too_many_rows(document.path)
    rows = [Row(item, document.path, None) for item in value if isinstance(item, dict)]
    return _from_rows(rows, document.path)


def _from_rows(rows: list[Row], shown: str) -> dict[str, str]:
    roles = assign_roles(rows, {}, shown)
    key_for = {role: key for key, role in roles.items()}
    id_key = key_for.get("id", "")
    text_key = key_for.get("query", "")
    texts = {}
    for row in rows:
        id_ = row.fields.get(id_key)
        text = row.fields.get(text_key)
        if id_ is not None and isinstance(text, str):
            texts[str(id_)] = text
    return texts

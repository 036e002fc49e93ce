"""Records as queries, each with the labels that the source gives it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalharness.authoring.importing import labels
from evalharness.authoring.importing.reading import (
    DOCUMENT_SUFFIXES,
    open_file,
    records_in,
)
from evalharness.authoring.importing.records import (
    CASE_ROLES,
    KEY,
    QUERY_ROLES,
    VALUE,
    Source,
    SourceRecord,
    is_blank,
    listed,
    names_for,
    plain_name,
)
from evalharness.files import read_bytes
from evalharness.findings import input_error
from evalharness.line_ranges import names_lines
from evalharness.suites.placeholders import cell_as_text
from evalharness.suites.queries import Query
from evalharness.suites.tables import table_text

ADD_TARGET = {"For a data set, with your own function": ["--target=app.py:answer"]}

# <num> Number: 301 <title> Topic: where retries are set
_TREC_TOPIC = re.compile(
    r"""
    <num> \s*+ (?:Number:)? \s*+ ([^\s<]++) [^<]*+ (?:</num>\s*+)?
    <title> \s*+ (?:Topic:)? ([^<]*+)
    """,
    re.VERBOSE,
)
# `301 where retries are set`, unless the line starts with `#`.
_ID_AND_TEXT = re.compile(r"(?m)^[ \t]*+([^#\s,;:][^\s,;:]*+)[ \t,;:]++(.*)")


@dataclass
class SourceQuery:
    record: SourceRecord  # the first that names it
    text: str
    details: dict[str, Any]  # such keys as its id and its category
    grades: dict[str, float] = field(default_factory=dict)  # by label, as written
    negatives: list[str] = field(default_factory=list)


def read_texts(path: Path, source: Source) -> dict[str, str]:
    """By id, from TREC topics, a table, JSON or plain lines. Raises InputError."""
    text, warnings = table_text(read_bytes(path, str(path)), str(path))
    source.findings += warnings
    header = set(map(plain_name, re.split("[\t,;|]", text.partition("\n")[0])))
    if path.suffix.lower() in DOCUMENT_SUFFIXES or header & names_for("query"):
        names = (names_for("query"), names_for("id"))
        table = Source(source.request)
        table.take(records_in(open_file(path, names, table), names, table))
        id_ = table.give_by_name("id") or KEY
        asked = table.give_by_name("query") or VALUE
        pairs = [(row.cells.get(id_), row.cells.get(asked)) for row in table.records]
    else:
        found = (_TREC_TOPIC if "<num>" in text else _ID_AND_TEXT).findall(text)
        pairs = [(id_, " ".join(words.split()).strip('"')) for id_, words in found]
    texts = {_plain_id(id_): words for id_, words in pairs if isinstance(words, str)}
    if not texts:
        hint = "Give lines of `ID TEXT`, TREC topics, or a table with `id` and `text`."
        raise input_error("no-cases", "found no texts in it", path=str(path), hint=hint)
    return texts


def _plain_id(id_: Any) -> str:
    """A spreadsheet may quote the id 7, or write it as 7.0 or 7E+00."""
    text = str(id_).strip('"')
    is_number = re.fullmatch(r"\d{1,9}\.0+|\d(\.\d+)?E\+0\d", text)
    return str(round(float(text))) if is_number else text


def give_query_roles(source: Source, has_texts: bool) -> None:
    """Raises InputError."""
    if source.tool:
        raise source.ask(f"say what these {source.tool} test", ADD_TARGET)
    source.give_by_name("query", fits=_are_texts)
    relevant = source.named("relevant")  # which may hold files, or yes and no
    if relevant and all(map(labels.is_grade, source.filled(relevant))):
        source.roles.setdefault(relevant, "grade")
    source.give_by_name("files")
    keys = source.filled(KEY)
    texts = [key for key in keys if " " in str(key)]
    if len(texts) > len(keys) / 2 and not source.with_role("query"):
        source.roles[KEY] = "query"
        if VALUE in source.columns and not source.with_role("files"):
            source.roles[VALUE] = "files"
    # Beside an expected file, a verdict is on what some search once found.
    is_expected = "expected" in str(source.with_role("files")).lower()
    if not is_expected or source.named("grade") or source.named("relevance"):
        source.give_by_name("grade")
    for role in ("secondary", "not", *CASE_ROLES, "notes"):
        source.give_by_name(role)
    for column in filter(names_lines, source.columns):
        source.roles.setdefault(column, "lines")
    _require_query_and_files(source, has_texts)


def _are_texts(cells: list[Any]) -> bool:
    """And not objects, or chat messages."""
    match cells:
        case [dict(), *_] | [[dict(), *_], *_]:
            return False
    return True


def _require_query_and_files(source: Source, has_texts: bool) -> None:
    missing = [role for role in ("query", "files") if not source.with_role(role)]
    has_only_ids = source.with_role("id") and (has_texts or not source.left_out())
    if missing and not (missing == ["query"] and has_only_ids):
        maps = [f"--map=COLUMN={role}" for role in missing]
        ways = {"For a query set, with a name in place of COLUMN": maps} | ADD_TARGET
        what = " and the ".join(missing).replace("files", "right files")
        raise source.ask(f"cannot tell which column holds the {what}", ways)
    if missing and not has_texts:
        message = "it has only ids, so each query is its id"
        hint = "That is enough for `run --run-file`. Else pass `--queries FILE`."
        source.warn(source.records[0].place, "no-query-text", message, hint)


def require_roles_of(old: list[Query], source: Source) -> None:
    """A column that is left out may hold what the suite's queries have."""
    roles = []
    if any(query.expected_not_patterns for query in old):
        roles += [] if source.with_role("not") else ["not"]
    if any(set(query.grades.values()) - {1} for query in old):
        roles += (
            [] if source.with_role("secondary", "grade") else ["secondary", "grade"]
        )
    if roles and (left_out := source.left_out()):
        ways = {f"If COLUMN has the role `{r}`": [f"--map=COLUMN={r}"] for r in roles}
        ways["If none does"] = [f"--map={column}=skip" for column in left_out]
        message = f"{listed(left_out)} may hold grades or exclusions, as the suite has"
        raise source.ask(message, ways)


def gather(
    source: Source, records: list[SourceRecord], texts: dict[str, str]
) -> list[SourceQuery]:
    """Rows that repeat a query add labels to it. Raises InputError."""
    columns = {role: source.with_role(role) for role in (*QUERY_ROLES, "lines")}
    queries: dict[tuple[str, str], SourceQuery] = {}
    for record in records:
        details = _details(record, columns)
        id_ = details.get("id", "")
        asked = _first_filled(record, columns["query"])
        if not columns["query"]:
            asked = texts.get(id_) if texts else id_
        if columns["grade"] and _first_filled(record, columns["grade"]) is None:
            source.warn(
                record.place, "no-grade", "it has no grade, and counts as right"
            )
        for wording in asked if isinstance(asked, list) else [asked]:
            if is_blank(wording) or isinstance(wording, dict | list):
                source.warn(record.place, "case-skipped", "skipped: it has no query")
                continue
            text = cell_as_text(wording)
            new = SourceQuery(record, text, details)
            try:
                _add_labels(queries.setdefault((id_, text), new), record, columns)
            except ValueError as error:
                hint = "Correct it, or name another column with `--map KEY=files`."
                raise record.place.error(str(error), hint) from None
    return list(queries.values())


def _first_filled(record: SourceRecord, columns: list[str]) -> Any:
    cells = map(record.cells.get, columns)
    return next((cell for cell in cells if not is_blank(cell)), None)


def _details(record: SourceRecord, columns: dict[str, list[str]]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for role in (*CASE_ROLES, "notes"):
        cell = _first_filled(record, columns[role])
        if not labels.is_empty(cell):
            details[role] = cell_as_text(cell)
    if "id" in details:
        details["id"] = _plain_id(details["id"])
    if "tags" in details:
        details["tags"] = labels.split_cell(details["tags"].lower())
    if record.said("match") == "all":
        details["match"] = "all"
    return details


def _add_labels(
    query: SourceQuery, record: SourceRecord, columns: dict[str, list[str]]
) -> None:
    """Raises ValueError."""
    grade = _first_filled(record, columns["grade"])
    if grade is None:
        grade = 2 if columns["secondary"] else 1
    grades = {"files": labels.read_grade(grade), "secondary": 1, "not": 0}
    lines = {key: record.cells.get(key) for key in columns["lines"]}
    for role, usual_grade in grades.items():
        for text, own_grade in _labels_under(record, columns[role]):
            label = labels.with_lines(text, lines)
            grade = usual_grade if own_grade is None else own_grade
            if role == "not" or label.startswith("!"):
                query.negatives.append(label.removeprefix("!"))
            elif grade > query.grades.get(label, 0):
                query.grades[label] = grade


def _labels_under(record: SourceRecord, columns: list[str]) -> Iterator[labels.Label]:
    for column in columns:
        cell = record.cells.get(column)
        is_one_id = plain_name(column).endswith("_id")  # which may hold a comma
        yield from labels.labels_in([cell] if is_one_id else cell)

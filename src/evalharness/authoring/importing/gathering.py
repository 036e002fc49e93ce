"""Gathers rows into queries, each with an id of its own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalharness.authoring.importing.grades import read_grade
from evalharness.authoring.importing.keys import LABEL_ROLES, names_fragments, names_ids
from evalharness.authoring.importing.labels import (
    Label,
    read_labels,
    split_cell,
    with_lines,
)
from evalharness.authoring.importing.remarks import Remark, Remarks
from evalharness.authoring.importing.rows import (
    MAX_ROWS,
    Row,
    is_filled,
    too_many_queries,
    too_many_rows,
)
from evalharness.findings import Finding, InputError
from evalharness.line_ranges import lines_in_object
from evalharness.suites.loading import MAX_CASES

# `7.0`, as a data frame saves a whole number.
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")

_LABELS_SHARED = Remark(
    "labels-shared",
    "warning",
    "a list of queries was read as wordings that share all its labels, starting with",
)
_NO_TEXT = Remark("query-skipped", "warning", "skipped, for want of a query's text")
_NO_GRADE = Remark("no-grade", "warning", "took a label with no grade as right, in")
_NO_LABEL = Remark("label-skipped", "warning", "found no label in a value of")
_PLACE_UNREAD = Remark(
    "label-shortened",
    "warning",
    "found no range of lines in the place that is given for",
    "It stands for the whole file. Write `start_line` and `end_line`, in that order.",
)
_REPEATED_ID = Remark("repeated-id", "warning", "numbered the repeats of the id")


@dataclass(slots=True)
class ImportedQuery:
    row: Row  # its first
    id: str
    text: str
    details: dict[str, Any] = field(default_factory=dict)  # category, notes and such
    grades: dict[str, float] = field(default_factory=dict)  # by label, as written
    negatives: list[str] = field(default_factory=list)
    written_as: str | None = None  # "ids" or "fragments", where a key's name says so


def gather_queries(
    rows: Sequence[Row], roles: Mapping[str, str], texts: Mapping[str, str]
) -> tuple[list[ImportedQuery], list[Finding]]:
    """`texts` gives the query for an id. Raises InputError."""
    _check_query_count(rows, roles)
    gatherer = _Gatherer(roles, texts)
    for row in rows:
        gatherer.add_row(row)
    queries = list(gatherer.queries.values())
    about_ids = _make_ids_unique(queries)
    _unify_categories(queries)
    return queries, gatherer.remarks.findings() + about_ids


def _check_query_count(rows: Sequence[Row], roles: Mapping[str, str]) -> None:
    for key, role in roles.items():
        if role == "query":
            distinct = {str(row.fields.get(key)) for row in rows}
            if len(distinct) > MAX_CASES:
                raise too_many_queries(rows[0].path)


class _Gatherer:
    def __init__(self, roles: Mapping[str, str], texts: Mapping[str, str]) -> None:
        self._roles = roles
        self._texts = texts
        self._ids_are_texts = "query" not in roles.values() and not texts
        self._primary_grade = 2 if "secondary" in roles.values() else 1
        self._line_keys = [key for key, role in roles.items() if role == "lines"]
        self._label_count = 0
        self.queries: dict[tuple[str, str, str], ImportedQuery] = {}
        self.remarks = Remarks()

    def add_row(self, row: Row) -> None:
        wordings = self._ids_and_texts(row)
        if len(wordings) > 1:
            _, first_text = wordings[0]
            self.remarks.add(_LABELS_SHARED, row, first_text)
        for id_, text in wordings:
            if not text:
                self.remarks.add(_NO_TEXT, row, id_ or _any_value(row))
                continue
            identity = (row.path, id_, text)
            if identity not in self.queries:
                self.queries[identity] = ImportedQuery(row, id_, text)
            try:
                self._add_fields(self.queries[identity], row)
            except ValueError as error:
                hint = "Write a number, or leave the key out with `--map KEY=skip`."
                finding = row.finding("invalid-value", "error", str(error), hint)
                raise InputError(finding) from None
            if self._label_count > MAX_ROWS:
                raise too_many_rows(row.path)

    def _value(self, row: Row, role: str) -> Any:
        """The row's first value in that role, or the empty text."""
        for key, value in row.fields.items():
            if self._roles.get(key) == role and is_filled(value):
                return value
        return ""

    def _ids_and_texts(self, row: Row) -> list[tuple[str, str]]:
        """One pair for each wording of the row's query. Either half may be empty."""
        id_ = str(self._value(row, "id")).strip()
        if whole := _WHOLE_FLOAT.fullmatch(id_):
            id_ = whole[1]
        written = self._value(row, "query")
        if isinstance(written, list):
            return _numbered_wordings(id_, written)

        text = str(written)
        if not id_ and text in self._texts:
            # A set keyed by id looks like one keyed by text.
            id_, text = text, self._texts[text]
        elif not text and self._ids_are_texts:
            text = id_
        elif not text:
            text = self._texts.get(id_, "")
        return [(id_, text.strip())]

    def _add_fields(self, query: ImportedQuery, row: Row) -> None:
        """Raises ValueError for a bad grade."""
        row_grade = self._value(row, "grade")
        if row_grade == "" and "grade" in map(self._roles.get, row.fields):
            self.remarks.add(_NO_GRADE, row, query.id or query.text)
        for key, value in row.fields.items():
            role = self._roles.get(key, "skip")
            if role in ("skip", "id", "query", "grade", "lines") or not is_filled(
                value
            ):
                continue
            if role in LABEL_ROLES:
                self._add_labels(query, row, key, self._default_grade(role, row_grade))
            else:
                query.details.setdefault(role, _read_detail(role, value))

    def _default_grade(self, role: str, row_grade: Any) -> float:
        """The grade of a label that has none of its own."""
        if role != "files":
            return 1
        if row_grade == "":
            return self._primary_grade
        return read_grade(row_grade)

    def _add_labels(
        self, query: ImportedQuery, row: Row, key: str, default_grade: float
    ) -> None:
        are_ids = names_ids(key)
        are_negative = self._roles[key] == "not"
        if not are_negative:
            if are_ids:
                query.written_as = "ids"
            elif names_fragments(key):
                query.written_as = "fragments"

        value = row.fields[key]
        labels = _labels_in(key, value)
        self._label_count += len(labels)
        if not labels and not isinstance(value, str):
            self.remarks.add(_NO_LABEL, row, key)

        if self._roles[key] == "files":
            labels = self._with_lines_of_row(labels, row)

        for label in labels:
            text = label.text
            if label.has_unread_place:
                self.remarks.add(_PLACE_UNREAD, row, text)
            if are_negative:
                query.negatives.append(text)
            else:
                grade = default_grade if label.grade is None else label.grade
                query.grades[text] = max(grade, query.grades.get(text, 0))

    def _with_lines_of_row(self, labels: list[Label], row: Row) -> list[Label]:
        """For lines that have keys or columns of their own."""
        place = {
            key.rpartition(".")[2]: row.fields[key]
            for key in self._line_keys
            if is_filled(row.fields.get(key))
        }
        if not place:
            return labels
        lines = lines_in_object(place)
        if lines and len(labels) == 1:
            return with_lines(labels[0], [lines])
        return [label._replace(has_unread_place=True) for label in labels]


def _any_value(row: Row) -> str:
    """Something to know a row by, where it has neither id nor text."""
    for value in row.fields.values():
        if is_filled(value):
            return str(value)
    return "{}"


def _numbered_wordings(id_: str, wordings: list[Any]) -> list[tuple[str, str]]:
    pairs = []
    for number, wording in enumerate(wordings, 1):
        own_id = f"{id_}-{number}" if id_ else ""
        pairs.append((own_id, str(wording).strip()))
    return pairs


def _labels_in(key: str, value: Any) -> list[Label]:
    are_ids = names_ids(key)
    if are_ids and isinstance(value, str) and not key.lower().endswith("s"):
        return [Label(value.strip())]  # one id, even if it holds commas
    return list(read_labels(value, ids=are_ids))


def _read_detail(role: str, value: Any) -> str | list[str]:
    if role == "tags":
        return _read_tags(value)
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value).strip()
    if role in ("priority", "match"):
        return text.lower()
    return text


def _read_tags(value: Any) -> list[str]:
    if not isinstance(value, list):
        value = split_cell(str(value))
    tags = [str(tag).strip().lower() for tag in value if is_filled(tag)]
    return list(dict.fromkeys(tags))


def _unify_categories(queries: Iterable[ImportedQuery]) -> None:
    """`Conceptual` and `conceptual` are one category, spelt as it first was."""
    spellings: dict[str, str] = {}
    for query in queries:
        if category := query.details.get("category"):
            folded = unicodedata.normalize("NFKC", category).casefold()
            query.details["category"] = spellings.setdefault(folded, category)


def _make_ids_unique(queries: Sequence[ImportedQuery]) -> list[Finding]:
    """A query with no id gets its number, and a repeat of `a` becomes `a-2`."""
    remarks = Remarks()
    taken = {query.id for query in queries}
    uses: Counter[str] = Counter()
    for number, query in enumerate(queries, 1):
        if query.id:
            uses[query.id] += 1
            if uses[query.id] == 1:
                continue
            remarks.add(_REPEATED_ID, query.row, query.id)
        stem = query.id or str(number)
        suffix = max(uses[stem], 2)
        query.id = stem
        while query.id in taken:
            query.id = f"{stem}-{suffix}"
            suffix += 1
        taken.add(query.id)
    return remarks.findings()

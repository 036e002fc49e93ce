"""Gathers rows into queries, each with an id of its own."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalharness.authoring.importing.keys import names_fragments, names_ids
from evalharness.authoring.importing.labels import (
    Label,
    read_grade,
    read_labels,
    split_cell,
    whole_file,
)
from evalharness.authoring.importing.mapping import listed
from evalharness.authoring.importing.rows import MAX_ROWS, Row, filled, too_many_rows
from evalharness.findings import Finding, InputError, Severity
from evalharness.suites.loading import MAX_CASES


@dataclass(slots=True)
class Draft:
    row: Row  # its first
    id: str
    query: str
    details: dict[str, Any] = field(
        default_factory=dict
    )  # category, notes and the like
    grades: dict[str, float] = field(default_factory=dict)
    negatives: list[str] = field(default_factory=list)
    written_as: str | None = None  # "ids" or "fragments", where a key's name says so


class Remarks:
    """What the user should know, with all repeats of one remark in one finding."""

    def __init__(self) -> None:
        self._seen: dict[
            tuple[str, Severity, str, str | None], tuple[Row, dict[str, None]]
        ] = {}

    def add(
        self,
        row: Row,
        item: str,
        rule: str,
        severity: Severity,
        message: str,
        hint: str | None = None,
    ) -> None:
        self._seen.setdefault((rule, severity, message, hint), (row, {}))[1][item] = (
            None
        )

    def findings(self) -> list[Finding]:
        return [
            row.finding(rule, severity, f"{message}: {listed(list(items), 6)}", hint)
            for (rule, severity, message, hint), (row, items) in self._seen.items()
        ]


def gather(
    rows: Sequence[Row],
    roles: Mapping[str, str],
    texts: Mapping[str, str],
    remarks: Remarks,
) -> list[Draft]:
    """`texts` gives the query for an id. Raises InputError."""
    keys: dict[str, list[str]] = defaultdict(list)
    for key, role in roles.items():
        keys[role].append(key)
    for key in keys["query"]:
        if len({str(row.fields.get(key)) for row in rows}) > MAX_CASES:
            raise too_many_rows(rows[0].path, MAX_CASES)
    drafts: dict[tuple[str, str, str], Draft] = {}
    labels = 0
    for row in rows:
        identities = list(
            _identities(row, roles, texts, ids_suffice=not keys["query"] and not texts)
        )
        if len(identities) > 1:
            message = "a list of queries was read as wordings that share all its labels, starting with"
            remarks.add(row, identities[0][1], "labels-shared", "warning", message)
        for id_, query in identities:
            if not query:
                name = id_ or next(
                    (str(value) for value in row.fields.values() if filled(value)), "{}"
                )
                remarks.add(
                    row,
                    name,
                    "query-skipped",
                    "warning",
                    "skipped, for want of a query's text",
                )
                continue
            if (draft := drafts.get((row.path, id_, query))) is None:
                draft = drafts[row.path, id_, query] = Draft(row, id_, query)
            try:
                labels += _fill(
                    draft, row, roles, 2 if keys["secondary"] else 1, remarks
                )
            except ValueError as error:
                hint = "Write a number, or leave the key out with `--map KEY=skip`."
                raise InputError(
                    row.finding("invalid-value", "error", str(error), hint)
                ) from None
            if labels > MAX_ROWS:
                raise too_many_rows(row.path)
    _settle_ids(list(drafts.values()), remarks)
    _settle_categories(drafts.values())
    return list(drafts.values())


def _first(row: Row, roles: Mapping[str, str], role: str) -> Any:
    return next(
        (
            value
            for key, value in row.fields.items()
            if roles.get(key) == role and filled(value)
        ),
        "",
    )


def _identities(
    row: Row, roles: Mapping[str, str], texts: Mapping[str, str], *, ids_suffice: bool
) -> Iterator[tuple[str, str]]:
    id_, query = str(_first(row, roles, "id")).strip(), _first(row, roles, "query")
    id_ = re.sub(r"^(\d+)\.0$", r"\1", id_)  # as a data frame saves whole numbers
    if isinstance(query, list):
        for number, wording in enumerate(query, 1):
            yield id_ and f"{id_}-{number}", str(wording).strip()
    elif (
        not id_ and str(query) in texts
    ):  # a set keyed by id looks like one keyed by text
        yield str(query), texts[str(query)].strip()
    else:
        yield id_, (str(query) or texts.get(id_, id_ if ids_suffice else "")).strip()


def _fill(
    draft: Draft, row: Row, roles: Mapping[str, str], primary: int, remarks: Remarks
) -> int:
    """Add the row to the query, and return the number of its labels."""
    written = _first(row, roles, "grade")
    if written == "" and any(roles.get(key) == "grade" for key in row.fields):
        remarks.add(
            row,
            draft.id or draft.query,
            "no-grade",
            "warning",
            "took a label with no grade as right, in",
        )
    labels = 0
    for key, value in row.fields.items():
        role = roles.get(key, "skip")
        if role in ("skip", "id", "query", "grade") or not filled(value):
            continue
        if role not in ("files", "secondary", "not"):
            draft.details.setdefault(role, _detail(role, value))
            continue
        grade = (
            1 if role != "files" else primary if written == "" else read_grade(written)
        )
        if role != "not" and (names_ids(key) or names_fragments(key)):
            draft.written_as = "ids" if names_ids(key) else "fragments"
        found = _labels(key, value)
        if not found and not isinstance(value, str):
            remarks.add(
                row, key, "label-skipped", "warning", "found no label in a value of"
            )
        for label in found:
            labels += 1
            text = label.text if names_ids(key) else whole_file(label.text)
            if len(text) < len(label.text) - 2 * label.text.startswith(("./", ".\\")):
                remarks.add(
                    row,
                    label.text,
                    "label-shortened",
                    "note",
                    "dropped the lines or symbol from",
                )
            if role == "not" or (
                text.startswith("!") and not names_ids(key)
            ):  # as in a .gitignore
                draft.negatives.append(text.removeprefix("!"))
            else:
                given = grade if label.grade is None else label.grade
                draft.grades[text] = max(given, draft.grades.get(text, 0))
    return labels


def _labels(key: str, value: Any) -> list[Label]:
    if names_ids(key) and isinstance(value, str) and not key.lower().endswith("s"):
        return [Label(value.strip())]  # one id, whatever it holds
    return list(read_labels(value, ids=names_ids(key)))


def _detail(role: str, value: Any) -> Any:
    if role == "tags":
        tags = value if isinstance(value, list) else split_cell(str(value))
        return list(
            dict.fromkeys(str(tag).strip().lower() for tag in tags if filled(tag))
        )
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value).strip()
    return text.lower() if role in ("priority", "match") else text


def _settle_categories(drafts: Iterable[Draft]) -> None:
    """`Conceptual` and `conceptual` are one category."""
    spellings: dict[str, str] = {}
    for draft in drafts:
        if category := draft.details.get("category"):
            plain = unicodedata.normalize("NFKC", category).casefold()
            draft.details["category"] = spellings.setdefault(plain, category)


def _settle_ids(drafts: list[Draft], remarks: Remarks) -> None:
    taken = {draft.id for draft in drafts}
    repeats: Counter[str] = Counter()
    for number, draft in enumerate(drafts, 1):
        stem = draft.id or str(number)
        repeats[draft.id] += 1
        if draft.id and repeats[stem] == 1:
            continue
        if draft.id:
            remarks.add(
                draft.row,
                stem,
                "repeated-id",
                "warning",
                "numbered the repeats of the id",
            )
        name, suffix = stem, max(repeats[stem], 2)
        while name in taken:
            name, suffix = f"{stem}-{suffix}", suffix + 1
        taken.add(name)
        draft.id = name

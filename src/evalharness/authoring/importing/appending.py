"""`--append`: new cases at the end of a suite, with what it has left as it is."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path
from textwrap import indent
from typing import Any

from evalharness.authoring.importing import answers, writing
from evalharness.authoring.importing.dataset import make_id_distinct, own_checks
from evalharness.authoring.importing.matching import match_columns, template_roles
from evalharness.authoring.importing.records import Source, is_blank
from evalharness.authoring.importing.target import TargetOutline
from evalharness.files import decode, read_bytes, save
from evalharness.findings import input_error
from evalharness.recognising import TABLE_SUFFIXES
from evalharness.suites.documents import Document, Keys
from evalharness.suites.loading import DatasetSuite, Suite
from evalharness.suites.placeholders import cell_as_text
from evalharness.suites.rows import DataRow, Rows
from evalharness.suites.tables import find_header


def new_rows(
    source: Source, suite: DatasetSuite, target: TargetOutline
) -> list[DataRow]:
    """Those whose input the suite lacks. Raises InputError."""
    old = suite.document.rows
    roles = template_roles(suite)
    matched = match_columns(source, suite, target)
    inputs = [column for column in roles if roles[column] == "input"]
    answered = [c for c in roles if roles[c] not in ("input", "optional")]
    for column in answered:
        _leave_one_answer(source, matched[column], roles[column])
    # Answers for which the template has no place become the rows' own checks.
    answers.add_answer_checks(source, target)

    converters = {c: _converter(suite, c) for c in old.columns if c != "assertions"}
    known = {_input_of(case): case for case in suite.document.value}
    ids = {case.id.casefold() for case in suite.cases}
    rows = []
    for record in source.records:
        absent = [c for c in inputs if matched[c] not in record.cells]
        absent += [c for c in answered if is_blank(record.cells.get(matched[c]))]
        if absent:
            message = f"skipped: it has no `{matched[absent[0]]}`"
            source.warn(record.place, "case-skipped", message)
            continue
        row = {}
        for column, convert in converters.items():
            theirs = matched.get(column, "")
            if roles.get(column) != "optional" or not source.lacks(record, theirs):
                row[column] = convert(record.cells.get(theirs, ""))
        alone = Rows(record.place.document, [row], old.columns, record.place.keys)
        [case] = suite.document.template.fill(alone)
        shared = case.get("assertions") or []
        own = [check for check in own_checks(record) if check not in shared]
        case["assertions"] = shared + own
        if "assertions" in old.columns and all(map(_is_score, case["assertions"])):
            source.warn(record.place, "case-skipped", "skipped: it has no check")
            continue
        had = known.setdefault(_input_of(case), case)
        if had is case:
            make_id_distinct(source, record, row, ids)
            rows.append(row | {"assertions": own} if own else row)
        elif had["assertions"] != case["assertions"]:
            message = f"skipped: `{had['id']}` has this input, with another answer"
            source.warn(record.place, "case-skipped", message)
    return rows


def _is_score(check: Any) -> bool:
    """Which measures, and fails no answer."""
    return isinstance(check, dict) and check.get("type") == "score"


def _leave_one_answer(source: Source, column: str, role: str) -> None:
    """The template has one place for it. Raises InputError."""
    if not source.roles.pop(column, role).startswith(("any", "contains")):
        return
    for record in source.records:
        first, *others = answers.items_in(record.cells.get(column), source) or [""]
        if others:
            message = f"`{column}` holds several answers, and the template takes one"
            raise record.place.error(message, "Keep one, or import to a new suite.")
        record.cells[column] = first


def _converter(suite: DatasetSuite, column: str) -> Callable[[Any], Any]:
    """What gives a new cell the type of those that the column has."""
    types = {type(row[column]) for row in suite.document.rows.items if column in row}
    placeholders = suite.document.template.placeholders
    if str not in types:
        return answers.as_value
    if any("json" in each.filters and each.column == column for each in placeholders):
        return lambda cell: cell_as_text(answers.as_value(cell))
    return answers.as_text if types == {str} else lambda cell: cell


def _input_of(case: dict[str, Any]) -> str:
    return json.dumps(case.get("input"), sort_keys=True)


def append(suite: Suite, suite_file: Path, items: list[DataRow]) -> Path:
    """Gives the file that holds the cases. Raises InputError."""
    file, old, at = suite_file, suite.document, suite.cases_at
    if isinstance(suite, DatasetSuite):
        file = Path(suite.cases_file)
        old, at = suite.document.rows.document, suite.document.rows.at
    if not items:
        return file
    data = read_bytes(file, str(file))
    text = _with_more(decode(data, str(file)).removesuffix("\n") + "\n", old, at, items)
    # Git would show a line as changed if its end were.
    text = text.replace("\n", "\r\n") if b"\r\n" in data else text
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    content = mark + writing.encoded(text)
    top = content if file == suite_file else read_bytes(suite_file, str(suite_file))
    cases = writing.read_back(suite_file, top, content).cases
    if cases[: -len(items)] != suite.cases:
        message = "cannot add these cases to it, as it is laid out"
        hint = "Import them to a new file, and copy them from there."
        raise input_error("not-saved", message, path=str(file), hint=hint)
    save(file, content)
    return file


def _with_more(text: str, old: Document, at: Keys, items: list[DataRow]) -> str:
    """The text as it was, if the items cannot be added without a loss."""
    file = Path(old.path)
    suffix = file.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        header = find_header(text, list(old.value[0]))
        if header is None or any(row.keys() - set(header.names) for row in items):
            return text
        return text + writing.table_lines(items, header.names, header.delimiter)
    if suffix in writing.LINES_SUFFIXES:
        return text + writing.document_text(items, file)
    if suffix in writing.YAML_SUFFIXES:
        first_line, _column = old.locate([*at, 0])
        *above, rest = text.split("\n", first_line - 1)
        # The list ends at the next key of the file's top.
        own, *below = re.split(r"(?m)^(?=[^\s#-])", rest, maxsplit=1)
        more = indent(writing.document_text(items, file), rest.partition("-")[0])
        return "\n".join([*above, own + more + "".join(below)])
    try:
        value = json.loads(text)
    except ValueError:  # it has comments
        return text
    (value[at[0]] if at else value).extend(items)
    return writing.document_text(value, file)

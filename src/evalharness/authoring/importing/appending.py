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
from evalharness.authoring.importing.records import CASE_ROLES, Source, is_blank, listed
from evalharness.authoring.importing.target import TargetOutline
from evalharness.files import decode, read_bytes, save
from evalharness.findings import input_error
from evalharness.recognising import TABLE_SUFFIXES
from evalharness.suites.documents import Document, Keys
from evalharness.suites.loading import DatasetSuite, Suite
from evalharness.suites.placeholders import cell_as_text
from evalharness.suites.rows import DataRow, Rows
from evalharness.suites.tables import find_header
from evalharness.suites.templates import spellings


def _template_roles(suite: DatasetSuite) -> dict[str, str]:
    """By the rows' column, the role of each that the call or a check reads."""
    template = suite.document.template
    spelt = spellings(template.columns, suite.document.rows.columns)
    roles = {}
    for each in template.placeholders:
        if each.keys[0] in ("input", "setup"):
            roles[spelt[each.column]] = "input"
        elif each.keys[0] == "assertions":
            role = "contains" if "value" in each.keys else "expected"
            roles.setdefault(spelt[each.column], role)
    return roles


def _matched_columns(
    source: Source, columns: list[str], roles: dict[str, str]
) -> dict[str, str]:
    """The source's column for each of the suite's that has one. Raises InputError."""
    unplaced = source.with_role("input", "keep", *CASE_ROLES)
    source.became |= dict.fromkeys(unplaced, "nothing: the suite has no such column")
    matched: dict[str, str] = {}
    for ours in columns:
        role = roles.get(ours, ours.casefold())
        by_role = source.with_role(role, "any" if role == "expected" else role)
        by_name = source.named(ours) or source.named(ours.removeprefix("source_"))
        # `--map` overrules a name, but a name decides among the columns of one role.
        is_overruled = any(column in source.chosen for column in (*by_role, by_name))
        if by_name and (by_name in by_role or not is_overruled):
            by_role = [by_name]
        if free := [column for column in by_role if column not in matched.values()]:
            matched[ours] = free[0]
            source.became[free[0]] = f"the column `{ours}`"
    if missing := [column for column in roles if column not in matched]:
        maps = [f"--map=COLUMN={roles[column]}" for column in missing]
        message = f"cannot tell which column is the suite's {listed(missing)}"
        raise source.ask(message, {"With a name in place of COLUMN": maps})
    return matched


def new_rows(source: Source, suite: DatasetSuite) -> list[DataRow]:
    """Those whose input the suite lacks. Raises InputError."""
    old = suite.document.rows
    roles = _template_roles(suite)
    columns = [column for column in old.columns if column != "assertions"]
    matched = _matched_columns(source, columns, roles)
    answered = [column for column in roles if roles[column] != "input"]
    for column in answered:
        _leave_one_answer(source, matched[column], roles[column])
    # Answers for which the template has no place become the rows' own checks.
    answers.add_answer_checks(source, TargetOutline())

    converters = {column: _converter(suite, column) for column in columns}
    known = {_input_of(case): case for case in suite.document.value}
    ids = {case.id.casefold() for case in suite.cases}
    rows = []
    for record in source.records:
        row = {}
        for column, convert in converters.items():
            row[column] = convert(record.cells.get(matched.get(column, ""), ""))
        if any(is_blank(row[column]) for column in answered):
            source.warn(record.place, "case-skipped", "skipped: it has no answer")
            continue
        alone = Rows(record.place.document, [row], old.columns, record.place.keys)
        [case] = suite.document.template.fill(alone)
        own = [check for check in own_checks(record) if check not in case["assertions"]]
        case["assertions"] = case["assertions"] + own
        had = known.setdefault(_input_of(case), case)
        if had is case:
            make_id_distinct(source, record, row, ids)
            rows.append(row | {"assertions": own} if own else row)
        elif had["assertions"] != case["assertions"]:
            message = f"skipped: `{had['id']}` has this input, with another answer"
            source.warn(record.place, "case-skipped", message)
    return rows


def _leave_one_answer(source: Source, column: str, role: str) -> None:
    """The template has one place for it. Raises InputError."""
    if source.roles.pop(column, role) not in ("any", "contains"):
        return
    for record in source.records:
        first, *others = answers.items_in(record.cells.get(column), source) or [""]
        if others:
            message = f"`{column}` holds several answers, and the template takes one"
            raise record.place.error(message, "Keep one, or import to a new suite.")
        record.cells[column] = first


def _converter(suite: DatasetSuite, column: str) -> Callable[[Any], Any]:
    """What gives a new cell the type of those that the column has."""
    types = {type(row.get(column)) for row in suite.document.rows.items}
    placeholders = suite.document.template.placeholders
    if str not in types:
        return answers.as_value
    if any(each.filter and each.column == column for each in placeholders):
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

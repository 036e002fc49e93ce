"""The checks that a column of answers stands for, and the types of a table's cells."""

import re
from typing import Any

from evalharness.authoring.importing.labels import split_cell
from evalharness.authoring.importing.records import (
    ANSWER_ROLES,
    Cell,
    Source,
    SourceRecord,
    WrittenCheck,
    is_blank,
    is_part,
    plain_name,
)
from evalharness.findings import shorten
from evalharness.suites.templates import BadCell, cell_as_text, parsed_cell

_JSON_TYPES = {
    "int": int,
    "float": int | float,
    "bool": bool,
    "list": list,
    "dict": dict,
}
_TRUE_WORDS = ("true", "yes", "1")
_FALSE_WORDS = ("false", "no", "0")
# `refund; 30 days`, or `refund, policy, days`
_LIST_OF_WORDS = re.compile(r"[^;|,.]{1,30}(([;|]|,(?!\d))[^;|,.]{1,30})+")
_KEY_IN_CODE = re.compile(r"(?!expected)[a-z]\w*")  # `needsHuman`, to be kept as it is
_KEY_WITH_SPACE = re.compile(r"(?:^|\.)([^. ]* [^.]*)")  # a path quotes it
_WORDING = {
    "expected": "the expected answer",
    "any": "the answers, of which any one is right",
    "contains": "texts that the answer must contain, all of them",
}


def as_value(cell: Any, annotated: str = "") -> Any:
    """What a text stands for as JSON, or else the cell as it is."""
    word = str(cell).lower()
    is_truth = word in _TRUE_WORDS + _FALSE_WORDS and annotated == "bool"
    if is_truth or word in ("true", "false"):
        return word in _TRUE_WORDS
    if word[:1].isalpha() and word != "null":  # far quicker than a parse that fails
        return cell
    try:
        return parsed_cell({"": cell}, "")
    except BadCell:
        return cell


def as_text(cell: Any) -> Any:
    """A number becomes its digits, and a user's single chat message its text."""
    match cell:
        case [{"role": "user", "content": str(text)}]:
            return text
    return cell_as_text(cell) if isinstance(cell, int | float) else cell


def types_in(source: Source, column: str) -> set[type]:
    """Of what the filled cells stand for, if they are a table's texts."""
    cells = source.filled(column)
    return set(map(type, map(as_value, cells) if source.is_text else cells))


def typed_cell(source: Source, column: str, annotated: str) -> Cell:
    """Rewrites the cells that need it. Raises InputError for one that cannot fit."""
    is_parsed = source.is_text and annotated in _JSON_TYPES
    for record in source.records:
        cell = record.cells.get(column)
        if is_blank(cell) or not (is_parsed or annotated == "str"):
            continue
        value = as_value(cell, annotated) if is_parsed else as_text(cell)
        if annotated == "int" and isinstance(value, float) and value.is_integer():
            value = int(value)  # a spreadsheet's `3.0`
        if not isinstance(value, _JSON_TYPES.get(annotated, str)):
            shown = shorten(cell_as_text(cell), 40)
            message = f"`{column}` holds `{shown}`, and the target has a `{annotated}`"
            hint = "Correct the cell or the annotation, or `--map` another column."
            raise record.place.error(message, hint)
        record.cells[column] = cell_as_text(value)
    return Cell(column, is_parsed)


def require_plain_answers(source: Source, column: str) -> None:
    """A name alone cannot say what a list or an object asks for. Raises InputError."""
    cells, types = source.filled(column), types_in(source, column)
    ways = {"If the answer must equal the cell": [f"--map={column}=expected"]}
    words = [cell for cell in cells if _LIST_OF_WORDS.fullmatch(str(cell))]
    has_words = str in types and len(words) > len(cells) / 2
    answer = source.target.answer
    gives_a_list = "list" in (answer.get(""), answer.get(column))
    if has_words or (list in types and not gives_a_list):
        ways["If it must hold each item"] = [f"--map={column}=contains"]
        ways["If it must equal one of them"] = [f"--map={column}=any"]
        raise source.ask(f"`{column}` seems to hold lists", ways)
    parts = [each for each in source.columns if is_part(each, column)]
    if any(_inner_path(part) not in answer for part in parts):
        leaves = [c for c in parts if dict not in types_in(source, c)] or parts
        maps = [f"--map={leaf}=expected.{_inner_path(leaf)}" for leaf in leaves]
        one = leaves[0] if len(leaves) == 1 else f"{column}.PART"
        ways = {
            "If the answer is an object with these parts, and perhaps more": maps,
            "If it has these parts and no others": [f"--map={column}=expected"],
            f"If it is no object, and equals `{one}`": [f"--map={one}=expected"],
        }
        raise source.ask(f"`{column}` holds objects", ways)


def _inner_path(column: str) -> str:
    """`route.team`, of `expected.route.team`."""
    return _KEY_WITH_SPACE.sub(r'["\1"]', column.partition(".")[2])


def add_answer_checks(source: Source) -> None:
    """A tool's own checks stand in for its answers, unless `--map` names those."""
    answer = source.target.answer
    unchecked = [record for record in source.records if not record.checks]
    for column in source.with_role(*ANSWER_ROLES):
        records = source.records if column in source.chosen else unchecked
        records = [each for each in records if not is_blank(each.cells.get(column))]
        if not records:
            source.became[column] = "what the source's own checks make of it"
            continue
        role, _, path = source.roles[column].partition(".")
        path = path or _answer_path(source, column)
        source.roles[column] = role + (path and f".{path}")
        source.became[column] = _WORDING[role] + (path and f", at `{path}`")
        if not path and answer in ({}, {"": ""}) and not source.request.append:
            source.if_an_object[column] = f"{role}.PATH"
        where = {"path": path} if path else {}
        if path and path not in answer:  # a command gives its JSON as text
            where["parse"] = "json"
        if role == "expected":
            expected = _expected(source, column, path)
            for record in records:
                record.checks.append({"type": "equals"} | where | expected)
        else:
            _add_item_checks(source, records, column, where)


def _answer_path(source: Source, column: str) -> str:
    """The part of the target's answer that the column is about. Raises InputError."""
    role = source.roles[column]
    name = source.own_name(column)
    is_nested = column.partition(".")[0] in source.columns and "." in column
    if is_nested:
        guess = _inner_path(column)
    elif _KEY_IN_CODE.fullmatch(name):
        guess = name
    else:
        guess = plain_name(name).removeprefix("expected_")
    fields = {plain_name(path): path for path in source.target.answer if path}
    for each in (plain_name(guess), plain_name(name).removeprefix("expected_")):
        if each in fields:
            return fields[each]
    compared = source.with_role("expected", "any")
    if column in compared and len(compared) > 1 and not fields:
        return guess
    is_object = fields or source.target.answer.get("") == "dict"
    if not is_object or dict in types_in(source, column):
        return ""
    tops = [path for path in fields.values() if "." not in path] or ["KEY"]
    ways = {f"If it is `{top}`": [f"--map={column}={role}.{top}"] for top in tops}
    raise source.ask(f"cannot tell which part of the answer `{column}` is about", ways)


def _expected(source: Source, column: str, path: str) -> WrittenCheck:
    """The keys of an `equals` that the answer passes in any type that it may have."""
    annotated = source.target.answer.get(path, "")
    types = types_in(source, column)
    if types <= {dict, list}:
        # An answer with fields may have more, such as its count of tokens.
        partial = {"partial": True} if len(source.target.answer) > 1 else {}
        return {"expected": Cell(column, source.is_text), "parse": "json"} | partial
    if str in types or annotated in ("str", *_JSON_TYPES):
        return {"expected": typed_cell(source, column, annotated), "trim": True}
    # The code may give `4` or `"4"`, and `true` or `"True"`.
    for record in source.records:
        text = as_text(record.cells.get(column))
        record.cells[column] = text.lower() if isinstance(text, str) else text
    either = [Cell(column), Cell(column, is_json=True)]
    return {"anyOf": either, "ignoreCase": True, "trim": True}


def _add_item_checks(
    source: Source, records: list[SourceRecord], column: str, where: dict[str, str]
) -> None:
    """For `contains` and `any`."""
    lists = [items_in(record.cells[column], source) for record in records]
    are_single = all(len(items) == 1 for items in lists)
    for record, items in zip(records, lists, strict=True):
        if source.roles[column].startswith("contains"):
            contains = {"type": "contains", **where, "ignoreCase": True}
            record.checks += [contains | _wanted(item) for item in items]
        elif items:
            wanted: WrittenCheck = {"anyOf": items}
            if are_single:  # as a column, so that a report can show confused labels
                record.cells[column], wanted = items[0], {"expected": Cell(column)}
            record.checks.append({"type": "equals", **where, **wanted, "trim": True})


def _wanted(item: Any) -> WrittenCheck:
    """Within a list, `refund|credit` asks for either."""
    if isinstance(item, str) and "|" in item.strip("|"):
        return {"anyOf": list(filter(None, item.split("|")))}
    return {"value": item}


def items_in(cell: Any, source: Source) -> list[Any]:
    """A tool's own file says where it has a list. In any other, a text may be one."""
    if isinstance(cell, str) and not source.tool:
        cell = as_value(cell) if isinstance(as_value(cell), list) else split_cell(cell)
    items = cell if isinstance(cell, list) else [cell]
    return [as_text(item) for item in items if not is_blank(item)]

"""`--append`: which column is which of a data set's, and which rows are new to it."""

import json
from collections.abc import Callable
from typing import Any

from evalharness.authoring.importing import answers
from evalharness.authoring.importing.dataset import (
    FIRST_MAP,
    make_id_distinct,
    own_checks,
)
from evalharness.authoring.importing.records import (
    ANSWER_ROLES,
    CASE_ROLES,
    Source,
    Ways,
    is_blank,
    kind_of,
)
from evalharness.findings import InputError, listed
from evalharness.suites.rows import DataRow, Rows
from evalharness.suites.suite import DatasetSuite
from evalharness.suites.templates import cell_as_text, spellings

Roles = dict[str, str]  # by column, as `--map` spells them


def new_rows(source: Source, suite: DatasetSuite) -> list[DataRow]:
    """Those whose input the suite lacks. Raises InputError."""
    old = suite.document.rows
    roles = _template_roles(suite)
    matched = _match_columns(source, suite)
    inputs = [column for column in roles if roles[column] == "input"]
    answered = [c for c in roles if roles[c] not in ("input", "optional")]
    for column in answered:
        _leave_one_answer(source, matched[column], roles[column])
    # Answers for which the template has no place become the rows' own checks.
    answers.add_answer_checks(source)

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


def _template_roles(suite: DatasetSuite) -> Roles:
    """Of each column that the call or a check reads. An input may be `optional`."""
    template = suite.document.template
    spelt = spellings(template.columns, suite.document.rows.columns)
    roles = {}
    for each in template.placeholders:
        match each.keys:
            case ("input" | "setup", *_):
                is_optional = "optional" in each.filters
                roles[spelt[each.column]] = "optional" if is_optional else "input"
            case ("assertions", int(index), _, *_):
                check = template.value["assertions"][index]
                role = "contains" if "value" in each.keys else "expected"
                path = f".{check['path']}" if check.get("path") else ""
                roles.setdefault(spelt[each.column], role + path)
            case ("assertions", *_):
                roles.setdefault(spelt[each.column], "expected")
    return roles


def _first_map(suite: DatasetSuite) -> Roles:
    """The roles that the first import wrote down. Raises InputError."""
    document = suite.document.template.document
    roles = document.value.get(FIRST_MAP, {})
    known = (*ANSWER_ROLES, *CASE_ROLES, "skip")
    if not isinstance(roles, dict) or not all(
        isinstance(role, str) and kind_of(role) in known for role in roles.values()
    ):
        message = f"`{FIRST_MAP}` should give each column one of {listed(known)}"
        raise document.error([FIRST_MAP], "invalid-value", message)
    return roles


def _match_columns(source: Source, suite: DatasetSuite) -> dict[str, str]:
    """The source's column for each of the suite's that has one. Raises InputError."""
    needed = _template_roles(suite)
    columns = [c for c in suite.document.rows.columns if c != "assertions"]
    wanted = {column: needed.get(column, column.casefold()) for column in columns}
    first = _first_map(suite)
    # The rows' own checks were made of these.
    checked = {
        name: role for name, role in first.items() if kind_of(role) in ANSWER_ROLES
    }
    _give_other_roles(source, first, wanted)

    matched = _pairs(source, wanted | checked)
    optional = {column: "input" for column in needed if needed[column] == "optional"}
    if missing := [c for c in needed if c not in matched and c not in optional]:
        raise _ask_which(source, {column: needed[column] for column in missing})

    unplaced = source.with_role("input", "keep", *CASE_ROLES)
    source.became |= dict.fromkeys(unplaced, "nothing: the suite has no such column")
    for ours, theirs in matched.items():
        if ours not in checked:
            source.became[theirs] = f"the column `{ours}`"
        elif theirs in source.chosen or theirs not in source.roles:
            source.roles[theirs] = source.chosen[theirs] = checked[ours]
    _refuse_new_inputs(source, list(matched.values()))

    lacking = {c: role for c, role in (checked | optional).items() if c not in matched}
    has_checks = any(record.checks for record in source.records)
    has_checks |= not set(source.with_role(*ANSWER_ROLES)) <= set(matched.values())
    if "assertions" in suite.document.rows.columns and not (checked or has_checks):
        lacking["assertions"] = "contains"
    # A column that would be left out may be one that the source seems to lack.
    if lacking and (left_out := source.left_out()):
        skips = [f"--map={column}=skip" for column in left_out]
        raise _ask_which(source, lacking, {"If none is": skips})
    if lacking:
        source.notes.append(f"The source has no {listed(lacking)}, as the suite has.")
    return matched


def _give_other_roles(source: Source, first: Roles, wanted: Roles) -> None:
    """Those of neither inputs nor answers: as at first, or else by name."""
    for name, role in first.items():
        column = source.named(name)
        is_free = role in CASE_ROLES and role not in source.chosen.values()
        if column and column not in source.chosen and (is_free or role == "skip"):
            source.roles[column] = source.chosen[column] = role
    for role in CASE_ROLES:
        if role in wanted.values() and not source.named(role):
            source.give_by_name(role)


def _pairs(source: Source, wanted: Roles) -> dict[str, str]:
    """By name, and then by role. A `--map` that is left over overrules a name."""
    matched: dict[str, str] = {}
    for ours, role in wanted.items():
        theirs = source.named(ours) or source.named(ours.removeprefix("source_"))
        if theirs and theirs not in matched.values():
            given = source.chosen.get(theirs, "keep")
            if given == "keep" or _fits(given, role):
                matched[ours] = theirs
    for theirs in source.with_role("input", *ANSWER_ROLES, *CASE_ROLES):
        if theirs in matched.values():
            continue
        fitting = [ours for ours in wanted if _fits(source.roles[theirs], wanted[ours])]
        places = [ours for ours in fitting if ours not in matched]
        # One more column of texts to contain adds to the others.
        if theirs in source.chosen and kind_of(source.chosen[theirs]) != "contains":
            places += [c for c in fitting if matched.get(c) not in source.chosen]
        if places:
            matched[places[0]] = theirs
    return matched


def _fits(given: str, wanted: str) -> bool:
    """A role without a path stands for any path."""
    alike = {"any": "expected", "optional": "input"}
    kind, _, path = given.partition(".")
    wanted_kind, _, wanted_path = wanted.partition(".")
    is_same_kind = alike.get(kind, kind) == alike.get(wanted_kind, wanted_kind)
    return is_same_kind and path in ("", wanted_path)


def _refuse_new_inputs(source: Source, used: list[str]) -> None:
    """Right code may fail a case whose input was cut short. Raises InputError."""
    inputs = [source.named(name) for name in source.target.parameters]
    if not source.target.parameters or source.target.takes_any_keyword:
        inputs += source.with_role("input")
    unused = [c for c in source.columns if c in inputs and c not in used]
    new = [c for c in unused if source.roles.get(c, "input") == "input"]
    if new := list(filter(source.filled, new)):
        maps = [f"--map={column}=skip" for column in new]
        message = f"the suite's template does not pass {listed(new)} to the target"
        meaning = "Import these cases to a new suite. Or, if no answer depends on that"
        raise source.ask(message, {meaning: maps})


def _ask_which(source: Source, roles: Roles, others: Ways | None = None) -> InputError:
    message = f"cannot tell which column is the suite's {listed(roles)}"
    return source.ask_for_columns(message, roles.values(), others)

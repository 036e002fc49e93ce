"""Which column is the input, which the answer, and which describe the case."""

import re
import shlex
from collections.abc import Iterable, Mapping

from evalharness.authoring.dataset_import.samples import SampleSet
from evalharness.authoring.dataset_import.targets import TargetOutline
from evalharness.authoring.importing.remarks import listed
from evalharness.findings import InputError, did_you_mean, input_error
from evalharness.terms import PRIORITIES

# The likeliest first, as `plain_name` spells them.
INPUT_NAMES = ("input", "inputs", "question", "prompt", "query", "messages", "text")
ANSWER_NAMES = (
    "expected",
    "expected_output",
    "expected_answer",
    "expected_result",
    "expected_response",
    "ideal",
    "ground_truth",
    "gold",
    "correct_answer",
    "reference_answer",
    "label",
    "answer",
    "target",
    "reference",
    "output",
)
_CASE_KEYS = ("id", "category", "priority", "tags")
_REMARKS = ("note", "notes", "comment", "comments")
# These describe a case, or hold what the code once returned.
_UNLIKELY_ANSWERS = ("name", "title", "description", "source", "date", "actual")
# As the last word of a longer name, such as `Ticket Text`.
_INPUT_ENDINGS = (*INPUT_NAMES, "message", "body", "content")
_ANSWER_WORDS = {*ANSWER_NAMES, "actual", "correct", "response", "reply", "summary"}
_EXPECTED = "expected_"
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def plain_name(name: str) -> str:
    """`expected_output`, for `Expected Output` or `expectedOutput`."""
    return _WORD_BREAK.sub("_", name).strip("_").casefold()


def names_an_answer(column: str) -> bool:
    name = plain_name(column)
    return name in ANSWER_NAMES or name.startswith(_EXPECTED)


def says_expected(column: str) -> bool:
    return plain_name(column).partition("_")[0] == "expected"


def field_name(column: str) -> str:
    """The part of an answer that a column is about: `team`, for `Expected team`."""
    return plain_name(column).removeprefix(_EXPECTED)


def with_role(role: str, roles: Mapping[str, str]) -> list[str]:
    return [column for column, own in roles.items() if own == role]


def assign_column_roles(
    reading: SampleSet, target: TargetOutline, chosen: Mapping[str, str], shown: str
) -> dict[str, str]:
    """The role of each column that has one. Raises InputError.

    `--map` comes first, then the format, the function's signature and the names.
    """
    columns = reading.columns
    roles = _chosen_roles(chosen, columns, shown)
    replaced = set(roles.values()) - {"input", "skip"}
    for column, role in reading.roles.items():
        if column in columns and role not in replaced:
            roles.setdefault(column, role)

    def free() -> list[str]:
        return [column for column in columns if column not in roles]

    def give(role: str, found: Iterable[str]) -> None:
        roles.update(dict.fromkeys(found, role))

    def unless_ids() -> list[str]:
        ids = _likely_id(reading, target, free())
        return [column for column in free() if column not in ids] or ids

    is_plain_table = not reading.roles
    give("input", _named(target.required, free()))
    if not with_role("expected", roles):
        give("expected", _answers_by_name(free(), target))
    optional = _named(target.parameter_names, free())
    give("input", [column for column in optional if not names_an_answer(column)])

    if is_plain_table:
        if len(with_role("input", roles)) < max(len(target.required), 1):
            give("input", _named(INPUT_NAMES, free())[:1])
        if with_role("expected", roles) and not with_role("input", roles):
            give("input", _only_input(unless_ids()))
        if not with_role("input", roles):
            give("input", _input_by_ending(free(), target))
        if not with_role("input", roles):
            candidates = _wordiest_first(free(), reading)
            raise _cannot_tell("the input", "input", candidates, shown)
        if not with_role("expected", roles):
            give("expected", _only_answer(unless_ids(), shown))

    for key in _CASE_KEYS:
        fitting = _named([key, f"metadata_{key}"], free())[:1]
        if not with_role(key, roles) and all(_fits(key, reading, c) for c in fitting):
            give(key, fitting)
    if is_plain_table and not with_role("id", roles):
        give("id", _likely_id(reading, target, free()))
    return {column: roles[column] for column in columns if column in roles}


def _chosen_roles(
    chosen: Mapping[str, str], columns: list[str], shown: str
) -> dict[str, str]:
    by_lowercase = {column.lower(): column for column in columns}
    for name in chosen:
        if name not in by_lowercase:
            message = f"it has no column `{name}`"
            hint = did_you_mean(name, columns) or f"Its columns are {listed(columns)}."
            raise input_error("unknown-key", message, path=shown, hint=hint)
    return {by_lowercase[name]: role for name, role in chosen.items()}


def _named(names: Iterable[str], columns: list[str]) -> list[str]:
    """The columns that have these names, in the order of the names."""
    by_name = {plain_name(column): column for column in reversed(columns)}
    return [by_name[name] for name in map(plain_name, names) if name in by_name]


def _answers_by_name(columns: list[str], target: TargetOutline) -> list[str]:
    """One column for the whole answer, or one for each of its parts."""
    usual = _named(ANSWER_NAMES, columns)
    parts = [column for column in columns if says_expected(column)]
    if usual and (usual[0] in parts or not parts):
        return usual[:1]
    returned = set(map(plain_name, target.fields)) - {"id"}
    return parts or [column for column in columns if plain_name(column) in returned]


def _words(column: str) -> list[str]:
    return plain_name(column).split("_")


def _input_by_ending(columns: list[str], target: TargetOutline) -> list[str]:
    """Such as `Ticket Text`. Of several, the one that names a parameter."""
    found = [
        column
        for column in columns
        if len(_words(column)) > 1  # a bare `body` may need the `subject` beside it
        and _words(column)[-1] in _INPUT_ENDINGS
        and _ANSWER_WORDS.isdisjoint(_words(column))
    ]
    if len(found) > 1:
        found = [column for column in found if _names_parameter(column, target)]
    return found if len(found) == 1 else []


def _names_parameter(column: str, target: TargetOutline) -> bool:
    return _words(column)[0] in map(plain_name, target.required)


def _likely_id(
    reading: SampleSet, target: TargetOutline, columns: list[str]
) -> list[str]:
    """Such as `Ticket ID`. A `Customer ID` further on may repeat in the next row."""
    all_columns = reading.columns
    if _named(["id"], all_columns):
        return []
    for column in columns:
        is_the_rows_own = column == all_columns[0] or _names_parameter(column, target)
        if is_the_rows_own and _words(column)[-1] == "id":
            distinct = set(map(str, reading.filled_cells(column)))
            if len(distinct) == len(reading.samples) and _fits("id", reading, column):
                return [column]
    return []


def _wordiest_first(columns: list[str], reading: SampleSet) -> list[str]:
    def words_in(column: str) -> int:
        return sum(len(str(cell).split()) for cell in reading.filled_cells(column))

    return sorted(columns, key=words_in, reverse=True)


def _only_input(columns: list[str]) -> list[str]:
    described = _named([*_CASE_KEYS, *_REMARKS], columns)
    others = [column for column in columns if column not in described]
    return others if len(others) == 1 else []


def _only_answer(columns: list[str], shown: str) -> list[str]:
    described = _named(["id", *_REMARKS], columns)
    others = [column for column in columns if column not in described]
    if len(others) != 1 or plain_name(others[0]).startswith(_UNLIKELY_ANSWERS):
        raise _cannot_tell("the expected answer", "expected", others, shown)
    return others


def _fits(key: str, reading: SampleSet, column: str) -> bool:
    """A ticket's `priority` of P1 is not a case's."""
    cells = reading.filled_cells(column)
    if key == "priority":
        return all(str(cell).strip().lower() in PRIORITIES for cell in cells)
    return key == "tags" or all(isinstance(cell, str | int | float) for cell in cells)


def _cannot_tell(what: str, role: str, columns: list[str], shown: str) -> InputError:
    hint = "Add a column for it. A table's first line should name its columns."
    if columns:
        example = shlex.quote(f"{columns[0]}={role}")
        hint = f"Say which of {listed(columns, 30)}, as in `--map {example}`."
    message = f"cannot tell which column holds {what}"
    return input_error("missing-key", message, path=shown, hint=hint)

"""Gives a column the type that the target's annotation asks for."""

from typing import Any

from evalharness.authoring.dataset_import.samples import SampleSet, is_blank
from evalharness.findings import Finding, shorten
from evalharness.suites.placeholders import BadCell, cell_as_text, parsed_cell

_PARSED_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "list": (list,),
    "dict": (dict,),
}
_TRUTH_WORDS = {"true": True, "false": False, "yes": True, "no": False}
_TRUTH_WORDS |= {"1": True, "0": False}


def give_type(reading: SampleSet, column: str, annotated: str | None) -> list[Finding]:
    """Changes the column's cells. Raises InputError for one that cannot be changed."""
    wanted = (annotated or "").lower()  # `List` is `list`
    if wanted == "str":
        return _make_text(reading, column)
    if not reading.is_text_table:
        return []
    if wanted not in _PARSED_TYPES:
        return _note_if_all_json(reading, column)
    for sample in reading.samples:
        cell = sample.cells.get(column)
        if not isinstance(cell, str):
            continue
        value = _parsed(cell, wanted)
        if not is_blank(cell) and type(value) not in _PARSED_TYPES[wanted]:
            message = f"`{column}` holds `{shorten(cell, 40)}`, which is no `{wanted}`"
            hint = 'Write it as JSON, such as `1.5`, `true` or `["a", "b"]`.'
            raise sample.place.error(message, hint)
        sample.cells[column] = value
    return []


def _parsed(cell: str, wanted: str = "") -> Any:
    """None if it cannot be."""
    if wanted == "bool":
        return _TRUTH_WORDS.get(cell.lower())
    try:
        return parsed_cell({"": cell}, "")
    except BadCell:
        return None


def _note_if_all_json(reading: SampleSet, column: str) -> list[Finding]:
    cells = reading.filled_cells(column)
    is_json = (isinstance(cell, str) and _parsed(cell) is not None for cell in cells)
    if not cells or not all(is_json):
        return []
    message = f"`{column}` stays text, though each cell could be read as JSON"
    placeholder = "{{" + column + " | json}}"
    hint = f"For numbers, lists or objects, write `{placeholder}` in the template."
    return [reading.samples[0].place.finding("kept-as-text", "note", message, hint)]


def _make_text(reading: SampleSet, column: str) -> list[Finding]:
    """A number becomes its digits, and a user's single chat message its text."""
    findings: list[Finding] = []
    for sample in reading.samples:
        match sample.cells.get(column):
            case [{"role": "user", "content": str(text)}]:
                sample.cells[column] = text
            case [{"role": _}, *_] if not findings:
                message = (
                    f"`{column}` holds chat messages, and the target takes a `str`"
                )
                hint = "Target a function that takes the list of messages."
                findings.append(
                    sample.place.finding("type-differs", "warning", message, hint)
                )
            case int(number) | float(number):
                sample.cells[column] = cell_as_text(number)
    return findings

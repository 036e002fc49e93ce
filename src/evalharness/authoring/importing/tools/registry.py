"""Tells whose file a source is, and what that tool means by its columns."""

from evalharness.authoring.importing.records import Source, SourceNode
from evalharness.authoring.importing.target import TargetOutline
from evalharness.authoring.importing.tools import promptfoo, pydantic_evals
from evalharness.authoring.importing.tools.checks import not_converted
from evalharness.findings import input_error

_DEEPEVAL_COLUMNS = {"retrieval_context", "actual_output", "expected_tools"}


def read_tool(top: SourceNode, source: Source, target: TargetOutline) -> bool:
    """Reads a tool whose file holds its checks. False if it is no such file."""
    for reader in (promptfoo, pydantic_evals):
        if reader.recognises(top):
            source.tool = reader.TOOL
            reader.read(top, source, target)
            return True
    return False


def recognise_table(source: Source) -> None:
    """These tools keep their cases in plain tables, and their checks in code."""
    columns = set(source.columns)
    # Beside `expected`, a `target` is something else, such as a language.
    says_expected = any(column.startswith("expected") for column in columns)
    if {"input", "ideal"} <= columns:
        source.tool = "openai/evals samples"
        source.roles = {"input": "input", "ideal": "any"}
    elif {"input", "target"} <= columns and not says_expected:
        source.tool = "inspect_ai samples"
        source.roles = {"input": "input", "target": "any"}
        if source.filled("choices"):  # the target is then a choice's letter
            source.roles["choices"] = "input"
            _split(source, "choices", ",")
    elif "input" in columns and columns & _DEEPEVAL_COLUMNS:
        _read_deepeval(source)
    elif {"scenario", "expected_outcome"} <= columns and "input" not in columns:
        message = "these goldens are conversations to simulate, and a case is one call"
        hint = "Save the turns to send as `input`, beside an `expected_output`."
        raise input_error("no-cases", message, hint=hint)


def _read_deepeval(source: Source) -> None:
    source.tool = "deepeval goldens"
    source.roles = {"input": "input", "expected_output": "expected", "name": "name"}
    _split(source, "context", "|")
    _split(source, "retrieval_context", "|")
    for record in source.records:
        if record.cells.get("expected_tools"):
            reason = "no assertion does the same"
            not_converted(source, record.place, "expected_tools", reason)
            return


def _split(source: Source, column: str, separator: str) -> None:
    """The tool saves a list as one text in CSV, and in JSON Lines."""
    for record in source.records:
        if isinstance(text := record.cells.get(column), str):
            items = text.split(separator if separator in text + "|" else None)
            record.cells[column] = [item.strip() for item in items if item.strip()]

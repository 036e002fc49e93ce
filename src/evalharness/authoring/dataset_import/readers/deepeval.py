"""The goldens of deepeval. Its metrics are not in the file."""

from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers import table
from evalharness.authoring.dataset_import.samples import SampleSet
from evalharness.findings import input_error

TOOL = "deepeval goldens"

_OWN_COLUMNS = {"expected_output", "expected_tools", "retrieval_context"}
_CONVERSATION_COLUMNS = {"scenario", "expected_outcome"}
_LIST_COLUMNS = ("context", "retrieval_context")
# These record what the code once did, and are no expectation.
_PAST_RESULTS = ("actual_output", "tools_called")


def recognises(source: SourceFile) -> bool:
    columns = table.columns_of(source)
    if "input" in columns:
        return bool(columns & _OWN_COLUMNS)
    return columns >= _CONVERSATION_COLUMNS


def read(source: SourceFile) -> SampleSet:
    reading = table.read(source, TOOL)
    columns = reading.columns
    if "input" not in columns:
        raise input_error(
            "no-cases",
            "these goldens describe conversations to simulate, and a case is one call",
            path=str(source.path),
            hint="Save the turns to send as `input`, beside an `expected_output`.",
        )
    reading.roles = {"input": "input", "expected_output": "expected", "name": "name"}
    reading.roles |= dict.fromkeys(_PAST_RESULTS, "skip")
    # A team's own table may have these names too, and its `context` is plain text.
    if "retrieval_context" in columns or "actual_output" in columns:
        _split_lists(reading)
    return reading


def _split_lists(reading: SampleSet) -> None:
    """deepeval joins a list with bars when it saves CSV or JSON Lines."""
    for sample in reading.samples:
        for column in _LIST_COLUMNS:
            if isinstance(text := sample.cells.get(column), str):
                sample.cells[column] = text.split("|") if text else []

"""A data set of inspect_ai. Its scorer is not in the file."""

from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers import table
from evalharness.authoring.dataset_import.samples import SampleSet

TOOL = "inspect_ai samples"


def recognises(source: SourceFile) -> bool:
    columns = table.columns_of(source)
    # Beside `expected`, a `target` is something else, such as a language.
    has_other_answer = any(column.startswith("expected") for column in columns)
    return {"input", "target"} <= columns and not has_other_answer


def read(source: SourceFile) -> SampleSet:
    reading = table.read(source, TOOL)
    reading.roles = {"input": "input", "target": "expected"}
    reading.lists_are_alternatives = True
    if reading.filled_cells("choices"):  # the target is then a choice's letter
        reading.roles["choices"] = "input"
        for sample in reading.samples:
            if isinstance(choices := sample.cells.get("choices"), str):
                sample.cells["choices"] = _split_choices(choices)
    return reading


def _split_choices(text: str) -> list[str]:
    """At commas or, if there is none, at spaces."""
    if "," not in text:
        return text.split()
    return [choice.strip() for choice in text.rstrip(", ").split(",")]

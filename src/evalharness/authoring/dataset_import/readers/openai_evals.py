"""The samples of openai/evals. How they are graded is not in the file."""

from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers import table
from evalharness.authoring.dataset_import.samples import SampleSet

TOOL = "openai/evals samples"


def recognises(source: SourceFile) -> bool:
    return {"input", "ideal"} <= table.columns_of(source)


def read(source: SourceFile) -> SampleSet:
    reading = table.read(source, TOOL)
    reading.roles = {"input": "input", "ideal": "expected"}
    reading.lists_are_alternatives = True
    return reading

"""Tells whose file a source is, by its shape, and has it read."""

from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.readers import (
    deepeval,
    inspect_ai,
    openai_evals,
    promptfoo,
    pydantic_evals,
    table,
)
from evalharness.authoring.dataset_import.samples import SampleSet

# Each has TOOL, `recognises` and `read`. The first that recognises a file reads it.
_READERS = (promptfoo, pydantic_evals, openai_evals, inspect_ai, deepeval)


def tool_of(source: SourceFile) -> str | None:
    """None for a plain table, and for what is no table at all."""
    for reader in _READERS:
        if reader.recognises(source):
            return str(reader.TOOL)
    return None


def read_samples(source: SourceFile, language: str | None) -> SampleSet:
    """`language` is the target's, for checks that are code. Raises InputError."""
    reader = next((each for each in _READERS if each.recognises(source)), table)
    if reader is promptfoo:
        reading = promptfoo.read(source, language)
    else:
        reading = reader.read(source)
    reading.findings += source.warnings
    return reading

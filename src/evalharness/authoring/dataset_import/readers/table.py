"""A plain table: CSV, TSV, or a list of objects in JSON, JSON Lines or YAML."""

import re

from evalharness.authoring.dataset_import.files import SourceFile
from evalharness.authoring.dataset_import.samples import (
    Sample,
    SampleSet,
    SourceNode,
    metadata_cells,
)
from evalharness.findings import input_error
from evalharness.suites.rows import listed_rows

TOOL = "a table"

# A list under any other key, such as `targets`, is more likely to be settings.
_LIST_KEY = re.compile(
    "case|test|row|data|example|sample|golden|item|record|eval|question|pair",
    re.IGNORECASE,
)


def rows_of(source: SourceFile) -> SourceNode | None:
    """The file's list, or else the one that it has under a key such as `cases`."""
    top = source.top
    if isinstance(top.value, list):
        return top
    if not isinstance(top.value, dict):
        return None
    lists = [
        top.get(key)
        for key, value in top.value.items()
        if _LIST_KEY.search(key) and _has_objects(value)
    ]
    return lists[0] if len(lists) == 1 else None


def _has_objects(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def columns_of(source: SourceFile) -> set[str]:
    rows = rows_of(source)
    if rows is None:
        return set()
    return {key for row in rows.value if isinstance(row, dict) for key in row}


def read(source: SourceFile, tool: str = TOOL) -> SampleSet:
    rows = rows_of(source)
    if rows is None:
        raise input_error(
            "no-cases",
            "found no table in it, nor the tests of a tool that `import` knows",
            path=str(source.path),
            hint="Save the cases as CSV, or as a list of objects at the file's top.",
        )
    listed_rows(rows.document, rows.value, rows.keys)  # raises for a bad row

    reading = SampleSet(tool, is_text_table=source.is_table)
    for row in rows.elements():
        cells = row.members()
        if isinstance(cells.get("metadata"), dict):
            cells |= metadata_cells(cells.pop("metadata"))
        reading.samples.append(Sample(row, cells))
    return reading

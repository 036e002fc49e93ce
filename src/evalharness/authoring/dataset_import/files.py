"""Opens a source, whether it is a table or a document."""

from collections.abc import Collection
from pathlib import Path

from evalharness.authoring.dataset_import.samples import SourceNode
from evalharness.authoring.importing.formats import as_document
from evalharness.files import read_bytes
from evalharness.findings import Finding
from evalharness.suites.rows import table_rows


class SourceFile:
    """A table reads as a list of objects, whose values are text."""

    def __init__(self, path: Path, likely_columns: Collection[str] = ()) -> None:
        """`likely_columns` tell a header from a title. Raises InputError."""
        shown = str(path)
        data = read_bytes(path, shown)
        document = as_document(data, shown)
        self.path = path
        self.is_table = document is None
        self.warnings: list[Finding] = []
        if document is None:
            rows = table_rows(data, shown, list(likely_columns))
            document = rows.document
            self.warnings = rows.warnings
        self.top = SourceNode.top_of(document)

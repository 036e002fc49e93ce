"""Which data sets a file holds the rows of."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from evalharness.files import read_text
from evalharness.findings import InputError
from evalharness.recognising import SUITE_SUFFIXES
from evalharness.suites.datasets import is_dataset, rows_file
from evalharness.suites.parsing import read_document

# `rows:`, followed by something other than a list.
_ROWS_AS_TEXT = re.compile(r"""rows["']?\s*:\s*+[^\[-]""")


def rows_path(file: Path) -> Path | None:
    """The rows file that `file` names, if it is a data set with one."""
    if file.suffix.lower() not in SUITE_SUFFIXES or not file.is_file():
        return None
    try:
        text = read_text(file, str(file))
        if "template" not in text or not _ROWS_AS_TEXT.search(text):
            return None  # which spares parsing a large suite twice
        document = read_document(file, str(file))
        relative = rows_file(document) if is_dataset(document.value) else None
    except InputError:
        return None  # whatever loads it will say what is wrong
    if relative is None:
        return None
    rows = Path(os.path.normpath(file.parent / relative))
    return None if rows == file else rows


class RowsOwners:
    """Reads each file once, however many it is asked about."""

    def __init__(self) -> None:
        self._rows_path = cache(rows_path)
        self._files_in = cache(lambda folder: sorted(folder.iterdir()))

    def among(self, suite_files: Iterable[Path], rows: Path) -> list[Path]:
        return [file for file in suite_files if self._rows_path(file) == rows]

    def near(self, rows: Path, root: Path) -> list[Path]:
        """Those in its folder, or in one above it that is in the project."""
        above = [each for each in rows.parent.parents if each.is_relative_to(root)]
        owners = []
        for folder in (rows.parent, *above):
            owners += self.among(self._files_in(folder), rows)
        return owners

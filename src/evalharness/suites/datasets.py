"""A data set: a `template` and its `rows`. Also which data sets own a rows file."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from evalharness.findings import InputError, shorten
from evalharness.formats.models import tidy_path
from evalharness.formats.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.suites.cases import CaseId
from evalharness.suites.documents import Document
from evalharness.suites.parsing import read_document
from evalharness.suites.scenarios import Scenario
from evalharness.system.files import read_text

# These columns apply with no placeholder.
NAMED_COLUMNS = ("id", "category", "priority", "tags", "assertions")

# Gives the content of a rows file, by its path relative to the data set.
ReadRows = Callable[[str], bytes]

# `rows:`, followed by something other than a list.
_ROWS_AS_TEXT = re.compile(r"""rows["']?\s*:\s*+[^\[-]""")


class RowScenario(Scenario):
    id: CaseId = Field(description="Any text. Default: the row's `id`, or a hash.")
    # Its cells, by column. Only where a `custom` check reads them.
    row: SkipJsonSchema[dict[str, Any] | None] = None


def is_dataset(top: Any) -> bool:
    if not isinstance(top, dict) or "scenarios" in top or "queries" in top:
        return False
    return "template" in top and "rows" in top


def rows_file(document: Document) -> str | None:
    """The path that `rows` gives, or None for a list. Raises InputError."""
    written = document.value["rows"]
    if not isinstance(written, str):
        return None
    path = tidy_path(written.strip())
    if PureWindowsPath(path).anchor or "\0" in path:
        message = "`rows` should be a path that is relative to this file"
        raise document.error(["rows"], "invalid-value", message)
    if PurePosixPath(path).suffix.lower() not in TABLE_SUFFIXES + SUITE_SUFFIXES:
        message = f"`rows` names `{shorten(path)}`, whose format is not known"
        hint = "Save the rows as .csv, .tsv, .json, .jsonl or .yaml."
        raise document.error(["rows"], "invalid-value", message, hint=hint)
    return posixpath.normpath(path)


def beside(suite_path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(suite_path), relative))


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

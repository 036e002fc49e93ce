"""A data set: one scenario, its `template`, filled in from each of its `rows`."""

import posixpath
from collections.abc import Callable
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from evalharness.findings import shorten
from evalharness.models import tidy_path
from evalharness.recognising import SUITE_SUFFIXES, TABLE_SUFFIXES
from evalharness.suites.cases import CaseId
from evalharness.suites.documents import Document
from evalharness.suites.scenarios import Scenario

# These columns apply with no placeholder.
NAMED_COLUMNS = ("id", "category", "priority", "tags", "assertions")

# Gives the content of a rows file, by its path relative to the data set.
ReadRows = Callable[[str], bytes]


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

"""Two versions of a data set, in a form in which their cases can be compared."""

from dataclasses import replace
from typing import Any

from evalharness.findings import InputError
from evalharness.suites.datasets import ReadRows, beside, is_dataset, rows_file
from evalharness.suites.documents import Document, Keys, Position
from evalharness.suites.rows import listed_rows, parse_rows
from evalharness.suites.templates import Template


def with_rows(document: Document, read: ReadRows) -> Document:
    """Any suite's document. A data set's is as if its rows were written in it.

    The place of a row is in the rows file. Raises InputError.
    """
    file = rows_file(document) if is_dataset(document.value) else None
    if file is None:
        return document
    wanted = Template(document).columns
    rows = parse_rows(read(file), beside(document.path, file), wanted)

    def locate(keys: Keys) -> Position:
        if len(keys) > 1 and keys[0] == "rows":
            return rows.document.locate(keys[1:])
        return document.locate(keys)

    value = {**document.value, "rows": rows.items}
    return replace(document, value=value, locate=locate)


def filled_rows(old: Any, new: Any) -> tuple[list[Any], list[Any]] | None:
    """Each version's scenarios, or None where rows are absent or cannot be filled in.

    One template fills in both if it can, so that they differ only as their rows do.
    """
    for template in (old["template"], new["template"]):
        try:
            return _fill(old["template"], old["rows"]), _fill(template, new["rows"])
        except InputError:
            continue
    return None


def _fill(template: Any, rows: Any) -> list[Any]:
    document = Document("", {"template": template}, lambda _keys: (1, 1))
    return Template(document).fill(listed_rows(document, rows))

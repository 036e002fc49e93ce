"""Suites and rows as text, which is saved only once it reads back as a valid suite."""

import csv
import io
import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

import yaml

from evalharness.findings import Finding, InputError, input_error
from evalharness.formats.recognising import TABLE_SUFFIXES
from evalharness.suites.documents import Document, Keys
from evalharness.suites.loading import parse_suite
from evalharness.suites.rows import DataRow, find_header
from evalharness.suites.suite import DatasetSuite, Suite
from evalharness.suites.templates import cell_as_text
from evalharness.system.files import MAX_FILE_BYTES, decode, read_bytes, save

YAML_SUFFIXES = (".yaml", ".yml")
LINES_SUFFIXES = (".jsonl", ".ndjson")

_NUMBER_START = re.compile(r"[-+.\d]")  # of `1e3`, `09`, `-1` or `.5`


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML writes YAML 1.1, where `1e3` and `09` are text and U+0085 ends a
        # line. Suites are read as YAML 1.2.
        needs_quotes = _NUMBER_START.match(data) or not data.isprintable()
        style = '"' if needs_quotes else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def document_text(value: Any, file: Path) -> str:
    """In the format that the file's suffix asks for."""
    if file.suffix.lower() in LINES_SUFFIXES:
        return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in value)
    if file.suffix.lower() in YAML_SUFFIXES:
        return yaml.dump(
            value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20
        )
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


def table_with_header(
    rows: list[DataRow], columns: list[str], delimiter: str = ","
) -> str:
    header = {column: column for column in columns}
    return _table_lines([header, *rows], columns, delimiter)


def _table_lines(rows: list[DataRow], columns: list[str], delimiter: str) -> str:
    text = io.StringIO()
    for row in rows:
        cells = [cell_as_text(row.get(column)) for column in columns]
        # Spaces around a cell count only within quotes.
        has_spaces = any(cell != cell.strip() for cell in cells)
        quoting: Literal[0, 1] = csv.QUOTE_ALL if has_spaces else csv.QUOTE_MINIMAL
        writer = csv.writer(
            text, delimiter=delimiter, lineterminator="\n", quoting=quoting
        )
        writer.writerow(cells)
    return text.getvalue()


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def read_back(file: Path, content: bytes, rows: bytes = b"") -> Suite:
    """The suite as it would load. Raises InputError."""
    if max(len(content), len(rows)) > MAX_FILE_BYTES:
        message = f"it would be over {MAX_FILE_BYTES // 2**20} MiB"
        hint = "Import a part of the source."
        raise input_error("too-large", message, path=str(file), hint=hint)
    try:
        return parse_suite(content, str(file), lambda _name: rows)
    except InputError as error:
        message = "not written, since it would have the errors above"
        hint = "Correct the source, or leave a column out with `--map COLUMN=skip`."
        not_saved = Finding("not-saved", "error", message, str(file), hint=hint)
        raise InputError(*error.findings, not_saved) from None


def save_new(contents: Mapping[Path, bytes]) -> None:
    """Saves every file, or none. Raises InputError."""
    for file in contents:
        if os.path.lexists(file):
            hint = "Delete it, or choose another name. To add cases, pass `--append`."
            raise input_error("exists", "the file exists", path=str(file), hint=hint)
    try:
        for file, content in contents.items():
            save(file, content)
    except InputError:
        for file in filter(os.path.lexists, contents):
            file.unlink()
        raise


def place_of_cases(suite: Suite) -> tuple[Document, Keys]:
    """The file that holds its cases or rows as they were written, and their keys."""
    if isinstance(suite, DatasetSuite):
        return suite.document.rows.document, suite.document.rows.at
    return suite.document, suite.cases_at


def append(suite: Suite, suite_file: Path, items: list[DataRow]) -> Path:
    """Gives the file that holds the cases. Raises InputError."""
    file = Path(suite.cases_file) if isinstance(suite, DatasetSuite) else suite_file
    old, at = place_of_cases(suite)
    if not items:
        return file
    data = read_bytes(file, str(file))
    text = _with_more(decode(data, str(file)).removesuffix("\n") + "\n", old, at, items)
    # Git would show a line as changed if its end were.
    text = text.replace("\n", "\r\n") if b"\r\n" in data else text
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    content = mark + encoded(text)
    top = content if file == suite_file else read_bytes(suite_file, str(suite_file))
    cases = read_back(suite_file, top, content).cases
    if cases[: -len(items)] != suite.cases:
        message = "cannot add these cases to it, as it is laid out"
        hint = "Import them to a new file, and copy them from there."
        raise input_error("not-saved", message, path=str(file), hint=hint)
    save(file, content)
    return file


def _with_more(text: str, old: Document, at: Keys, items: list[DataRow]) -> str:
    """The text as it was, if the items cannot be added without a loss."""
    file = Path(old.path)
    suffix = file.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        header = find_header(text, list(old.value[0]))
        if header is None or any(row.keys() - set(header.names) for row in items):
            return text
        return text + _table_lines(items, header.names, header.delimiter)
    if suffix in LINES_SUFFIXES:
        return text + document_text(items, file)
    if suffix in YAML_SUFFIXES:
        first_line, _column = old.locate([*at, 0])
        *above, rest = text.split("\n", first_line - 1)
        # The list ends at the next key of the file's top.
        own, *below = re.split(r"(?m)^(?=[^\s#-])", rest, maxsplit=1)
        more = indent(document_text(items, file), rest.partition("-")[0])
        return "\n".join([*above, own + more + "".join(below)])
    try:
        value = json.loads(text)
    except ValueError:  # it has comments
        return text
    (value[at[0]] if at else value).extend(items)
    return document_text(value, file)

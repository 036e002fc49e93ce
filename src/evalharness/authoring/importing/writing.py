"""Suites and rows as text, which is saved only once it reads back as a valid suite."""

import csv
import io
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import yaml

from evalharness.findings import Finding, InputError, input_error
from evalharness.suites.loading import Suite, parse_suite
from evalharness.suites.rows import DataRow
from evalharness.suites.templates import cell_as_text
from evalharness.system.files import MAX_FILE_BYTES, save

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


def table_lines(rows: list[DataRow], columns: list[str], delimiter: str = ",") -> str:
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
            hint = "Choose another name. To add cases to a suite, pass `--append`."
            raise input_error("exists", "the file exists", path=str(file), hint=hint)
    try:
        for file, content in contents.items():
            save(file, content)
    except InputError:
        for file in filter(os.path.lexists, contents):
            file.unlink()
        raise

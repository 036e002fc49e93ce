"""Writes a data set and its rows file, once they have read back as a valid suite."""

import csv
import io
import json
from pathlib import Path

from evalharness.authoring.dataset_import.converting import ImportedDataset
from evalharness.authoring.importing.writing import yaml_text
from evalharness.files import MAX_FILE_BYTES, save
from evalharness.findings import Finding, InputError, input_error
from evalharness.suites.loading import parse_suite
from evalharness.suites.placeholders import cell_as_text
from evalharness.suites.rows import DataRow


def rows_path(dataset: ImportedDataset, file: Path) -> Path:
    return file.with_suffix(".rows.csv" if dataset.is_csv else ".rows.jsonl")


def save_dataset(dataset: ImportedDataset, file: Path) -> None:
    """Saves both files, or neither. Raises InputError."""
    rows_file = rows_path(dataset, file)
    top = {"rows": rows_file.name, "template": dataset.template}
    if file.suffix.lower() in (".yaml", ".yml"):
        text = yaml_text(top)
    else:
        text = json.dumps(top, ensure_ascii=False, indent=2) + "\n"
    rows_text = _csv(dataset.rows) if dataset.is_csv else _json_lines(dataset.rows)
    content = text.encode("utf-8", "backslashreplace")
    rows_content = rows_text.encode("utf-8", "backslashreplace")

    _check_valid(content, rows_content, str(file))
    save(rows_file, rows_content)
    try:
        save(file, content)
    except InputError:
        rows_file.unlink()
        raise


def _check_valid(content: bytes, rows_content: bytes, shown: str) -> None:
    if len(rows_content) > MAX_FILE_BYTES:
        message = f"the rows would be over {MAX_FILE_BYTES // 2**20} MiB"
        hint = "Import a part of the source."
        raise input_error("too-large", message, path=shown, hint=hint)
    try:
        parse_suite(content, shown, lambda _name: rows_content)
    except InputError as error:
        message = "not written, since it would have the errors above"
        hint = "Correct the source, or leave a column out with `--map COLUMN=skip`."
        not_saved = Finding("not-saved", "error", message, shown, hint=hint)
        raise InputError(*error.findings, not_saved) from None


def _json_lines(rows: list[DataRow]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _csv(rows: list[DataRow]) -> str:
    columns = list({column: None for row in rows for column in row})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(cell_as_text(row.get(column)) for column in columns)
    return text.getvalue()

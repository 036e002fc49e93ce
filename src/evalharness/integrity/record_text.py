"""The text of the files in `.evalharness/`."""

import datetime
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from evalharness.findings import input_error
from evalharness.integrity.records import FORMAT, Record, hash_named_path

RecordFields = Mapping[str, int | str | Sequence[str] | None]

_DO_NOT_EDIT = (
    "# Written by `evalharness freeze`. "
    "Do not edit it: `evalharness verify` refuses any change.\n"
)


def today() -> str:
    return datetime.datetime.now(datetime.UTC).date().isoformat()


def require_reason(reason: str) -> str:
    if not reason.strip():
        hint = "Say why with `--reason`. Reviewers will read it."
        raise input_error("usage", "the reason is blank", hint=hint)
    return reason.strip()


def record_text(record: Record) -> str:
    fields: RecordFields = {
        "name": record.name,
        "version": record.version if record.version > 1 else None,
        "tag": record.tag,
        "date": record.date,
        "revised_on": record.revised_on,
        "suite": record.suite,
        "with": record.extras,
        "absent": record.absent,
    }
    lines = [_DO_NOT_EDIT, _toml_table(fields), "\n[files]\n"]
    for path, file in sorted(record.files.items()):
        fingerprint = f'{{ mode = "{file.mode}", sha256 = "{file.sha256}" }}'
        lines.append(f"{_toml_value(path)} = {fingerprint}\n")
    return "".join(lines)


def hash_named_file(kind: str, name: str, fields: RecordFields) -> tuple[str, str]:
    """The path and text of a revision, a retirement or an acceptance."""
    text = _toml_table(fields)
    return hash_named_path(kind, name, text), text


def existing_text(file: Path) -> str:
    """A record that we wrote before, line ends and all, to be saved again unchanged."""
    return file.read_bytes().decode()


def _toml_table(fields: RecordFields) -> str:
    lines = [f"format = {FORMAT}\n"]
    for key, value in fields.items():
        if value:
            lines.append(f"{key} = {_toml_value(value)}\n")
    return "".join(lines)


def _toml_value(value: int | str | Sequence[str]) -> str:
    # JSON's strings are TOML's, but for DEL and for the surrogates that stand for
    # bytes that were not UTF-8.
    text = json.dumps(value, ensure_ascii=False)
    text = text.replace("\x7f", "\\u007f")
    return text.encode(errors="replace").decode()

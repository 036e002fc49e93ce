"""Telling a suite or a rubric from other data, without parsing it."""

import re
from pathlib import Path

from evalharness.files import read_text
from evalharness.findings import InputError

SUITE_SUFFIXES = (".json", ".jsonc", ".jsonl", ".ndjson", ".yaml", ".yml")


def looks_like_suite(path: Path, text: str | None = None) -> bool:
    """Tell a suite, even a broken one, from other data, by the keys in its text."""
    if path.suffix.lower() not in SUITE_SUFFIXES:
        return False
    text = _text_of(path) if text is None else text
    if _has_key(text, "expectedPatterns", "expectedTopFiles", "expectedFiles"):
        return _has_key(text, "query", "queries")
    marks = [_has_key(text, key) for key in ("scenarios", "assertions", "module")]
    if sum(marks) >= 2:
        return True
    # Other tools use these two keys as well, but hardly in this folder and this shape.
    listed = re.search(
        r"""(queries|scenarios)["']?\s*:\s*(\[\s*\]|(\[\s*\{|-)\s*["']?id["']?\s*:)""",
        text,
    )
    return path.parent.name == "fixtures" and listed is not None


def looks_like_rubric(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") and _has_key(
        _text_of(path), "criteria", "passingThreshold"
    )


def _text_of(path: Path) -> str:
    if not path.is_file():
        return ""
    try:
        return read_text(path, path.name)
    except InputError:
        with path.open("rb") as file:
            return file.read(2**20).decode("latin-1")


def _has_key(text: str, *keys: str) -> bool:
    return any(re.search(rf"""{key}(?<!\w{key})["']?\s*:""", text) for key in keys)

"""Telling a suite, a rubric or a report from other data, without parsing it."""

import re
from pathlib import Path

from evalharness.system.files import MAX_FILE_BYTES, decode_lossy

SUITE_SUFFIXES = (".json", ".jsonc", ".jsonl", ".ndjson", ".yaml", ".yml")
TABLE_SUFFIXES = (".csv", ".tsv")

_SAMPLE_BYTES = 2**20  # how much is searched of a file that is too large to load
_CASE_LIST = r"""(?x)
    (queries|scenarios) ["']? \s* : \s*
    (
        \[ \s* \]                                   # "queries": []
      | (\[ \s* \{ | -) \s* ["']? id ["']? \s* :    # "queries": [{"id": or - id:
    )
"""
# How our JSON, our comment and our Markdown start, and marks of our HTML and JUnit.
_REPORT_START = (
    r'\s*\{\s*"format":\s*\d+,\s*"command"|<!-- evalharness:|#+ .{0,4}Evals: '
)
_REPORT_MARKS = ("\n<title>Evals: ", '\n<testsuites name="evalharness')


def looks_like_suite(path: Path, text: str | None = None) -> bool:
    """Tell a suite, even a broken one, from other data, by the keys in its text."""
    if path.suffix.lower() not in SUITE_SUFFIXES:
        return False
    if text is None:
        text = _text_of(path)
    if all(_has_any_key(text, key) for key in ("template", "rows", "target")):
        # Dashboards have these three too.
        is_in_fixtures = path.parent.name == "fixtures"
        if is_in_fixtures or _has_any_key(text, "assertions", "args", "kwargs"):
            return True
    label_keys = ("expectedPatterns", "expectedTopFiles", "expectedFiles")
    if _has_any_key(text, *label_keys, "expectedIds"):
        return _has_any_key(text, "query", "queries")
    scenario_keys = ("scenarios", "assertions", "module")
    if sum(_has_any_key(text, key) for key in scenario_keys) >= 2:
        return True
    # Other tools list queries and scenarios too, but hardly in this folder and shape.
    return path.parent.name == "fixtures" and re.search(_CASE_LIST, text) is not None


def looks_like_rubric(path: Path) -> bool:
    if path.suffix not in (".yaml", ".yml"):
        return False
    return _has_any_key(_text_of(path), "criteria", "passingThreshold")


def is_saved_report(text: str) -> bool:
    """Whether this is one of our reports, which quote cases and are no source code."""
    start = text[:1000]
    if re.match(_REPORT_START, start):
        return True
    return any(mark in start for mark in _REPORT_MARKS)


def _text_of(path: Path) -> str:
    if not path.is_file():
        return ""
    limit = MAX_FILE_BYTES
    if path.stat().st_size > MAX_FILE_BYTES:
        limit = _SAMPLE_BYTES
    with path.open("rb") as file:
        return decode_lossy(file.read(limit))


def _has_any_key(text: str, *keys: str) -> bool:
    """Whether the text has `key:` or `"key":`, and not as the end of a longer word."""
    present = (key for key in keys if key in text)  # the quickest way to rule one out
    # A pattern that starts with plain text is found much faster than one with `\b`.
    return any(re.search(rf"""{key}(?<!\w{key})["']?\s*:""", text) for key in present)

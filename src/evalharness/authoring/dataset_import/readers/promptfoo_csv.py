"""A row of promptfoo's CSV, respelt as a test of its YAML."""

import re
from dataclasses import replace
from typing import Any

from evalharness.authoring.dataset_import.samples import SourceNode

# A cell that starts with any other word is an answer, to be matched whole.
_TYPES = """
    agent-rubric answer-relevance bleu classifier contains contains-all contains-any
    contains-html contains-json contains-sql contains-xml context-faithfulness
    context-recall context-relevance conversation-relevance cost equals factuality
    finish-reason g-eval gleu guardrails icontains icontains-all icontains-any is-html
    is-json is-refusal is-sql is-valid-function-call is-valid-openai-function-call
    is-valid-openai-tools-call is-xml javascript latency levenshtein llm-rubric meteor
    model-graded-closedqa model-graded-factuality moderation perplexity perplexity-score
    pi python regex rouge-n ruby search-rubric similar skill-used starts-with
    tool-call-f1 trace-error-spans trace-span-count trace-span-duration trajectory
    webhook word-count
"""
_CHECK = re.compile(
    rf"""
    (?P<type> (?:not-)? (?:{"|".join(_TYPES.split())}) )
    (?: \( [\d.]+ \) )?         # a threshold, which no type that we convert reads
    (?: : (?P<value> .* ) )?
    """,
    re.VERBOSE | re.DOTALL,
)
_SHORT_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_UNESCAPED_COMMA = re.compile(r"(?<!\\),")
# `__config:__expected2:threshold`
_THRESHOLD_COLUMN = re.compile(r"__config:__expected(\d{0,4}):threshold")


def test_in_row(row: SourceNode) -> SourceNode:
    """Each part of it stands on the row's line."""
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    thresholds = {}
    for column, cell in row.members().items():
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not cell:
            continue
        elif column.lower().startswith("__expected"):
            test["assert"].append(_check_in_cell(cell))
        elif column.startswith("__metadata:"):
            test["metadata"] |= _metadata(column.removeprefix("__metadata:"), cell)
        elif column in ("__prefix", "__suffix"):
            test["options"][column.removeprefix("__")] = cell
        elif match := _THRESHOLD_COLUMN.fullmatch(column):
            thresholds[int(match[1] or 1)] = cell
        else:
            test[column.removeprefix("__")] = cell

    for number, check in enumerate(test["assert"], 1):
        if number in thresholds:
            check["threshold"] = thresholds[number]
    return replace(row, value=test)


def _check_in_cell(cell: str) -> dict[str, Any]:
    prefix, colon, rest = cell.partition(":")
    if colon and prefix in _SHORT_NAMES:
        return {"type": _SHORT_NAMES[prefix], "value": rest.strip()}
    if match := _CHECK.fullmatch(cell):
        return {"type": match["type"], "value": (match["value"] or "").strip()}
    return {"type": "equals", "value": cell}


def _metadata(key: str, cell: str) -> dict[str, Any]:
    if not key.endswith("[]"):
        return {key: cell}
    items = [item.strip().replace("\\,", ",") for item in _UNESCAPED_COMMA.split(cell)]
    return {key.removesuffix("[]"): items}

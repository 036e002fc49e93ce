"""promptfoo's assertions, as ours."""

import csv
import re
from typing import Any

from evalharness.authoring.dataset_import.checks import rubric_check
from evalharness.authoring.dataset_import.readers.promptfoo_code import custom_check
from evalharness.authoring.dataset_import.readers.promptfoo_files import PromptfooFiles
from evalharness.authoring.dataset_import.samples import Unconvertible, WrittenCheck
from evalharness.findings import InputError
from evalharness.suites.parsing import parse_document
from evalharness.suites.placeholders import cell_as_text

_TEMPLATE_TAG = re.compile(r"\{[{%][^{}]*+")
_WORD = re.compile(r"\w+")
_VARIABLE = re.compile(r"\{\{\s*+(\w++)\s*+\}\}")
_CONTAINS = re.compile(r"(?P<ignores_case>i)?contains(?:-(?P<amount>any|all))?")
# `output.label`, or `JSON.parse(output).items[0]`
_PICKS_A_PART = re.compile(
    r"(?:output|(?P<parses>JSON\.parse\(output\)))(?P<path>(?:\.\w+|\[\d+\])*)"
)
_RUBRICS = ("llm-rubric", "model-graded-closedqa", "g-eval")
_FACT_CHECKS = ("factuality", "model-graded-factuality")
_SAME_FACTS = "The output does not disagree with the reference answer on any fact."


def variables_in(value: Any) -> set[str]:
    """The words in the template tags of a prompt or a check."""
    tags = _TEMPLATE_TAG.findall(cell_as_text(value))
    return {word for tag in tags for word in _WORD.findall(tag)}


def with_variables_filled(variables: dict[str, Any]) -> dict[str, Any]:
    """One variable may hold `{{another}}`."""

    def other(tag: re.Match[str]) -> str:
        return cell_as_text(variables.get(tag[1], tag[0]))

    return {
        name: _VARIABLE.sub(other, value) if isinstance(value, str) else value
        for name, value in variables.items()
    }


def converted(
    written: dict[str, Any],
    variables: dict[str, Any],
    files: PromptfooFiles,
    language: str | None,
) -> list[WrittenCheck]:
    """Raises Unconvertible, or NotData."""
    if written.get("weight") == 0:
        raise Unconvertible("its weight is 0, so it fails no case")
    name = str(written.get("type"))
    kind = name.removeprefix("not-")
    value = _rendered(files.check_value(written.get("value")), variables)
    threshold = written.get("threshold")

    if kind in ("javascript", "python"):
        if kind != name or threshold is not None or "transform" in written:
            raise Unconvertible("`custom` has no `not-`, `threshold` or `transform`")
        return [custom_check(value, kind, language)]
    if kind in _RUBRICS + _FACT_CHECKS:
        checks = [_graded(kind, value, threshold)]
    elif contains := _CONTAINS.fullmatch(kind):
        checks = _contains(value, contains)
    else:
        checks = [_exact(kind, value)]

    if kind != name:
        checks = [_negated(checks)]
    part = _part_picked_by(written.get("transform"))
    return [check | part for check in checks]


def _rendered(value: Any, variables: dict[str, Any]) -> Any:
    """promptfoo fills variables into a text, and into each text of a list."""
    if isinstance(value, list):
        return [_rendered(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    if _TEMPLATE_TAG.search(_VARIABLE.sub("", value)):
        raise Unconvertible("its template is more than `{{variable}}`")
    return _VARIABLE.sub(lambda tag: cell_as_text(variables.get(tag[1])), value)


def _exact(kind: str, value: Any) -> WrittenCheck:
    if kind == "equals" and isinstance(value, dict | list):
        return {"type": "equals", "expected": value, "parse": "json"}
    if kind == "equals":
        return {"type": "equals", "expected": cell_as_text(value)}
    if kind == "regex":
        return {"type": "matches", "pattern": _text(value)}
    if kind == "starts-with":
        return {"type": "matches", "pattern": "^" + re.escape(_text(value))}
    if kind == "is-json":
        return {"type": "json-schema", "schema": _schema(value), "parse": "json"}
    raise Unconvertible("no assertion does the same")


def _text(value: Any) -> str:
    """promptfoo compares text, so the number 72 is "72"."""
    if not isinstance(value, str | int | float) or value == "":
        raise Unconvertible("it has no text to look for")
    return cell_as_text(value)


def _schema(value: Any) -> Any:
    if not value or not isinstance(value, str):
        return value or {}
    try:
        return parse_document(value.encode(), "schema.yaml").value
    except InputError:
        raise Unconvertible("its schema is neither JSON nor YAML") from None


def _contains(value: Any, kind: re.Match[str]) -> list[WrittenCheck]:
    texts = [_text(item) for item in (_listed(value) if kind["amount"] else [value])]
    case = {"ignoreCase": True} if kind["ignores_case"] else {}
    if kind["amount"] == "any":
        return [{"type": "contains", "anyOf": texts, **case}]
    return [{"type": "contains", "value": text, **case} for text in texts]


def _listed(value: Any) -> list[Any]:
    """From a list, or from text such as `a, "b, c"`."""
    if isinstance(value, str):
        cells = csv.reader(value.splitlines(), skipinitialspace=True)
        value = [cell.strip() for line in cells for cell in line if cell.strip()]
    if not isinstance(value, list) or not value:
        raise Unconvertible("it has no list of texts")
    return value


def _graded(kind: str, value: Any, threshold: Any) -> WrittenCheck:
    if kind in _FACT_CHECKS:
        return rubric_check(_SAME_FACTS) | {"reference": _text(value)}
    check = rubric_check(*value) if isinstance(value, list) else rubric_check(value)
    if threshold is not None:
        check["passingThreshold"] = threshold
    return check


def _negated(checks: list[WrittenCheck]) -> WrittenCheck:
    first, *others = checks
    if others or first["type"] == "llm-rubric" or "parse" in first:
        raise Unconvertible("`not` would not mean the same")
    return first | {"not": True}


def _part_picked_by(transform: Any) -> WrittenCheck:
    if transform is None:
        return {}
    match = _PICKS_A_PART.fullmatch(str(transform).strip())
    if match is None or match["path"].endswith(".length"):
        raise Unconvertible("its `transform` does more than pick a part")
    part = {"parse": "json"} if match["parses"] else {}
    if match["path"]:
        part["path"] = match["path"].removeprefix(".")
    return part

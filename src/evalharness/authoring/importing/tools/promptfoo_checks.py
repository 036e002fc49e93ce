"""promptfoo's assertions, as ours. One that would not mean the same is refused."""

import json
import re
from typing import Any

from evalharness.assertions.base import as_json_text
from evalharness.authoring.importing.records import WrittenCheck
from evalharness.authoring.importing.tools.checks import (
    Unconvertible,
    containing,
    require_valid,
    rubric_check,
)
from evalharness.authoring.importing.tools.promptfoo_code import (
    custom_check,
    python_pattern,
)
from evalharness.findings import InputError
from evalharness.suites.parsing import parse_document
from evalharness.suites.placeholders import cell_as_text

VARIABLE = re.compile(r"\{\{\s*+(\w++)\s*+\}\}")

_CONTAINS = re.compile(r"(?P<ignores_case>i)?contains(?:-(?P<amount>any|all))?")
_LIST_ITEM = re.compile(r'\s*"((?:[^"\\]|\\.|"")*+)"\s*|([^,]+)')
_PICKS_A_PART = re.compile(r"JSON\.parse\(output\)((?:\.\w+)*);?")
_RUBRICS = ("llm-rubric", "model-graded-closedqa", "g-eval")
_FACT_CHECKS = ("factuality", "model-graded-factuality")
_SAME_FACTS = "The output does not disagree with the reference answer on any fact."
_ANY_TYPE = ["object", "array", "string", "number", "boolean", "null"]
# `parse: json` would look inside a fence, and past a reasoning block.
_IS_BARE_JSON = {
    "type": "matches",
    "description": "nothing stands around the JSON",
    "pattern": r"^\s*[<\ufeff]|```[ \t\r]*(\n|$)",
    "not": True,
}


def shown_check(check: dict[str, Any]) -> str:
    """Such as `similar: Paris`."""
    parts = (cell_as_text(check.get(key)) for key in ("type", "value"))
    return ": ".join(filter(None, parts))


def converted(
    written: dict[str, Any], variables: dict[str, Any], language: str | None
) -> list[WrittenCheck]:
    """`transforms` holds the test's own, and the check's. Raises Unconvertible."""
    if written.get("weight") == 0:
        raise Unconvertible("its weight is 0, so it fails no case")
    name = str(written.get("type"))
    kind = name.removeprefix("not-")
    value = _rendered(written["value"], variables)
    threshold = _number(written.get("threshold"))
    transforms = [str(each).strip() for each in written["transforms"] if each]

    if kind in ("javascript", "python"):
        if kind != language or transforms:
            raise Unconvertible("`custom` runs in the target's language, on its answer")
        checks = [custom_check(value, kind, threshold, variables)]
    elif kind in _RUBRICS + _FACT_CHECKS:
        checks = [_graded(kind, value, threshold)]
    elif contains := _CONTAINS.fullmatch(kind):
        checks = [each | {"asText": True} for each in _contains(value, contains)]
    else:
        checks = [_exact(kind, value)]

    if kind != name:
        if len(checks) > 1 or "parse" in checks[0] or "rubric" in checks[0]:
            raise Unconvertible("`not` would not mean the same")
        checks[0]["not"] = True
    if transforms:
        checks = [_transformed(check, transforms) for check in checks]
    require_valid(checks)
    if "parse" in checks[0]:  # a transform needs text, where a check makes its own
        checks.insert(0, _IS_BARE_JSON | {"asText": not transforms})
    return checks


def _rendered(value: Any, variables: dict[str, Any]) -> Any:
    """promptfoo fills variables into a text, and into each text of a list."""
    if isinstance(value, list):
        return [_rendered(v, variables) if isinstance(v, str) else v for v in value]
    if not isinstance(value, str):
        return value
    if re.search(r"\{[{%#]", VARIABLE.sub("", value)):
        raise Unconvertible("its template is more than `{{variable}}`")

    def text(tag: re.Match[str]) -> str:
        if not isinstance(variables.get(tag[1]), str | int | float):
            raise Unconvertible(f"the variable `{tag[1]}` is not a text")
        return as_json_text(variables[tag[1]])

    return VARIABLE.sub(text, value)


def _number(threshold: Any) -> float | None:
    try:
        return None if threshold is None else float(threshold)
    except (TypeError, ValueError):
        raise Unconvertible("its `threshold` is not a number") from None


def _exact(kind: str, value: Any) -> WrittenCheck:
    if kind == "equals" and isinstance(value, dict | list | None):
        return {"type": "equals", "expected": value, "parse": "json"}
    if kind == "equals":
        return {"type": "equals", "expected": as_json_text(value), "asText": True}
    if kind == "is-json":
        return {"type": "json-schema", "schema": _schema(value), "parse": "json"}
    if kind not in ("regex", "starts-with"):
        raise Unconvertible("no assertion does the same")
    if not isinstance(value, str) or not value:
        raise Unconvertible("it has no text to look for")
    pattern = python_pattern(value) if kind == "regex" else "^" + re.escape(value)
    return {"type": "matches", "pattern": pattern, "asText": True}


def _schema(value: Any) -> Any:
    """promptfoo reads draft 7, with JavaScript's patterns, and checks formats."""
    if not value:
        return {}
    try:
        if isinstance(value, str):
            value = parse_document(value.encode(), "schema.yaml").value
    except InputError:
        raise Unconvertible("its schema is neither JSON nor YAML") from None
    if not isinstance(value, dict):
        raise Unconvertible("its schema is no object")
    schema = json.loads(json.dumps(value), object_hook=_part_of_schema)
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, "type": _ANY_TYPE} | schema


def _part_of_schema(part: dict[str, Any]) -> dict[str, Any]:
    if isinstance(part.get("format"), str) or part.get("nullable") is True:
        raise Unconvertible("`json-schema` takes no notice of `format` or `nullable`")
    if isinstance(part.get("pattern"), str):
        return part | {"pattern": python_pattern(part["pattern"])}
    return part


def _contains(value: Any, kind: re.Match[str]) -> list[WrittenCheck]:
    items = [value]
    if kind["amount"] and isinstance(value, str):  # such as `a, "b, c"`
        pairs = _LIST_ITEM.findall(value)
        items = [re.sub(r'\\(["\\])|"(")', r"\1\2", q) or p.strip() for q, p in pairs]
        items = list(filter(None, items))
    elif kind["amount"] and isinstance(value, list):
        items = value
    elif kind["amount"] or isinstance(value, bool):
        items = []
    if not items or not all(
        isinstance(i, str | int | float) and i != "" for i in items
    ):
        raise Unconvertible("it has no text to look for")
    texts = list(map(as_json_text, items))
    groups = [texts] if kind["amount"] == "any" else [[text] for text in texts]
    return [containing(group, bool(kind["ignores_case"])) for group in groups]


def _graded(kind: str, value: Any, threshold: float | None) -> WrittenCheck:
    if kind in _FACT_CHECKS:
        return rubric_check(_SAME_FACTS) | {"reference": value}
    check = rubric_check(*value) if isinstance(value, list) else rubric_check(value)
    return check if threshold is None else check | {"passingThreshold": threshold}


def _transformed(check: WrittenCheck, transforms: list[str]) -> WrittenCheck:
    """For `JSON.parse(output).label`, and for `output.trim()`."""
    if transforms == ["output.trim()"]:
        wanted = check.get("expected", check.get("value", ""))
        texts: list[Any] = check.get("anyOf", [wanted])
        # `trim` also trims what is looked for.
        if "asText" in check and all(text == text.strip() for text in texts):
            return check | {"trim": True}
    picks = _PICKS_A_PART.fullmatch(transforms[0]) if len(transforms) == 1 else None
    if picks is None or ".length" in picks[1] or "parse" in check:
        raise Unconvertible("its `transform` does more than pick a part")
    path = {"path": picks[1].removeprefix(".")} if picks[1] else {}
    return check | {"parse": "json"} | path

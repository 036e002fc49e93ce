"""Turns pydantic's errors into findings that name the place and the remedy."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalharness.findings import Finding, InputError, did_you_mean, shorten
from evalharness.suites.documents import Document, Keys
from evalharness.suites.limits import check_size

Model = TypeVar("Model", bound=BaseModel)

MAX_FINDINGS = 100

_CONFUSED = {
    "value": "expected",
    "expected": "value",
}  # `equals` has the one, and `contains` the other
_SHAPES = {
    "rubric": "Give the name alone: `tone` for rubrics/tone.yaml.",
    "commit": "Give the commit's full hash, in lowercase. A branch or a tag could move.",
    "python": "Write the module and the function as `package.module:function`.",
}
_TYPES = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "an object"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
}


def validated(model: type[Model], document: Document) -> Model:
    """The whole document as a model. Raises InputError."""
    check_size(document.value, document)
    try:
        return model.model_validate(document.value)
    except ValidationError as error:
        raise InputError(*explain(error, model, document)) from None


def explain(
    error: ValidationError,
    model: type[BaseModel],
    document: Document,
    at: Keys = (),
    case: str | None = None,
) -> list[Finding]:
    """Findings for the value under the keys `at`, which failed to validate as `model`."""
    value = document.value
    for key in at:
        value = value[key]
    findings: dict[tuple[str | int, ...], Finding] = {}
    misspelt = set()
    for details in error.errors(include_url=False)[:MAX_FINDINGS]:
        keys, known = _resolve(details, model, value)
        rule, message, hint = _describe(
            details, keys, known, "the case" if at else "the file"
        )
        if rule == "unknown-key" and (
            meant := re.fullmatch(r"Did you mean `(.*)`\?", hint or "")
        ):
            misspelt.add((*keys[:-1], meant[1]))
        message = f"case `{shorten(case)}`: {message}" if case else message
        findings[keys] = document.finding(
            [*at, *keys], rule, "error", message, hint=hint, case=case
        )
    # A misspelt key is one mistake, not also a missing key.
    return [
        item
        for keys, item in findings.items()
        if keys not in misspelt or item.rule != "missing-key"
    ]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _is_tag(name: str | int, model: type[BaseModel]) -> bool:
    kind = model.model_fields.get("type")
    return name == model.__name__ or (
        kind is not None and name in get_args(kind.annotation)
    )


def _resolve(
    details: ErrorDetails, model: type[BaseModel], value: Any
) -> tuple[tuple[str | int, ...], list[str]]:
    """The error's keys without pydantic's union tags, and the keys that its object may have."""
    keys: list[str | int] = []
    known: list[str] = []
    models = [model]
    for number, part in enumerate(details["loc"], 1):
        fields = {
            f.alias or name: f
            for each in models
            for name, f in each.model_fields.items()
        }
        present = (
            isinstance(part, int)
            if isinstance(value, list)
            else isinstance(value, dict) and part in value
        )
        if present or (number == len(details["loc"]) and details["type"] == "missing"):
            keys.append(part)
            known = list(fields)
            value = value[part] if present else None
            if isinstance(part, str) and part in fields:
                models = list(_models_in(fields[part].annotation))
        else:
            models = [each for each in models if _is_tag(part, each)] or models
    return tuple(keys), known


def _dotted(keys: Keys) -> str:
    return "".join(
        f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys
    ).removeprefix(".")


def _describe(
    details: ErrorDetails, keys: Keys, known: list[str], whole: str
) -> tuple[str, str, str | None]:
    kind, context, given = details["type"], details.get("ctx", {}), details["input"]
    subject = f"`{shorten(_dotted(keys))}`" if keys else whole
    within = f" in `{_dotted(keys[:-1])}`" if len(keys) > 1 else ""
    shown = shorten(json.dumps(given, ensure_ascii=False, default=str), 40)
    if kind == "extra_forbidden":
        listing = f"The keys here are {', '.join(known)}. A key of your own must start with `x-`."
        word = str(keys[-1])
        hint = (
            did_you_mean(word, known)
            or did_you_mean(_CONFUSED.get(word, word), known)
            or listing
        )
        return "unknown-key", f"unknown key `{shorten(str(keys[-1]))}`{within}", hint
    if kind == "missing":
        return "missing-key", f"missing key `{keys[-1]}`{within}", "Add it."
    if kind == "union_tag_not_found":
        return (
            "missing-key",
            f"missing key `type` in {subject}",
            'Add it, such as `"type": "equals"`.',
        )
    if kind in ("union_tag_invalid", "literal_error"):
        choices = re.findall(
            r"'([^']*)'", context.get("expected") or context["expected_tags"]
        )
        word = shorten(str(context.get("tag", given)))
        message = (
            f"{subject} has the unknown type `{word}`"
            if "tag" in context
            else f"{subject} is {shown}"
        )
        listing = f"Use one of: {', '.join(choices)}."
        return (
            "invalid-value",
            message,
            " ".join(filter(None, (did_you_mean(word, choices), listing))),
        )
    if kind in ("too_short", "string_too_short"):
        return "invalid-value", f"{subject} is empty", "Fill it in."
    if kind == "string_pattern_mismatch" and keys[-1] in _SHAPES:
        return "invalid-value", f"{subject} is {shown}", _SHAPES[str(keys[-1])]
    if kind in _TYPES:
        return (
            "invalid-value",
            f"{subject} should be {_TYPES[kind]}, not {shown}",
            _type_hint(kind, given),
        )
    problem = re.sub(r"^(Value error,|Input|String) ", "", details["msg"])
    return "invalid-value", f"{subject} {shorten(problem, 400)}", None


def _type_hint(kind: str, given: Any) -> str | None:
    if isinstance(given, dict | list):
        return None
    return {
        "text": "Put quotes around it.",
        "a list": "Put it in square brackets.",
    }.get(_TYPES[kind])

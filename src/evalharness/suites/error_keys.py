"""Following the location of one of pydantic's errors through a value and its model."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails


def error_keys(
    details: ErrorDetails, model: type[BaseModel], value: Any
) -> tuple[tuple[str | int, ...], list[str]]:
    """The keys that lead to the error, and the keys that the last object may have.

    Pydantic's location also names the member of each union that it tried. Those parts
    are not in the file, so they are left out.
    """
    location = details["loc"]
    keys: list[str | int] = []
    allowed: list[str] = []
    models = [model]  # those that the value may be meant as
    for number, part in enumerate(location, 1):
        is_present = _has_member(value, part)
        is_missing_key = details["type"] == "missing" and number == len(location)
        if not is_present and not is_missing_key:
            if named := [each for each in models if _is_union_tag(part, each)]:
                models = named
            continue

        keys.append(part)
        if is_present:
            value = value[part]
        fields = _fields_by_key(models)
        allowed = list(fields)
        if isinstance(part, str) and part in fields:
            models = list(_models_in(fields[part].rebuild_annotation()))
    return tuple(keys), allowed


def _has_member(value: Any, key: str | int) -> bool:
    if isinstance(value, list):
        return isinstance(key, int)
    return isinstance(value, dict) and key in value


def _fields_by_key(models: list[type[BaseModel]]) -> dict[str, FieldInfo]:
    fields = {}
    for model in models:
        for name, field in model.model_fields.items():
            fields[field.alias or name] = field
    return fields


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _is_union_tag(part: str | int, model: type[BaseModel]) -> bool:
    """Pydantic names a union's member by its class, or by its `type`."""
    if part == model.__name__:
        return True
    type_field = model.model_fields.get("type")
    return type_field is not None and part in get_args(type_field.annotation)

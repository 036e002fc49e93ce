"""Turns the arguments of an example's call into a scenario's `input`."""

import ast
import re
from typing import Any

from evalharness.authoring.draft.candidates import Skip, quoted
from evalharness.authoring.draft.literals import evaluate, is_json
from evalharness.authoring.draft.parameters import Parameter
from evalharness.authoring.draft.subjects import Subject
from evalharness.authoring.draft.syntax import last_name

_ITERABLE_NAME = re.compile(r"(iterable|iter|it)s?_?\d*")  # `iterables`, `it2`
_ITERABLE_TYPES = {"Iterable", "Collection"}  # not Sequence: a slice keeps its type


def make_input(args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    if kwargs:
        return {"args": args, "kwargs": kwargs}
    return {"args": args}


def input_of(call: ast.Call, subject: Subject) -> dict[str, Any]:
    """Raises Skip where JSON cannot carry an argument."""
    args, kwargs = _json_arguments(call, subject)
    call_input = make_input(args, kwargs)
    if subject.kind == "method" and subject.owner:  # `Class(...).method(...)`
        assert isinstance(call.func, ast.Attribute)
        assert isinstance(call.func.value, ast.Call)
        call_input["init"] = _constructor_arguments(call.func.value, subject.owner)
    return call_input


def _constructor_arguments(
    call: ast.Call, owner: Subject
) -> list[Any] | dict[str, Any]:
    """`input.init` is a list or an object, and cannot be both."""
    args, kwargs = _json_arguments(call, owner)
    if not kwargs:
        return args
    parameters = [owner.parameter_at(position) for position in range(len(args))]
    parameters += [owner.parameter_named(name) for name in kwargs]
    by_name = {}
    for parameter, value in zip(parameters, [*args, *kwargs.values()], strict=True):
        if parameter is None or parameter.kind not in ("either", "keyword"):
            raise Skip(f"the arguments of {quoted(call)} cannot all be given by name")
        by_name[parameter.name] = value
    return by_name


def _json_arguments(
    call: ast.Call, subject: Subject
) -> tuple[list[Any], dict[str, Any]]:
    values = _positional_values(call)
    if any(keyword.arg is None for keyword in call.keywords):
        raise Skip("it unpacks keyword arguments")
    args = [
        _as_json(value, subject.parameter_at(position))
        for position, value in enumerate(values)
    ]
    kwargs = {}
    for keyword in call.keywords:
        assert keyword.arg is not None
        parameter = subject.parameter_named(keyword.arg)
        kwargs[keyword.arg] = _as_json(evaluate(keyword.value), parameter)
    return args, kwargs


def _positional_values(call: ast.Call) -> list[Any]:
    values: list[Any] = []
    for node in call.args:
        if isinstance(node, ast.Starred):
            items = evaluate(node.value)
            if not isinstance(items, list | tuple | range | str):
                raise Skip(f"{quoted(node)} is not plain data")
            values.extend(items)
        else:
            values.append(evaluate(node))
    return values


def _as_json(value: Any, parameter: Parameter | None) -> Any:
    if isinstance(value, tuple | range) and _takes_any_iterable(parameter):
        value = list(value)
    if not is_json(value):
        raise Skip(f"{quoted(repr(value))} would not be the same value in JSON")
    return value


def _takes_any_iterable(parameter: Parameter | None) -> bool:
    if parameter is None:
        return False
    if parameter.annotation:
        return last_name(parameter.annotation) in _ITERABLE_TYPES
    return bool(_ITERABLE_NAME.fullmatch(parameter.name))

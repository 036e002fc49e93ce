"""Binding a case's arguments to a function's parameters."""

from __future__ import annotations

import inspect
from inspect import Parameter
from typing import Any

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def bind(
    function: Any, arguments: list[Any] | dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """An object's values go by name if its keys are parameter names, else in order."""
    if isinstance(arguments, list):
        return arguments, {}
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # some built-ins have no signature
        return list(arguments.values()), {}
    if not _fit_by_name(arguments, parameters):
        return list(arguments.values()), {}
    return _split_off_positional_only(arguments, parameters)


def _fit_by_name(arguments: dict[str, Any], parameters: list[Parameter]) -> bool:
    named = [each for each in parameters if each.kind not in _VARIADIC]
    if arguments.keys() <= {each.name for each in named}:
        return True
    # The other keys may go to `**kwargs`, unless `*args` could take their values.
    kinds = {each.kind for each in parameters}
    if Parameter.VAR_KEYWORD not in kinds or Parameter.VAR_POSITIONAL in kinds:
        return False
    required = {each.name for each in named if each.default is Parameter.empty}
    return required <= arguments.keys()


def _split_off_positional_only(
    arguments: dict[str, Any], parameters: list[Parameter]
) -> tuple[list[Any], dict[str, Any]]:
    by_name = dict(arguments)
    in_order = []
    for parameter in parameters:
        if parameter.kind is Parameter.POSITIONAL_ONLY:
            in_order.append(by_name.pop(parameter.name, parameter.default))
    for index, value in enumerate(in_order):
        if value is Parameter.empty:  # stop short, so that Python reports it
            return in_order[:index], by_name
    return in_order, by_name

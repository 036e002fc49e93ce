"""Turns the arguments of an example's call into a scenario's `input`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sized
from typing import Any

from evalharness.authoring.draft.candidates import Skip, make_input, quoted
from evalharness.authoring.python_source import Parameter, Subject, last_name

_MAX_ITEMS = 1_000
_MAX_SIZE = 10_000

# Half of a UTF-16 pair, such as "\ud83d", which no UTF-8 file can hold.
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_ITERABLE_NAME = re.compile(r"(iterable|iter|it)s?_?\d*")  # `iterables`, `it2`
_ITERABLE_TYPES = {"Iterable", "Collection"}  # not Sequence: a slice keeps its type

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_CONSTRUCTORS: dict[str, Callable[..., Any]] = {
    kind.__name__: kind for kind in (float, int, list, range, set, str, tuple)
}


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
    names = [each.name for each in owner.parameters or [] if each.kind == "either"]
    if len(args) > len(names):
        raise Skip(f"the arguments of {quoted(call)} cannot all be given by name")
    return dict(zip(names, args, strict=False)) | kwargs


def _json_arguments(
    call: ast.Call, subject: Subject
) -> tuple[list[Any], dict[str, Any]]:
    parameters = subject.parameters or []
    by_position = [each for each in parameters if each.kind != "keyword"]
    args = []
    for position, node in enumerate(call.args):
        # Past the last parameter, which is then `*args`, the rest are its own.
        reached = by_position[: position + 1]
        args.append(_json_argument(node, reached[-1] if reached else None))

    by_name = {each.name: each for each in parameters}
    kwargs = {}
    for keyword in call.keywords:
        if keyword.arg is None:
            raise Skip("it unpacks keyword arguments")
        kwargs[keyword.arg] = _json_argument(keyword.value, by_name.get(keyword.arg))
    return args, kwargs


def _json_argument(node: ast.expr, parameter: Parameter | None) -> Any:
    value = evaluate(node)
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


def evaluate(node: ast.expr) -> Any:
    """Literals, arithmetic and `range`, with none of the user's code. Raises Skip."""
    try:
        value = _evaluate(node)
        _check_size(value)
    except OverflowError:
        raise Skip(f"{quoted(node)} is too large to write out") from None
    except (ArithmeticError, TypeError, ValueError):
        raise Skip(f"{quoted(node)} has no value") from None
    return value


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value) if value is not ...:
            return value
        case ast.List(items):
            return list(map(evaluate, items))
        case ast.Tuple(items):
            return tuple(map(evaluate, items))
        case ast.Set(items):
            return set(map(evaluate, items))
        case ast.Dict(keys, values) if all(keys):  # `**other` has no key
            pairs = zip(keys, values, strict=True)
            return {evaluate(key): evaluate(value) for key, value in pairs if key}
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _calculate(op, evaluate(left), evaluate(right))
        case ast.Call(ast.Name(name), arguments, keywords=[]) if name in _CONSTRUCTORS:
            values = list(map(evaluate, arguments))
            if any(isinstance(value, set) for value in values):
                raise Skip(f"{quoted(node)} has no fixed order")
            return _CONSTRUCTORS[name](*values)
    raise Skip(f"{quoted(node)} is not plain data")


def _calculate(op: ast.operator, left: Any, right: Any) -> Any:
    # `9 ** 9 ** 9` and `[0] * 10 ** 9` must be refused before they are worked out.
    if isinstance(op, ast.Pow):
        _check_count(right)
    has_sequence = isinstance(left, Sized) or isinstance(right, Sized)
    if isinstance(op, ast.Mult) and has_sequence:
        _check_count(left)
        _check_count(right)
    return _OPERATORS[type(op)](left, right)


def _check_count(operand: Any) -> None:
    if isinstance(operand, int) and operand > _MAX_ITEMS:
        raise OverflowError


def _check_size(value: Any) -> None:
    if isinstance(value, range):
        _check_count(len(value))
    if _size(value) > _MAX_SIZE:
        raise OverflowError


def _size(value: Any) -> int:
    """Roughly its length in print."""
    if isinstance(value, dict):
        return 1 + sum(map(_size, value.items()))
    if isinstance(value, list | tuple | set):
        return 1 + sum(map(_size, value))
    if isinstance(value, str | bytes):
        return 1 + len(value)
    if isinstance(value, int) and value.bit_length() > 64:
        return 1 + value.bit_length()
    return 1


def is_json(value: Any, sequences: tuple[type, ...] = (list,)) -> bool:
    """Whether it comes back from JSON unchanged. All `sequences` count as lists."""
    if isinstance(value, dict):
        has_text_keys = all(isinstance(key, str) for key in value)
        return has_text_keys and is_json([*value, *value.values()], sequences)
    if type(value) in sequences:
        return all(is_json(item, sequences) for item in value)
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, int)

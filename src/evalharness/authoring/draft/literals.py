"""Working out the value of a constant expression, and whether JSON can carry it."""

import ast
import math
import operator
from collections.abc import Callable, Sized
from typing import Any

from evalharness.authoring.draft.ideas import Skip, quoted

MAX_ITEMS = 1_000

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


def evaluate(node: ast.expr) -> Any:
    """Literals, arithmetic and `range`; nothing of the user's is called. Raises Skip."""
    try:
        value = _evaluate(node)
        too_large = _weight(value) > 10 * MAX_ITEMS or (
            isinstance(value, range) and len(value) > MAX_ITEMS
        )
    except OverflowError:
        too_large = True
    except (ArithmeticError, TypeError, ValueError):
        raise Skip(f"{quoted(node)} has no value") from None
    if too_large:
        raise Skip(f"{quoted(node)} is too large to write out")
    return value


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value) if value is not ...:
            return value
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return _CONSTRUCTORS[type(node).__name__.lower()](map(evaluate, items))
        case ast.Dict(keys, values) if all(keys):
            return {
                evaluate(key): evaluate(value)
                for key, value in zip(keys, values, strict=True)
                if key
            }
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _calculate(op, evaluate(left), evaluate(right))
        case ast.Call(ast.Name(name), arguments, []) if name in _CONSTRUCTORS:
            values = list(map(evaluate, arguments))
            if any(isinstance(value, set) for value in values):
                raise Skip(f"{quoted(node)} has no fixed order")
            return _CONSTRUCTORS[name](*values)
    raise Skip(f"{quoted(node)} is not plain data")


def _calculate(op: ast.operator, left: Any, right: Any) -> Any:
    repeats = isinstance(op, ast.Mult) and (
        isinstance(left, Sized) or isinstance(right, Sized)
    )
    counts = [right] if isinstance(op, ast.Pow) else [left, right] if repeats else []
    if any(isinstance(number, int) and number > MAX_ITEMS for number in counts):
        raise OverflowError
    return _OPERATORS[type(op)](left, right)


def _weight(value: Any) -> int:
    """Roughly its length in print."""
    if isinstance(value, dict | list | tuple | set):
        return 1 + sum(
            map(_weight, value.items() if isinstance(value, dict) else value)
        )
    if isinstance(value, str | bytes):
        return 1 + len(value)
    return (
        1 + value.bit_length()
        if isinstance(value, int) and value.bit_length() > 64
        else 1
    )


def is_json(value: Any, sequences: tuple[type, ...] = (list,)) -> bool:
    """Whether it comes back from JSON as it went in, taking all `sequences` for lists."""
    if isinstance(value, dict):
        return all(
            isinstance(key, str) and is_json([key, item], sequences)
            for key, item in value.items()
        )
    if type(value) in sequences:
        return all(is_json(item, sequences) for item in value)
    if isinstance(value, str):
        return not any("\ud800" <= character <= "\udfff" for character in value)
    return (
        math.isfinite(value)
        if isinstance(value, float)
        else value is None or isinstance(value, int)
    )

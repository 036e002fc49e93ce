"""Reads a type annotation as a JSON Schema."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from evalharness.authoring.draft.literals import is_json
from evalharness.authoring.draft.sources import parse
from evalharness.authoring.draft.subjects import Module, last_name

Schema = dict[str, Any]

_SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_ARRAYS = {"list", "List", "Sequence", "MutableSequence", "Iterable", "Collection"}
_OBJECTS = {"dict", "Dict", "Mapping", "MutableMapping"}
# What comes back under these need not be a list or a dict, but a list or a dict may always go in.
_ABSTRACT = {
    "Sequence",
    "MutableSequence",
    "Iterable",
    "Collection",
    "Mapping",
    "MutableMapping",
}
_MAX_ALIASES = 8


def written_type(text: str | None) -> ast.expr | None:
    """A type as a docstring or a quoted annotation gives it, such as `list of str, optional`."""
    text = re.sub(r",\s*optional$|[`~]|:\w+:", "", (text or "").strip())
    text = re.sub(
        r"^list of (\w+)$", r"list[\1]", re.sub(r"\s+or\s+|, (?![^\[]*\])", " | ", text)
    )
    try:
        match parse(text.strip()).body:
            case [ast.Expr(node)]:
                return node
    except SyntaxError:
        pass
    return None


def choices(
    node: ast.expr | None, module: Module, depth: int = 0
) -> Iterator[ast.expr]:
    """The members of a union, with quotes and aliases undone."""
    match node:
        case None:
            yield ast.Name("Any")
        case ast.Constant(str(text)):
            yield from choices(written_type(text), module, depth)
        case ast.Name(name) if name in module.assignments and depth < _MAX_ALIASES:
            yield from choices(module.assignments[name], module, depth + 1)
        case ast.BinOp(left, ast.BitOr(), right):
            yield from choices(left, module, depth)
            yield from choices(right, module, depth)
        case ast.Subscript() if last_name(node) in ("Optional", "Union", "Annotated"):
            for member in _arguments(node)[
                : 1 if last_name(node) == "Annotated" else None
            ]:
                yield from choices(member, module, depth)
            if last_name(node) == "Optional":
                yield ast.Constant(None)
        case _:
            yield node


def schema_of(
    node: ast.expr | None, module: Module, *, returned: bool, depth: int = 0
) -> Schema | None:
    """None where JSON cannot say it.

    A parameter's schema may be narrower than its type, and a returned value's wider; never the reverse.
    """
    if depth > _MAX_ALIASES // 2:
        return None
    schemas = [
        _schema(member, module, returned, depth) for member in choices(node, module)
    ]
    known = [schema for schema in schemas if schema]
    if not known or (returned and len(known) < len(schemas)):
        return None
    return known[0] if len(known) == 1 else {"anyOf": known}


def _schema(
    node: ast.expr, module: Module, returned: bool, depth: int
) -> Schema | None:
    name, arguments = last_name(node), _arguments(node)

    def container(kind: str, key: str, inner: ast.expr | None) -> Schema | None:
        schema = schema_of(inner, module, returned=returned, depth=depth + 1)
        if schema:
            return {"type": kind, key: schema}
        return (
            {"type": kind}
            if returned or inner is None or last_name(inner) in ("Any", "object")
            else None
        )

    if isinstance(node, ast.Constant):
        return {"type": "null"} if node.value is None else None
    if name in module.definitions or (returned and name in _ABSTRACT):
        return None
    if name in _SCALARS:
        return {"type": _SCALARS[name]}
    if name == "Literal":
        values = [each.value for each in arguments if isinstance(each, ast.Constant)]
        return (
            {"enum": values}
            if values and len(values) == len(arguments) and is_json(values)
            else None
        )
    if name in _ARRAYS:
        return container("array", "items", arguments[0] if arguments else None)
    if name in _OBJECTS and (len(arguments) != 2 or last_name(arguments[0]) == "str"):
        return container(
            "object", "additionalProperties", arguments[-1] if arguments else None
        )
    return {"type": "array"} if returned and name in ("tuple", "Tuple") else None


def _arguments(node: ast.expr) -> list[ast.expr]:
    if not isinstance(node, ast.Subscript):
        return []
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]

"""Reads a type annotation as a JSON Schema."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalharness.authoring.draft.literals import is_json
from evalharness.authoring.draft.subjects import Module
from evalharness.authoring.draft.syntax import last_name, parse_expression

Schema = dict[str, Any]

_SCALARS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_ARRAYS = {"list", "List", "Sequence", "MutableSequence", "Iterable", "Collection"}
_OBJECTS = {"dict", "Dict", "Mapping", "MutableMapping"}
# A list or a dict may always go in as one of these, but need not be what comes back.
_ABSTRACT = {
    "Sequence",
    "MutableSequence",
    "Iterable",
    "Collection",
    "Mapping",
    "MutableMapping",
}
# An alias may refer to itself.
_MAX_ALIASES = 8
_MAX_NESTING = 4

# All but `Path` in ":class:`~Path`, optional".
_MARKUP = re.compile(r",\s*optional$|[`~]|:\w+:")
# As in "int or str" and "int, str", but not the comma of "dict[str, int]".
_UNION_SEPARATOR = re.compile(r"\s+or\s+|, (?![^\[]*\])")
_LIST_OF = re.compile(r"^list of (\w+)$")  # "list of str"


def parse_type(text: str | None) -> ast.expr | None:
    """A type in a docstring or in quotes, such as `list of str, optional`."""
    if text is None:
        return None
    text = _MARKUP.sub("", text.strip())
    text = _UNION_SEPARATOR.sub(" | ", text)
    text = _LIST_OF.sub(r"list[\1]", text)
    return parse_expression(text)


def allows_anything(annotation: ast.expr | None) -> bool:
    return annotation is None or last_name(annotation) in ("Any", "object")


def union_members(
    node: ast.expr | None, module: Module, aliases: int = 0
) -> Iterator[ast.expr]:
    """With quotes and aliases undone. `aliases` counts those followed so far."""
    match node:
        case None:
            yield ast.Name("Any")
        case ast.Constant(str(text)):
            yield from union_members(parse_type(text), module, aliases)
        case ast.Name(name) if name in module.assignments and aliases < _MAX_ALIASES:
            yield from union_members(module.assignments[name], module, aliases + 1)
        case ast.BinOp(left, ast.BitOr(), right):
            yield from union_members(left, module, aliases)
            yield from union_members(right, module, aliases)
        case ast.Subscript() if last_name(node) in ("Optional", "Union", "Annotated"):
            for member in _wrapped_types(node):
                yield from union_members(member, module, aliases)
        case _:
            yield node


def _wrapped_types(node: ast.Subscript) -> list[ast.expr]:
    arguments = _type_arguments(node)
    if last_name(node) == "Annotated":
        return arguments[:1]
    if last_name(node) == "Optional":
        return [*arguments, ast.Constant(None)]
    return arguments


def _type_arguments(node: ast.expr) -> list[ast.expr]:
    if not isinstance(node, ast.Subscript):
        return []
    if isinstance(node.slice, ast.Tuple):
        return node.slice.elts
    return [node.slice]


def parameter_schema(annotation: ast.expr | None, module: Module) -> Schema | None:
    """It may allow less than the type, never more. None where JSON cannot say it."""
    return _SchemaReader(module, is_returned=False).read(annotation)


def return_schema(annotation: ast.expr, module: Module) -> Schema | None:
    """It may allow more than the type, never less. None where JSON cannot say it."""
    return _SchemaReader(module, is_returned=True).read(annotation)


class _SchemaReader:
    def __init__(self, module: Module, *, is_returned: bool) -> None:
        self._module = module
        self._is_returned = is_returned

    def read(self, annotation: ast.expr | None, depth: int = 0) -> Schema | None:
        if depth > _MAX_NESTING:
            return None
        members = union_members(annotation, self._module)
        schemas = [self._read_member(member, depth) for member in members]
        if self._is_returned and None in schemas:
            return None
        known = [schema for schema in schemas if schema]
        if not known:
            return None
        if len(known) == 1:
            return known[0]
        return {"anyOf": known}

    def _read_member(self, node: ast.expr, depth: int) -> Schema | None:
        if isinstance(node, ast.Constant) and node.value is None:
            return {"type": "null"}
        name = last_name(node)
        if name in self._module.definitions:  # its own class, even if named `List`
            return None
        if self._is_returned and name in _ABSTRACT:
            return None
        if self._is_returned and name in ("tuple", "Tuple"):
            return {"type": "array"}
        if name in _SCALARS:
            return {"type": _SCALARS[name]}

        arguments = _type_arguments(node)
        if name == "Literal":
            return _enum_schema(arguments)
        if name in _ARRAYS:
            item_type = arguments[0] if arguments else None
            return self._container("array", "items", item_type, depth)
        if name in _OBJECTS:
            has_key_type = len(arguments) == 2
            if has_key_type and last_name(arguments[0]) != "str":
                return None
            value_type = arguments[-1] if arguments else None
            return self._container("object", "additionalProperties", value_type, depth)
        return None

    def _container(
        self, json_type: str, items_key: str, item_type: ast.expr | None, depth: int
    ) -> Schema | None:
        if item_schema := self.read(item_type, depth + 1):
            return {"type": json_type, items_key: item_schema}
        if self._is_returned or allows_anything(item_type):
            return {"type": json_type}
        return None


def _enum_schema(nodes: Sequence[ast.expr]) -> Schema | None:
    values = [node.value for node in nodes if isinstance(node, ast.Constant)]
    if values and len(values) == len(nodes) and is_json(values):
        return {"enum": values}
    return None

"""Turns a return type into an assertion."""

import ast
from typing import Any

from evalharness.authoring.draft.annotations import return_schema, union_members
from evalharness.authoring.draft.candidates import Skip, quoted
from evalharness.authoring.draft.subjects import Module, Subject
from evalharness.authoring.draft.syntax import last_name

_STANDARD_CLASSES = {
    "bytes",
    "set",
    "frozenset",
    "date",
    "datetime",
    "timedelta",
    "Decimal",
    "Fraction",
    "UUID",
}
# A value of such a type is an instance of some other class.
_STRUCTURAL_BASES = {"Protocol", "TypedDict"}


def type_assertion(annotation: ast.expr, subject: Subject) -> dict[str, Any]:
    """Raises Skip where no assertion says it."""
    schema = return_schema(annotation, subject.module)
    if schema is None:
        if subject.is_generator:  # the worker lists what it yields
            return _typeof("array")
        return _typeof(_class_name(annotation, subject))
    if schema == {"type": "null"}:
        raise Skip("it returns nothing to check")
    if schema == {"type": "integer"}:
        return _typeof("number")
    if schema.keys() == {"type"}:
        return _typeof(schema["type"])
    return {"type": "json-schema", "schema": schema}


def _typeof(expected: str) -> dict[str, Any]:
    return {"type": "typeof", "expected": expected}


def _class_name(annotation: ast.expr, subject: Subject) -> str:
    first, *others = union_members(annotation, subject.module)
    name = last_name(first)
    if name == "Self" and subject.owner:
        name = subject.owner.name
    is_known = name in _STANDARD_CLASSES or _defines_class(subject.module, name)
    if others or not is_known:
        raise Skip(f"no assertion says that a value is a {quoted(annotation)}")
    return name


def _defines_class(module: Module, name: str) -> bool:
    if name not in module.definitions:
        return False
    defined = Subject(module, module.definitions[name])
    return not defined.decorators_and_bases & _STRUCTURAL_BASES

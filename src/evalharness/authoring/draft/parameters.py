"""The parameters of a function, or of a constructor that is generated from fields."""

import ast
from dataclasses import dataclass
from typing import Literal

from evalharness.authoring.draft.syntax import last_name

# "either" may be given by position or by keyword, and "rest" is `*args`.
ParameterKind = Literal["positional", "either", "rest", "keyword"]


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: ast.expr | None
    required: bool
    kind: ParameterKind


def function_parameters(arguments: ast.arguments) -> list[Parameter]:
    """All but `**kwargs`."""
    parameters = []
    by_position = [*arguments.posonlyargs, *arguments.args]
    first_optional = len(by_position) - len(arguments.defaults)
    for index, node in enumerate(by_position):
        kind: ParameterKind = "either"
        if node in arguments.posonlyargs:
            kind = "positional"
        required = index < first_optional
        parameters.append(Parameter(node.arg, node.annotation, required, kind))

    if rest := arguments.vararg:
        parameters.append(
            Parameter(rest.arg, rest.annotation, required=False, kind="rest")
        )

    for node, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        required = default is None
        parameters.append(Parameter(node.arg, node.annotation, required, "keyword"))
    return parameters


def field_parameters(record: ast.ClassDef, *, is_pydantic: bool) -> list[Parameter]:
    """One for each field of a dataclass or the like."""
    decorators = [ast.unparse(node) for node in record.decorator_list]
    kind: ParameterKind = "either"
    if is_pydantic or any("kw_only" in decorator for decorator in decorators):
        kind = "keyword"

    parameters = []
    for node in record.body:
        if isinstance(node, ast.AnnAssign) and last_name(node.annotation) != "ClassVar":
            name = last_name(node.target)
            required = node.value is None
            parameters.append(Parameter(name, node.annotation, required, kind))
    return parameters

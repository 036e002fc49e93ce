"""A Python file, and the functions, classes and methods that it defines."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from evalharness.authoring.draft.parameters import (
    Parameter,
    field_parameters,
    function_parameters,
)
from evalharness.authoring.draft.syntax import (
    Function,
    assigned_by,
    imported_by,
    last_name,
    own_nodes,
)

# Decorators and bases that generate a constructor from a class's fields.
_RECORDS = {"dataclass", "define", "frozen", "BaseModel", "NamedTuple"}
_BASES_WITHOUT_PARAMETERS = {"object", "Generic"}
_PROPERTIES = {"property", "cached_property", "setter", "deleter"}
_NEEDS_NO_INSTANCE = {"staticmethod", "classmethod"}


@dataclass(eq=False)
class Module:
    path: str  # from the project's root
    tree: ast.Module

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(_run_on_import(self.tree.body))

    @cached_property
    def definitions(self) -> dict[str, Function | ast.ClassDef]:
        return _definitions(self.statements)

    @cached_property
    def imports(self) -> dict[str, str]:
        """The full name behind each imported name, inside functions too."""
        imports: dict[str, str] = {}
        for node in ast.walk(self.tree):
            imports |= imported_by(node)
        return imports

    @cached_property
    def assignments(self) -> dict[str, ast.expr]:
        assignments: dict[str, ast.expr] = {}
        for statement in self.statements:
            assignments |= assigned_by(statement)
        return assignments

    def full_name(self, dotted_name: str) -> str:
        """`subprocess.run`, for `run` after `from subprocess import run`."""
        first, dot, rest = dotted_name.partition(".")
        return self.imports.get(first, first) + dot + rest


@dataclass(eq=False)
class Subject:
    """A function, class or method that a scenario can target."""

    module: Module = field(repr=False)
    node: Function | ast.ClassDef
    owner: "Subject | None" = None  # a method's class

    @property
    def name(self) -> str:
        if self.owner:
            return f"{self.owner.name}.{self.node.name}"
        return self.node.name

    @property
    def kind(self) -> Literal["function", "class", "method"]:
        """The scenario's `target.type`. Only a method needs an instance."""
        if isinstance(self.node, ast.ClassDef):
            return "class"
        if self.owner and not self.decorators_and_bases & _NEEDS_NO_INSTANCE:
            return "method"
        return "function"

    @cached_property
    def decorators_and_bases(self) -> set[str]:
        nodes = list(self.node.decorator_list)
        if isinstance(self.node, ast.ClassDef):
            nodes += self.node.bases
        return {last_name(node) for node in nodes}

    @cached_property
    def members(self) -> dict[str, "Subject"]:
        """Every function in a class's body."""
        if self.kind != "class":
            return {}
        return {
            name: Subject(self.module, node, owner=self)
            for name, node in _definitions(self.node.body).items()
            if isinstance(node, Function)
        }

    @cached_property
    def methods(self) -> dict[str, "Subject"]:
        """The members that are public, and are not properties."""
        methods = {}
        for name, member in self.members.items():
            is_property = member.decorators_and_bases & _PROPERTIES
            if not name.startswith("_") and not is_property:
                methods[name] = member
        return methods

    @cached_property
    def function(self) -> Function | None:
        """The code that a call runs: for a class, its constructor."""
        if isinstance(self.node, Function):
            return self.node
        for name in ("__init__", "__new__"):
            if name in self.members:
                return self.members[name].function
        return None

    @cached_property
    def parameters(self) -> list[Parameter] | None:
        """Those that a caller gives. None where a class inherits them."""
        if self.function:
            parameters = function_parameters(self.function.args)
            if self.kind != "function" or "classmethod" in self.decorators_and_bases:
                return parameters[1:]  # less `self` or `cls`
            return parameters

        assert isinstance(self.node, ast.ClassDef)
        bases = {last_name(base) for base in self.node.bases}
        if bases - _RECORDS - _BASES_WITHOUT_PARAMETERS:
            return None
        if self.decorators_and_bases & _RECORDS:
            is_pydantic = "BaseModel" in self.decorators_and_bases
            return field_parameters(self.node, is_pydantic=is_pydantic)
        return []

    def parameter_named(self, name: str) -> Parameter | None:
        for parameter in self.parameters or []:
            if parameter.name == name:
                return parameter
        return None

    def parameter_at(self, position: int) -> Parameter | None:
        """The parameter that takes the argument at this position."""
        parameters = self.parameters or []
        by_position = [each for each in parameters if each.kind != "keyword"]
        if position < len(by_position):
            return by_position[position]
        if by_position and by_position[-1].kind == "rest":
            return by_position[-1]
        return None

    @property
    def return_annotation(self) -> ast.expr | None:
        if isinstance(self.node, Function):
            return self.node.returns
        return None

    @property
    def is_generator(self) -> bool:
        nodes = own_nodes(self.node)
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)


def _run_on_import(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The top-level statements, with those under `try` and `if`."""
    for node in body:
        if isinstance(node, ast.Try):
            yield from _run_on_import([*node.body, *node.orelse])
        elif isinstance(node, ast.If):
            if "__main__" not in ast.unparse(node.test):
                # `else` comes first, so that what the `if` defines wins.
                yield from _run_on_import([*node.orelse, *node.body])
        else:
            yield node


def _definitions(body: Sequence[ast.stmt]) -> dict[str, Function | ast.ClassDef]:
    """The last of a name wins, which passes over `@overload` stubs."""
    return {
        node.name: node for node in body if isinstance(node, Function | ast.ClassDef)
    }

"""The functions, classes and methods that a Python file defines, read from its syntax tree."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Function = ast.FunctionDef | ast.AsyncFunctionDef

_RECORDS = {"dataclass", "define", "frozen", "BaseModel", "NamedTuple"}
_PROPERTIES = {"property", "cached_property", "setter", "deleter"}


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: ast.expr | None
    required: bool
    kind: Literal["positional", "either", "rest", "keyword"]


@dataclass(eq=False)
class Module:
    path: str  # from the project's root
    tree: ast.Module

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(_flattened(self.tree.body))

    @cached_property
    def definitions(self) -> dict[str, Function | ast.ClassDef]:
        return _definitions(self.statements)

    @cached_property
    def imports(self) -> dict[str, str]:
        """Those inside functions too."""
        return {
            name: origin
            for node in ast.walk(self.tree)
            for name, origin in imported_by(node).items()
        }

    @cached_property
    def assignments(self) -> dict[str, ast.expr]:
        found = {}
        for node in self.statements:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    found[name] = value
        return found


@dataclass(eq=False)
class Subject:
    """Something that a scenario can target."""

    module: Module = field(repr=False)
    node: Function | ast.ClassDef
    owner: "Subject | None" = None  # a method's class

    @property
    def name(self) -> str:
        return f"{self.owner.name}.{self.node.name}" if self.owner else self.node.name

    @property
    def kind(self) -> Literal["function", "class", "method"]:
        if isinstance(self.node, ast.ClassDef):
            return "class"
        return (
            "method"
            if self.owner and not self.marks & {"staticmethod", "classmethod"}
            else "function"
        )

    @cached_property
    def marks(self) -> set[str]:
        """The names of its decorators and base classes."""
        bases = self.node.bases if isinstance(self.node, ast.ClassDef) else []
        return {last_name(node) for node in (*self.node.decorator_list, *bases)}

    @cached_property
    def members(self) -> dict[str, "Subject"]:
        found = _definitions(self.node.body) if self.kind == "class" else {}
        return {
            name: Subject(self.module, node, self)
            for name, node in found.items()
            if isinstance(node, Function)
        }

    @cached_property
    def methods(self) -> dict[str, "Subject"]:
        """Those that are public, and are called."""
        return {
            name: member
            for name, member in self.members.items()
            if not name.startswith("_") and not member.marks & _PROPERTIES
        }

    @cached_property
    def function(self) -> Function | None:
        """The code that a call runs: for a class, its constructor."""
        if isinstance(self.node, Function):
            return self.node
        constructor = self.members.get("__init__") or self.members.get("__new__")
        return constructor.function if constructor else None

    @cached_property
    def parameters(self) -> list[Parameter] | None:
        """None where they are inherited."""
        if self.function:
            bound = self.kind != "function" or "classmethod" in self.marks
            return _parameters(self.function.args)[bound:]
        assert isinstance(self.node, ast.ClassDef)
        if (
            {last_name(base) for base in self.node.bases}
            - _RECORDS
            - {"object", "Generic"}
        ):
            return None
        return (
            list(_fields(self.node, "BaseModel" in self.marks))
            if self.marks & _RECORDS
            else []
        )

    def parameter_at(self, key: int | str) -> Parameter | None:
        """The parameter that takes the argument at this position, or with this keyword."""
        parameters = self.parameters or []
        if isinstance(key, str):
            return next((each for each in parameters if each.name == key), None)
        in_order = [each for each in parameters if each.kind != "keyword"]
        if key < len(in_order):
            return in_order[key]
        return in_order[-1] if in_order and in_order[-1].kind == "rest" else None

    @property
    def returns(self) -> ast.expr | None:
        return self.node.returns if isinstance(self.node, Function) else None

    @property
    def is_generator(self) -> bool:
        return any(
            isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(self.node)
        )


def imported_by(node: ast.AST) -> dict[str, str]:
    """The full name behind each name that an import statement binds."""
    match node:
        case ast.Import(aliases):
            tops = {
                alias: alias.name if alias.asname else alias.name.partition(".")[0]
                for alias in aliases
            }
            return {alias.asname or top: top for alias, top in tops.items()}
        case ast.ImportFrom(source, aliases):
            return {
                alias.asname or alias.name: f"{source or ''}.{alias.name}"
                for alias in aliases
            }
    return {}


def last_name(node: ast.AST) -> str:
    """`c`, of `a.b.c`, `a.c(x)` or `c[x]`."""
    match node:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case ast.Call(inner) | ast.Subscript(inner):
            return last_name(inner)
    return ""


def first_name(node: ast.AST) -> str:
    """`a`, of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def own_nodes(definition: ast.AST) -> Iterator[ast.AST]:
    """All that is inside, less nested functions and classes."""
    for child in ast.iter_child_nodes(definition):
        if not isinstance(child, Function | ast.ClassDef | ast.Lambda):
            yield child
            yield from own_nodes(child)


def _flattened(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.Try):
            yield from _flattened([*node.body, *node.orelse])
        elif isinstance(node, ast.If):
            yield from _flattened(
                []
                if "__main__" in ast.unparse(node.test)
                else [*node.orelse, *node.body]
            )
        else:
            yield node


def _definitions(body: Sequence[ast.stmt]) -> dict[str, Function | ast.ClassDef]:
    """The last of a name wins, which passes over `@overload` stubs."""
    return {
        node.name: node for node in body if isinstance(node, Function | ast.ClassDef)
    }


def _parameters(arguments: ast.arguments) -> list[Parameter]:
    ordered = [*arguments.posonlyargs, *arguments.args]
    found = [
        Parameter(
            each.arg,
            each.annotation,
            index < len(ordered) - len(arguments.defaults),
            "positional" if index < len(arguments.posonlyargs) else "either",
        )
        for index, each in enumerate(ordered)
    ]
    if rest := arguments.vararg:
        found.append(Parameter(rest.arg, rest.annotation, False, "rest"))
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return found + [
        Parameter(each.arg, each.annotation, not default, "keyword")
        for each, default in keywords
    ]


def _fields(record: ast.ClassDef, by_keyword: bool) -> Iterator[Parameter]:
    by_keyword = by_keyword or any(
        "kw_only" in ast.unparse(each) for each in record.decorator_list
    )
    for node in record.body:
        if isinstance(node, ast.AnnAssign) and last_name(node.annotation) != "ClassVar":
            kind: Literal["keyword", "either"] = "keyword" if by_keyword else "either"
            yield Parameter(
                last_name(node.target), node.annotation, node.value is None, kind
            )

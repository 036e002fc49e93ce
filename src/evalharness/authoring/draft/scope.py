"""The variables and imports of one docstring's examples, followed from statement to statement."""

import ast
import copy
from collections.abc import Mapping
from pathlib import PurePosixPath

from evalharness.authoring.draft.effects import changes
from evalharness.authoring.draft.subjects import (
    Function,
    Subject,
    first_name,
    imported_by,
)

# What a `custom` check may wrap around the result. Without `next`: the worker hands it a list.
WRAPPERS = frozenset(
    {
        "abs",
        "all",
        "any",
        "bool",
        "dict",
        "float",
        "frozenset",
        "int",
        "len",
        "list",
        "map",
        "max",
        "min",
    }
    | {"range", "repr", "round", "set", "sorted", "str", "sum", "tuple"}
)
_MAX_NODES = 2_000


class Scope:
    """A variable stands for the expression that it was given, until something may have changed it."""

    def __init__(self, subjects: Mapping[str, Subject]) -> None:
        self._subjects = subjects
        self._origins: dict[str, str] = {}
        self._values: dict[str, ast.expr] = {}
        self.assigned: set[str] = set()

    def expand(self, node: ast.expr) -> ast.expr:
        """The expression, with each known variable replaced."""
        bound = bound_names(node)
        known = {
            name: value for name, value in self._values.items() if name not in bound
        }
        expanded: ast.expr = _Replacer(known).visit(copy.deepcopy(node))
        return expanded

    def callee(self, node: ast.AST) -> Subject | None:
        """What a call calls: `f()`, `package.f()`, `Class.f()` or `Class().f()`."""
        return self._subject(node.func) if isinstance(node, ast.Call) else None

    def _subject(self, node: ast.expr) -> Subject | None:
        if isinstance(node, ast.Attribute):
            instance = self.callee(node.value)
            if owner := instance or self._subject(node.value):
                method = owner.methods.get(node.attr)
                return (
                    method
                    if method and (instance or method.kind == "function")
                    else None
                )
        first, *rest = ast.unparse(node).split(".")
        *package, name = [*self._origins.get(first, first).split("."), *rest]
        subject = None if first in self.assigned else self._subjects.get(name)
        if subject and set(package) <= {
            "",
            *PurePosixPath(subject.module.path).with_suffix("").parts,
        }:
            return subject
        return None

    def step(self, statement: ast.stmt) -> None:
        """Take in what the statement does."""
        given = {
            name: self.expand(value) for name, value in _assignments(statement).items()
        }
        used = {
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name)
        } & self._values.keys()
        spent = {name for name in used if not self._survives(name, statement)}
        # A list that may have changed can be part of any other variable, and so can one that we lost.
        shared = any(
            not isinstance(self._values[name], ast.Call) for name in spent
        ) or any(
            isinstance(node, ast.Attribute | ast.Subscript)
            and first_name(node) in self._lost()
            for node in ast.walk(statement)
        )
        self._values = {
            name: value
            for name, value in self._values.items()
            if name not in spent and (not shared or _is_immutable(value))
        }
        for name in _rebound(statement):
            self.assigned.add(name)
            self._values.pop(name, None)
        self._values |= {
            name: value
            for name, value in given.items()
            if len([*ast.walk(value)]) < _MAX_NODES
        }
        for name, origin in imported_by(statement).items():
            self._origins[name] = origin
            self.assigned.discard(name)
            self._values.pop(name, None)

    def _lost(self) -> set[str]:
        return self.assigned - self._values.keys()

    def _survives(self, name: str, statement: ast.stmt) -> bool:
        value = self._values[name]
        if _is_immutable(value):
            return True
        parents = {
            child: node
            for node in ast.walk(statement)
            for child in ast.iter_child_nodes(node)
        }
        uses = [
            node for node in parents if isinstance(node, ast.Name) and node.id == name
        ]
        if maker := self.callee(value):
            return all(_only_looks(maker, parents[use]) for use in uses)
        return all(self._only_reads(use, parents) for use in uses)

    def _only_reads(self, use: ast.expr, parents: dict[ast.AST, ast.AST]) -> bool:
        """Whether this use of a list or dict leaves it as it was."""
        parent = parents[use]
        call = (
            parents[parent] if isinstance(parent, ast.keyword | ast.Starred) else parent
        )
        if not isinstance(call, ast.Call):
            return isinstance(
                parent, ast.Expr | ast.Compare | ast.BinOp | ast.comprehension
            )
        if not (subject := self.callee(self.expand(call))):
            return first_name(call.func) in WRAPPERS - self.assigned
        keyword = parent.arg if isinstance(parent, ast.keyword) else None
        parameter = subject.parameter_at(
            keyword or (call.args.index(use) if use in call.args else 0)
        )
        return (
            subject.kind != "class"
            and parameter is not None
            and not changes(subject, parameter.name)
        )


def _only_looks(maker: Subject, parent: ast.AST) -> bool:
    """Whether this use of what `maker` returned leaves it as it was. Looping may use an iterator up."""
    match parent:
        case ast.Attribute(_, name, ast.Load()) if name in maker.members:
            return not changes(maker.members[name], "self")
        case ast.Expr() | ast.Call(ast.Name("print" | "repr" | "str" | "len")):
            return True
    return False


def _is_immutable(value: ast.expr) -> bool:
    return not any(
        isinstance(node, ast.List | ast.Dict | ast.Set)
        or (isinstance(node, ast.Call) and first_name(node.func) != "range")
        for node in ast.walk(value)
    )


def _assignments(statement: ast.stmt) -> dict[str, ast.expr]:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
            ast.Name(name), _, ast.expr() as value
        ):
            return {name: value}
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(
            values
        ):
            pairs = zip(targets, values, strict=True)
            return {
                target.id: value
                for target, value in pairs
                if isinstance(target, ast.Name)
            }
    return {}


def _rebound(statement: ast.stmt) -> set[str]:
    """The names that outlast the statement, unlike those of a lambda or a comprehension."""
    if isinstance(statement, Function | ast.ClassDef):
        return {statement.name}
    inner = [
        node
        for node in ast.walk(statement)
        if isinstance(node, ast.Lambda | ast.comprehension)
    ]
    passing = {child for node in inner for child in ast.walk(node)}
    names = (
        node
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and node not in passing
    )
    return {name.id for name in names if not isinstance(name.ctx, ast.Load)}


def bound_names(expression: ast.expr) -> set[str]:
    """Those of its lambdas and comprehensions."""
    nodes = list(ast.walk(expression))
    stored = {
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


class _Replacer(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._values.get(node.id, node))

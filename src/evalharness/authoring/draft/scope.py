"""Follows the variables and imports of a docstring's examples, line by line."""

import ast
import copy
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from evalharness.authoring.draft.effects import mutates
from evalharness.authoring.draft.subjects import Subject
from evalharness.authoring.draft.syntax import (
    Function,
    assigned_by,
    bound_names,
    first_name,
    imported_by,
    names_in,
)

# What a `custom` check may apply to the result. `next` is not among them, since the
# worker turns an iterator into a list.
PURE_BUILTINS = frozenset(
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
        "range",
        "repr",
        "round",
        "set",
        "sorted",
        "str",
        "sum",
        "tuple",
    }
)
_MAX_NODES = 2_000  # each `x = x + x` doubles the expression


class Scope:
    """A variable stands for the expression that it was given, until it may change."""

    def __init__(self, subjects: Mapping[str, Subject]) -> None:
        self._subjects = subjects
        self._imports: dict[str, str] = {}
        self._values: dict[str, ast.expr] = {}
        self.assigned: set[str] = set()  # every variable, with a known value or not

    def expand(self, node: ast.expr) -> ast.expr:
        """A copy of the expression, with each known variable replaced by its value."""
        shadowed = bound_names(node)
        values = {
            name: value for name, value in self._values.items() if name not in shadowed
        }
        expanded: ast.expr = _VariableReplacer(values).visit(copy.deepcopy(node))
        return expanded

    def callee(self, node: ast.AST) -> Subject | None:
        """What a call calls: `f()`, `package.f()`, `Class.f()` or `Class().f()`."""
        if isinstance(node, ast.Call):
            return self._resolve(node.func)
        return None

    def _resolve(self, node: ast.expr) -> Subject | None:
        if not isinstance(node, ast.Attribute):
            return self._resolve_dotted_name(node)
        if instance_of := self.callee(node.value):
            return instance_of.methods.get(node.attr)
        if owner := self._resolve(node.value):
            method = owner.methods.get(node.attr)
            if method and method.kind == "function":  # it needs no instance
                return method
            return None
        return self._resolve_dotted_name(node)

    def _resolve_dotted_name(self, node: ast.expr) -> Subject | None:
        first, *rest = ast.unparse(node).split(".")
        if first in self.assigned:
            return None
        imported = self._imports.get(first, first).split(".")
        *packages, name = imported + rest
        subject = self._subjects.get(name)
        if subject is None:
            return None
        # `other.f` is not our `f`. A relative import leaves an empty part.
        path_parts = PurePosixPath(subject.module.path).with_suffix("").parts
        if set(packages) <= {"", *path_parts}:
            return subject
        return None

    def apply(self, statement: ast.stmt) -> None:
        """Takes in what the statement does."""
        new_values = {
            name: self.expand(value) for name, value in _assignments(statement).items()
        }
        for name in self._invalidated_by(statement):
            del self._values[name]
        for name in _rebound_names(statement):
            self.assigned.add(name)
            self._values.pop(name, None)
        for name, value in new_values.items():
            if len(list(ast.walk(value))) < _MAX_NODES:
                self._values[name] = value
        for name, full_name in imported_by(statement).items():
            self._imports[name] = full_name
            self.assigned.discard(name)
            self._values.pop(name, None)

    def _invalidated_by(self, statement: ast.stmt) -> set[str]:
        """The known variables whose values the statement may change in place."""
        used = names_in(statement) & self._values.keys()
        changed = {name for name in used if self._may_change(name, statement)}
        # A list or a dict can be part of any other mutable value, and so can a
        # variable whose value we do not know.
        changes_collection = any(
            not isinstance(self._values[name], ast.Call) for name in changed
        )
        if changes_collection or self._reaches_into_unknown(statement):
            return {name for name, value in self._values.items() if _is_mutable(value)}
        return changed

    def _reaches_into_unknown(self, statement: ast.stmt) -> bool:
        """Whether it has `x.y` or `x[y]`, for an `x` whose value we do not know."""
        unknown = self.assigned - self._values.keys()
        for node in ast.walk(statement):
            is_part = isinstance(node, ast.Attribute | ast.Subscript)
            if is_part and first_name(node) in unknown:
                return True
        return False

    def _may_change(self, name: str, statement: ast.stmt) -> bool:
        value = self._values[name]
        if not _is_mutable(value):
            return False
        parents = _parents(statement)
        uses = [
            node for node in parents if isinstance(node, ast.Name) and node.id == name
        ]
        if creator := self.callee(value):
            return not all(_only_reads_object(creator, parents[use]) for use in uses)
        return not all(self._only_reads_collection(use, parents) for use in uses)

    def _only_reads_collection(
        self, use: ast.expr, parents: Mapping[ast.AST, ast.AST]
    ) -> bool:
        """Whether this use of a list or dict leaves it as it was."""
        parent = parents[use]
        call = parent
        if isinstance(parent, ast.keyword | ast.Starred):
            call = parents[parent]
        if not isinstance(call, ast.Call):
            reading_nodes = (ast.Expr, ast.Compare, ast.BinOp, ast.comprehension)
            return isinstance(parent, reading_nodes)

        subject = self.callee(self.expand(call))
        if subject is None:
            return first_name(call.func) in PURE_BUILTINS - self.assigned
        if subject.kind == "class":  # the instance may keep it, and change it later
            return False

        if isinstance(parent, ast.keyword) and parent.arg:
            parameter = subject.parameter_named(parent.arg)
        elif use in call.args:
            parameter = subject.parameter_at(call.args.index(use))
        else:  # it is unpacked
            parameter = subject.parameter_at(0)
        return parameter is not None and not mutates(subject, parameter.name)


def _only_reads_object(creator: Subject, parent: ast.AST) -> bool:
    """Whether this use of what `creator` returned leaves it as it was."""
    match parent:
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in creator.members:
            return not mutates(creator.members[name], "self")
        # Not `list` or `sorted`, which may use an iterator up.
        case ast.Expr() | ast.Call(ast.Name("print" | "repr" | "str" | "len")):
            return True
    return False


def _is_mutable(value: ast.expr) -> bool:
    for node in ast.walk(value):
        if isinstance(node, ast.List | ast.Dict | ast.Set):
            return True
        if isinstance(node, ast.Call) and first_name(node.func) != "range":
            return True
    return False


def _parents(tree: ast.AST) -> dict[ast.AST, ast.AST]:
    parents = {}
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            parents[child] = node
    return parents


def _assignments(statement: ast.stmt) -> dict[str, ast.expr]:
    """The names and values of `x = 1` or `x, y = 1, 2`."""
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            if len(targets) == len(values):
                return {
                    target.id: value
                    for target, value in zip(targets, values, strict=True)
                    if isinstance(target, ast.Name)
                }
    return assigned_by(statement)


def _rebound_names(statement: ast.stmt) -> Iterator[str]:
    """The names that it assigns or deletes, less a lambda's or a comprehension's."""
    if isinstance(statement, Function | ast.ClassDef):
        yield statement.name
        return
    in_inner_scope: set[ast.AST] = set()
    # The walk comes to a lambda before it comes to what is inside.
    for node in ast.walk(statement):
        if node in in_inner_scope:
            continue
        if isinstance(node, ast.Lambda | ast.comprehension):
            in_inner_scope.update(ast.walk(node))
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id


class _VariableReplacer(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._values.get(node.id, node))

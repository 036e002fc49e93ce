"""Scenarios from the `>>>` examples in a docstring."""

import ast
import copy
import doctest
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from evalharness.authoring.draft import effects
from evalharness.authoring.draft.candidates import (
    CandidateScenario,
    Skip,
    quoted,
    skip_note,
)
from evalharness.authoring.draft.expectations import RESULT, assertion_for
from evalharness.authoring.draft.values import input_of
from evalharness.authoring.python_source import (
    Function,
    Subject,
    bound_names,
    first_name,
    free_names,
    imported_by,
    parse,
)
from evalharness.findings import Finding, shorten

# A line such as "```pycon", which doctest would take for part of an output.
_CODE_FENCE = re.compile(r"^[ \t]*(```|~~~).*$", re.MULTILINE)
# What a `custom` check may apply to the result. `next` is not among them, since the
# worker turns an iterator into a list.
_PURE_BUILTINS = {
    *("abs", "all", "any", "len", "map", "max", "min", "repr", "round", "sum"),
    *("bool", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple"),
    *("range", "sorted"),
}
_MAX_NODES = 2_000  # each `x = x + x` doubles the expression


def from_examples(
    node: ast.Module | ast.ClassDef | Function,
    path: str,
    subjects: Mapping[str, Subject],
) -> Iterator[CandidateScenario | Finding]:
    """For each example that shows an output, a candidate or the reason for none."""
    docstring = ast.get_docstring(node, clean=False) or ""
    if ">>>" not in docstring:
        return
    first_line = node.body[0].lineno
    try:
        examples = doctest.DocTestParser().get_examples(_CODE_FENCE.sub("", docstring))
    except ValueError:
        what = "this docstring's examples"
        yield skip_note(path, first_line, what, "doctest cannot read them")
        return

    reader = _ExampleReader(subjects)
    for example in examples:
        try:
            if candidate := reader.read(example):
                yield candidate
        except Skip as why:
            line = first_line + example.lineno
            yield skip_note(path, line, quoted(example.source), why)


class _ExampleReader:
    """Reads one docstring's examples in order, since each builds on those before."""

    def __init__(self, subjects: Mapping[str, Subject]) -> None:
        self._scope = _Scope(subjects)
        self._skip_reason: str | None = None  # once set, it holds for all that follow

    def read(self, example: doctest.Example) -> CandidateScenario | None:
        """None for an example that shows no output. Raises Skip."""
        statements = self._parse(example)
        if not example.want:
            self._apply_setup(statements)
            return None

        self._apply_setup(statements[:-1])
        if self._skip_reason:
            raise Skip(self._skip_reason)
        if not statements:
            raise Skip("it holds no code")
        try:
            return _candidate(statements[-1], example, self._scope)
        finally:
            self._scope.apply(statements[-1])  # skipped or not, it may change a value

    def _parse(self, example: doctest.Example) -> list[ast.stmt]:
        try:
            return parse(example.source).body
        except SyntaxError:
            self._skip_the_rest(f"{quoted(example.source)} is not valid Python")
            return []

    def _apply_setup(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if _has_side_effect(statement, self._scope):
                shown = quoted(statement)
                self._skip_the_rest(f"it may depend on {shown}, which comes before it")
            self._scope.apply(statement)

    def _skip_the_rest(self, reason: str) -> None:
        if self._skip_reason is None:
            self._skip_reason = reason


class _Scope:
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
        used = free_names(statement) & self.assigned
        if used and not self._only_reads(statement):
            # Any mutable value may be part of the one that changed.
            stale = {name for name, value in self._values.items() if _is_mutable(value)}
        else:
            stale = {name for name in used if self._may_be_iterator(name)}
        rebound = set(_rebound_names(statement))
        imports = imported_by(statement)
        for name in {*stale, *rebound, *imports}:
            self._values.pop(name, None)
        for name, value in new_values.items():
            if len(list(ast.walk(value))) < _MAX_NODES:
                self._values[name] = value
        self._imports |= imports
        self.assigned = (self.assigned | rebound) - imports.keys()

    def _only_reads(self, statement: ast.stmt) -> bool:
        if not isinstance(statement, ast.Expr) and not _assignments(statement):
            return False
        calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
        for call in calls:
            if subject := self.callee(self.expand(call)):
                if effects.changes_an_argument(subject):
                    return False
            elif ast.unparse(call.func) not in {*_PURE_BUILTINS, "print"}:
                return False
        return True

    def _may_be_iterator(self, name: str) -> bool:
        """Reading one uses it up."""
        value = self._values.get(name)
        subject = self.callee(value) if value else None
        if subject is None:
            return False
        return subject.kind != "class" or "__next__" in subject.members


def _has_side_effect(statement: ast.stmt, scope: _Scope) -> bool:
    """Whether it may change more than the docstring's own variables."""
    if isinstance(statement, Function | ast.ClassDef) and not statement.decorator_list:
        return False
    for node in ast.walk(statement):
        match node:
            case (
                ast.Expr(ast.Call(func=changed))  # register()
                | (
                    ast.Attribute(ctx=ast.Store()) as changed  # config.mode = 1
                )
                | ast.Subscript(value=changed, ctx=ast.Store())  # config["mode"] = 1
            ):
                if first_name(changed) not in scope.assigned:
                    return True
            case ast.Call():
                callee = scope.callee(node)
                if callee and effects.keeps_state(callee):
                    return True
    return False


def _candidate(
    statement: ast.stmt, example: doctest.Example, scope: _Scope
) -> CandidateScenario:
    if example.options.get(doctest.SKIP):
        raise Skip("it is marked +SKIP")
    if not isinstance(statement, ast.Expr):
        raise Skip("it is a statement, not a call")
    expression = scope.expand(statement.value)
    name = shorten(ast.unparse(expression), 100)
    call, subject = _outermost_call(expression, scope)
    call_input = input_of(call, subject)
    effects.check_safe_to_call(subject)
    actual = _CallReplacer(call).visit(expression)
    _check_self_contained(actual, scope)
    return CandidateScenario(
        subject,
        basis="docstring-example",
        id_suffix="example",
        name=name,
        input=call_input,
        assertion=assertion_for(actual, example, subject),
    )


def _outermost_call(expression: ast.expr, scope: _Scope) -> tuple[ast.Call, Subject]:
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and (subject := scope.callee(node)):
            return node, subject
    if unknown := free_names(expression) & scope.assigned:
        raise Skip(f"it depends on what earlier lines did with `{min(unknown)}`")
    raise Skip("it calls none of the public functions")


def _check_self_contained(actual: ast.expr, scope: _Scope) -> None:
    """An assertion has only the result and a few built-in functions to work with."""
    builtins = {*_PURE_BUILTINS, "print"} - scope.assigned
    if missing := free_names(actual) - builtins - {RESULT}:
        raise Skip(f"it also needs `{min(missing)}`")


class _CallReplacer(ast.NodeTransformer):
    """Puts `result` in the place of one call."""

    def __init__(self, call: ast.Call) -> None:
        self._call = call

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if node is self._call:
            return ast.Name(RESULT, ast.Load())
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == RESULT:  # the example's own variable of that name
            raise Skip(f"it also needs `{RESULT}`")
        return node


def _is_mutable(value: ast.expr) -> bool:
    for node in ast.walk(value):
        if isinstance(node, ast.List | ast.Dict | ast.Set):
            return True
        if isinstance(node, ast.Call) and first_name(node.func) != "range":
            return True
    return False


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
        case ast.Assign([ast.Name(name)], value):
            return {name: value}
    return {}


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

"""Scenarios from the `>>>` examples in a docstring."""

import ast
import doctest
import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalharness.authoring.draft import effects
from evalharness.authoring.draft.expectations import RESULT, assertion_for
from evalharness.authoring.draft.ideas import Idea, Skip, quoted, skipped
from evalharness.authoring.draft.literals import evaluate, is_json
from evalharness.authoring.draft.scope import WRAPPERS, Scope, bound_names
from evalharness.authoring.draft.sources import parse
from evalharness.authoring.draft.subjects import (
    Function,
    Parameter,
    Subject,
    first_name,
    last_name,
)
from evalharness.findings import Finding, shorten

_FENCE = re.compile(r"(?m)^[ \t]*(```|~~~).*$")
_ITERABLE_NAME = re.compile(r"(iterable|iter|it)s?_?\d*")
_ITERABLE_TYPES = {"Iterable", "Collection"}  # not Sequence: a slice keeps its type


def from_examples(
    node: ast.Module | ast.ClassDef | Function,
    path: str,
    subjects: Mapping[str, Subject],
) -> Iterator[Idea | Finding]:
    """For each example that shows an output, an idea or the reason for none."""
    text = ast.get_docstring(node, clean=False) or ""
    if ">>>" not in text:
        return
    first_line = node.body[0].lineno
    try:
        examples = doctest.DocTestParser().get_examples(_FENCE.sub("", text))
    except ValueError:
        yield skipped(
            path, first_line, "this docstring's examples", "doctest cannot read them"
        )
        return
    scope = Scope(subjects)
    doubt = None  # why nothing from here on can stand alone
    for example in examples:
        try:
            statements = parse(example.source).body
        except SyntaxError:
            statements, doubt = (
                [],
                doubt or f"{quoted(example.source)} is not valid Python",
            )
        for statement in statements[:-1]:
            doubt = doubt or _set_up_by(statement, scope)
            scope.step(statement)
        if example.want:
            try:
                if doubt or not statements:
                    raise Skip(doubt or "it holds no code")
                yield _idea(statements[-1], example, scope)
            except Skip as why:
                yield skipped(
                    path, first_line + example.lineno, quoted(example.source), why
                )
        elif statements:
            doubt = doubt or _set_up_by(statements[-1], scope)
        for statement in statements[-1:]:
            scope.step(statement)


def _set_up_by(statement: ast.stmt, scope: Scope) -> str | None:
    """Spots a statement that is there for its effect on more than the docstring's own variables."""
    if isinstance(statement, Function | ast.ClassDef) and not statement.decorator_list:
        return None
    for node in ast.walk(statement):
        match node:
            case ast.Expr(ast.Call(changed)) | (
                ast.Attribute(ctx=ast.Store()) as changed
            ):
                outside = first_name(changed) not in scope.assigned
            case ast.Subscript(changed, _, ast.Store()):
                outside = first_name(changed) not in scope.assigned
            case _:
                callee = scope.callee(node)
                outside = callee is not None and effects.keeps_state(callee)
        if outside:
            return f"it may depend on {quoted(statement)}, which comes before it"
    return None


def _idea(statement: ast.stmt, example: doctest.Example, scope: Scope) -> Idea:
    if example.options.get(doctest.SKIP):
        raise Skip("it is marked +SKIP")
    if not isinstance(statement, ast.Expr):
        raise Skip("it is a statement, not a call")
    expression = scope.expand(statement.value)
    name = shorten(ast.unparse(expression), 100)
    call, subject = _the_call(expression, scope)
    given = _arguments(call, subject)
    if subject.kind == "method" and subject.owner:
        assert isinstance(call.func, ast.Attribute)
        assert isinstance(call.func.value, ast.Call)
        given["init"] = _init(call.func.value, subject.owner)
    _check_repeatable(subject)
    around = _Hole(call).visit(expression)
    names = {
        node.id for node in ast.walk(around) if isinstance(node, ast.Name)
    } - bound_names(around)
    if unknown := names - ({*WRAPPERS, "print"} - scope.assigned) - {RESULT}:
        raise Skip(f"it also needs `{min(unknown)}`")
    return Idea(
        subject,
        "docstring-example",
        "example",
        name,
        given,
        assertion_for(around, example, subject),
    )


def _check_repeatable(subject: Subject) -> None:
    if effects.keeps_state(subject):
        raise Skip(f"`{subject.name}` keeps state between calls")
    if effects.uses_chance(subject):
        raise Skip(f"`{subject.name}` draws random numbers")
    if outside := effects.outside_call(subject):
        raise Skip(
            f"`{subject.name}` calls {quoted(outside)}, so it needs a mock or a fixture"
        )


def _the_call(expression: ast.expr, scope: Scope) -> tuple[ast.Call, Subject]:
    """The outermost call of a target."""
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and (subject := scope.callee(node)):
            return node, subject
    names = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    if lost := names & scope.assigned:
        raise Skip(f"it depends on what earlier lines did with `{min(lost)}`")
    raise Skip("it calls none of the public functions")


class _Hole(ast.NodeTransformer):
    """Puts `result` in the place of one call."""

    def __init__(self, call: ast.Call) -> None:
        self._call = call

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return (
            ast.Name(RESULT, ast.Load())
            if node is self._call
            else self.generic_visit(node)
        )

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == RESULT:
            raise Skip(f"it also needs `{RESULT}`")
        return node


def _arguments(call: ast.Call, subject: Subject) -> dict[str, Any]:
    values: list[Any] = []
    for node in call.args:
        value = evaluate(node.value if isinstance(node, ast.Starred) else node)
        if isinstance(node, ast.Starred) and not isinstance(
            value, list | tuple | range | str
        ):
            raise Skip(f"{quoted(node)} is not plain data")
        values += value if isinstance(node, ast.Starred) else [value]
    if any(keyword.arg is None for keyword in call.keywords):
        raise Skip("it unpacks keyword arguments")
    args = [
        _as_json(value, subject.parameter_at(index))
        for index, value in enumerate(values)
    ]
    kwargs = {
        each.arg: _as_json(evaluate(each.value), subject.parameter_at(each.arg))
        for each in call.keywords
        if each.arg
    }
    return {"args": args, "kwargs": kwargs} if kwargs else {"args": args}


def _init(call: ast.Call, owner: Subject) -> list[Any] | dict[str, Any]:
    """`input.init` is a list or an object, and cannot be both."""
    given = _arguments(call, owner)
    if "kwargs" not in given:
        return list(given["args"])
    named = [
        owner.parameter_at(key)
        for key in (*range(len(given["args"])), *given["kwargs"])
    ]
    names = [each.name for each in named if each and each.kind in ("either", "keyword")]
    if len(names) < len(named):
        raise Skip(f"the arguments of {quoted(call)} cannot all be given by name")
    return dict(zip(names, [*given["args"], *given["kwargs"].values()], strict=True))


def _as_json(value: Any, parameter: Parameter | None) -> Any:
    if (
        isinstance(value, tuple | range)
        and parameter
        and _takes_any_sequence(parameter)
    ):
        value = list(value)
    if not is_json(value):
        raise Skip(f"{quoted(repr(value))} would not be the same value in JSON")
    return value


def _takes_any_sequence(parameter: Parameter) -> bool:
    if parameter.annotation:
        return last_name(parameter.annotation) in _ITERABLE_TYPES
    return bool(_ITERABLE_NAME.fullmatch(parameter.name))

"""Scenarios from the `>>>` examples in a docstring."""

import ast
import doctest
import re
from collections.abc import Iterator, Mapping, Sequence

from evalharness.authoring.draft import effects
from evalharness.authoring.draft.arguments import input_of
from evalharness.authoring.draft.candidates import (
    CandidateScenario,
    Skip,
    quoted,
    skip_note,
)
from evalharness.authoring.draft.expectations import RESULT, assertion_for
from evalharness.authoring.draft.scope import PURE_BUILTINS, Scope
from evalharness.authoring.draft.subjects import Subject
from evalharness.authoring.draft.syntax import (
    Function,
    first_name,
    free_names,
    names_in,
    parse,
)
from evalharness.findings import Finding, shorten

# A line such as "```pycon", which doctest would take for part of an output.
_CODE_FENCE = re.compile(r"^[ \t]*(```|~~~).*$", re.MULTILINE)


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
        self._scope = Scope(subjects)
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


def _has_side_effect(statement: ast.stmt, scope: Scope) -> bool:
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
    statement: ast.stmt, example: doctest.Example, scope: Scope
) -> CandidateScenario:
    if example.options.get(doctest.SKIP):
        raise Skip("it is marked +SKIP")
    if not isinstance(statement, ast.Expr):
        raise Skip("it is a statement, not a call")
    expression = scope.expand(statement.value)
    name = shorten(ast.unparse(expression), 100)
    call, subject = _outermost_call(expression, scope)
    call_input = input_of(call, subject)
    _check_repeatable(subject)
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


def _outermost_call(expression: ast.expr, scope: Scope) -> tuple[ast.Call, Subject]:
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and (subject := scope.callee(node)):
            return node, subject
    if unknown := names_in(expression) & scope.assigned:
        raise Skip(f"it depends on what earlier lines did with `{min(unknown)}`")
    raise Skip("it calls none of the public functions")


def _check_repeatable(subject: Subject) -> None:
    name = f"`{subject.name}`"
    if effects.keeps_state(subject):
        raise Skip(f"{name} keeps state between calls")
    if effects.is_random(subject):
        raise Skip(f"{name} draws random numbers")
    if call := effects.external_call(subject):
        raise Skip(f"{name} calls {quoted(call)}, so it needs a mock or a fixture")


def _check_self_contained(actual: ast.expr, scope: Scope) -> None:
    """An assertion has only the result and a few built-in functions to work with."""
    builtins = {*PURE_BUILTINS, "print"} - scope.assigned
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

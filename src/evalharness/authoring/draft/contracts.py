"""Scenarios from what a signature and a docstring promise: the return type, and the errors."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import docstring_parser

from evalharness.authoring.draft import effects
from evalharness.authoring.draft.annotations import (
    Schema,
    choices,
    schema_of,
    written_type,
)
from evalharness.authoring.draft.conditions import triggers
from evalharness.authoring.draft.ideas import Idea, Skip, quoted, skipped
from evalharness.authoring.draft.inputs import (
    alternatives,
    holds_a_guess,
    meant_by,
    typical,
)
from evalharness.authoring.draft.subjects import Parameter, Subject, last_name
from evalharness.findings import Finding, shorten

MAX_VARIANTS = 6

_KNOWN_CLASSES = {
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
_NOT_BUILT = re.compile(
    r"ABC|Protocol|TypedDict|\w*(Enum|Flag|Error|Exception|Warning)"
)
_NOT_CALLED = {
    "abstractmethod",
    "contextmanager",
    "asynccontextmanager",
    "command",
    "group",
    "fixture",
}


class _Signature:
    """A subject's parameters, with the types that its annotations or its docstring give."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.parameters = {
            each.name: each for each in subject.parameters or [] if each.kind != "rest"
        }

    @cached_property
    def docs(self) -> docstring_parser.Docstring:
        nodes = dict.fromkeys(filter(None, (self.subject.node, self.subject.function)))
        found = docstring_parser.Docstring()
        for node in nodes:
            try:
                found.meta += docstring_parser.parse(ast.get_docstring(node) or "").meta
            except (docstring_parser.ParseError, IndexError):
                continue
        return found

    def annotation(self, parameter: Parameter) -> ast.expr | None:
        written = (
            each.type_name
            for each in self.docs.params
            if each.arg_name == parameter.name
        )
        return parameter.annotation or written_type(next(written, None))

    def schema(self, parameter: Parameter) -> Schema | None:
        return schema_of(
            self.annotation(parameter), self.subject.module, returned=False
        )

    def value(self, parameter: Parameter) -> Any:
        if schema := self.schema(parameter):
            return typical(parameter.name, schema)
        if (annotation := self.annotation(parameter)) and last_name(annotation) not in (
            "Any",
            "object",
        ):
            raise Skip(
                f"JSON cannot carry `{parameter.name}`, which is a {quoted(annotation)}"
            )
        if values := meant_by(parameter.name):
            return values[0]
        raise Skip(f"`{parameter.name}` has no type, and its name suggests none")

    def arguments(self, examples: Sequence[Idea] = ()) -> dict[str, Any]:
        """By name: an example's, which are known to be good, or else made up."""
        if self.subject.parameters is None:
            raise Skip(f"`{self.subject.name}` inherits its constructor")
        for example in examples:
            taking = [
                self.subject.parameter_at(index)
                for index in range(len(example.input["args"]))
            ]
            if example.assertion["type"] != "throws" and all(
                each and each.kind != "rest" for each in taking
            ):
                names = [each.name for each in taking if each]
                return dict(
                    zip(names, example.input["args"], strict=True),
                    **example.input.get("kwargs", {}),
                )
        return {
            name: self.value(each)
            for name, each in self.parameters.items()
            if each.required
        }

    def input(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """In order as far as they go without a gap, and then by keyword."""
        kwargs, args = dict(arguments), []
        for name, parameter in self.parameters.items():
            if name not in kwargs or parameter.kind == "keyword":
                break
            args.append(kwargs.pop(name))
        if any(
            name in kwargs and each.kind == "positional"
            for name, each in self.parameters.items()
        ):
            raise Skip("an optional argument cannot be given by name")
        return {"args": args, "kwargs": kwargs} if kwargs else {"args": args}


def from_contract(
    subject: Subject, examples: Sequence[Idea]
) -> Iterator[Idea | Finding]:
    """`examples` are the subject's own. Where there are none and nothing can be added, says why."""
    signature = _Signature(subject)
    where = subject.module.path, subject.node.lineno
    raises = [each for each in signature.docs.raises if each.type_name]
    try:
        _check_callable(subject)
        arguments = signature.arguments(examples)
        init = _init(subject, examples)
    except Skip as why:
        if raises or not examples:
            yield skipped(
                *where, f"{'the errors of ' if examples else ''}`{subject.name}`", why
            )
        return
    try:
        yield from _from_return_type(
            signature, arguments, init, has_examples=bool(examples)
        )
    except Skip as why:
        if not examples and (subject.returns or not raises):
            yield skipped(*where, f"`{subject.name}`", why)
    for error in raises:
        try:
            yield from _from_error(signature, arguments, init, error)
        except Skip as why:
            yield skipped(
                *where, f"the {quoted(error.type_name or '')} of `{subject.name}`", why
            )


def _check_callable(subject: Subject) -> None:
    """Nobody chose these inputs, so they go only where the call looks harmless."""
    built = subject.owner if subject.kind == "method" and subject.owner else subject
    if built.kind == "class" and not _can_be_built(built):
        raise Skip(f"`{built.name}` is an error, an enum or an abstract class")
    if marks := subject.marks & _NOT_CALLED:
        raise Skip(f"it is decorated with `{min(marks)}`")
    if call := effects.outside_call(subject):
        raise Skip(f"it calls {quoted(call)}, so it needs a mock or a fixture")
    if effects.keeps_state(subject):
        raise Skip("it keeps state between calls")
    if effects.may_be_endless(subject):
        raise Skip("it may yield without end")


def _can_be_built(built: Subject) -> bool:
    abstract = any(
        "abstractmethod" in member.marks for member in built.members.values()
    )
    refuses = built.function and any(
        isinstance(node, ast.Raise) for node in built.function.body
    )
    return not (abstract or refuses or any(map(_NOT_BUILT.fullmatch, built.marks)))


def _init(subject: Subject, examples: Sequence[Idea]) -> dict[str, Any]:
    if subject.kind != "method" or not subject.owner:
        return {}
    return {
        "init": examples[0].input["init"]
        if examples
        else _Signature(subject.owner).arguments()
    }


def _from_return_type(
    signature: _Signature,
    arguments: dict[str, Any],
    init: dict[str, Any],
    *,
    has_examples: bool,
) -> Iterator[Idea]:
    subject = signature.subject
    returns = signature.docs.returns
    documented = (
        written_type(returns.type_name)
        if returns and not returns.is_generator
        else None
    )
    annotation = subject.returns or documented
    if subject.kind == "class":
        annotation = (
            ast.Name(subject.name)
            if any(each.annotation for each in subject.parameters or [])
            else None
        )
    if annotation is None:
        raise Skip("it has no usable example, return type or documented error")
    assertion = _type_assertion(annotation, subject)
    promise = (
        "can be built"
        if subject.kind == "class"
        else f"returns {shorten(ast.unparse(annotation), 60)}"
    )
    choosy = bool(signature.docs.raises) or effects.raises(subject)
    if not has_examples:
        if (choosy or effects.needs_keys(subject)) and holds_a_guess(
            [*arguments.values(), *init.get("init", {}).values()]
        ):
            raise Skip(
                "it refuses some inputs, and nothing says what a good one looks like"
            )
        given = signature.input(arguments) | init
        yield Idea(
            subject,
            "return-type",
            "returns",
            f"{subject.name} {promise}",
            given,
            assertion,
        )
    if choosy:  # its types allow values that it may not
        return
    variants = [
        (name, value)
        for name, parameter in signature.parameters.items()
        for value in alternatives(signature.schema(parameter) or {})
        if value != arguments.get(name)
    ]
    for name, value in variants[:MAX_VARIANTS]:
        given = signature.input(arguments | {name: value}) | init
        title = f"{subject.name} {promise} where {name} is {value!r}"
        yield Idea(
            subject,
            "return-type",
            f"{name}-{value}",
            title,
            given,
            assertion,
            edge=True,
        )


def _type_assertion(annotation: ast.expr, subject: Subject) -> dict[str, Any]:
    schema = schema_of(annotation, subject.module, returned=True)
    if schema == {"type": "null"}:
        raise Skip("it returns nothing to check")
    if schema and list(schema) == ["type"]:
        return {
            "type": "typeof",
            "expected": "number" if schema["type"] == "integer" else schema["type"],
        }
    if schema:
        return {"type": "json-schema", "schema": schema}
    if subject.is_generator:
        return {"type": "typeof", "expected": "array"}
    name, *others = map(last_name, choices(annotation, subject.module))
    name = subject.owner.name if name == "Self" and subject.owner else name
    defined = subject.module.definitions.get(name)
    is_class = defined and not Subject(subject.module, defined).marks & {
        "Protocol",
        "TypedDict",
    }
    if others or not (is_class or name in _KNOWN_CLASSES):
        raise Skip(f"no assertion says that a value is a {quoted(annotation)}")
    return {"type": "typeof", "expected": name}


def _from_error(
    signature: _Signature,
    arguments: dict[str, Any],
    init: dict[str, Any],
    error: docstring_parser.DocstringRaises,
) -> Iterator[Idea]:
    subject = signature.subject
    named = written_type(error.type_name)
    if not isinstance(named, ast.Name | ast.Attribute):
        raise Skip("that is not the name of one error")
    optional = {
        name: typical(name, schema)
        for name, parameter in signature.parameters.items()
        if (schema := signature.schema(parameter))
    }
    found = list(triggers(error.description or "", optional | arguments))
    if not found:
        raise Skip(
            f"no input follows from {quoted(error.description or 'no description')}"
        )
    assertion = {"type": "throws", "errorType": last_name(named)}
    for name, value in found:
        title = f"{subject.name} raises {last_name(named)} where {name} is {json.dumps(value)}"
        given = signature.input(arguments | {name: value}) | init
        yield Idea(
            subject, "documented-error", f"rejects-{name}", title, given, assertion
        )

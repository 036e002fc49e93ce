"""Scenarios from what a signature and a docstring promise: a return type and errors."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from docstring_parser import DocstringRaises

from evalharness.authoring.draft import effects
from evalharness.authoring.draft.annotations import parse_type
from evalharness.authoring.draft.candidates import (
    CandidateScenario,
    Skip,
    quoted,
    skip_note_at,
)
from evalharness.authoring.draft.conditions import triggers
from evalharness.authoring.draft.inputs import (
    contains_guess,
    edge_values,
    typical_value,
)
from evalharness.authoring.draft.return_types import type_assertion
from evalharness.authoring.draft.signatures import TypedSignature
from evalharness.authoring.draft.subjects import Subject
from evalharness.authoring.draft.syntax import last_name
from evalharness.findings import Finding, shorten

_MAX_EDGE_CASES = 6

# A class with a base such as `IntEnum` or `ValueError` is not one to construct.
_SKIPPED_BASE = re.compile(
    r"ABC|Protocol|TypedDict|\w*(Enum|Flag|Error|Exception|Warning)"
)
# A function with one of these is not meant for a plain call.
_SKIPPED_DECORATORS = {
    "abstractmethod",
    "contextmanager",
    "asynccontextmanager",
    "command",
    "group",
    "fixture",
}


@dataclass(frozen=True)
class _ValidCall:
    """A call that should succeed. Each scenario changes at most one argument of it."""

    signature: TypedSignature
    arguments: dict[str, Any]
    init: Any = None  # for a method, its constructor's arguments

    def input_with(self, changes: dict[str, Any]) -> dict[str, Any]:
        call_input = self.signature.input_for(self.arguments | changes)
        if self.init is not None:
            call_input["init"] = self.init
        return call_input


def from_contract(
    subject: Subject, examples: Sequence[CandidateScenario]
) -> Iterator[CandidateScenario | Finding]:
    """Candidates to add to the subject's own `examples`, and notes on what is left."""
    signature = TypedSignature(subject)
    errors = [error for error in signature.docs.raises if error.type_name]
    name = f"`{subject.name}`"
    try:
        _check_safe_to_call(subject)
        call = _valid_call(signature, examples)
    except Skip as why:
        if not examples:
            yield skip_note_at(subject, name, why)
        elif errors:
            yield skip_note_at(subject, f"the errors of {name}", why)
        return

    try:
        yield from _from_return_type(call, has_examples=bool(examples))
    except Skip as why:
        promises_only_errors = errors and not subject.return_annotation
        if not examples and not promises_only_errors:
            yield skip_note_at(subject, name, why)

    for error in errors:
        try:
            yield from _from_error(call, error)
        except Skip as why:
            error_name = quoted(error.type_name or "")
            yield skip_note_at(subject, f"the {error_name} of {name}", why)


def _check_safe_to_call(subject: Subject) -> None:
    """Nobody chose these inputs, so they go only where the call looks harmless."""
    if subject.kind == "class":
        _check_constructible(subject)
    elif subject.kind == "method" and subject.owner:
        _check_constructible(subject.owner)
    if decorators := subject.decorators_and_bases & _SKIPPED_DECORATORS:
        raise Skip(f"it is decorated with `{min(decorators)}`")
    if call := effects.external_call(subject):
        raise Skip(f"it calls {quoted(call)}, so it needs a mock or a fixture")
    if effects.keeps_state(subject):
        raise Skip("it keeps state between calls")
    if effects.may_be_endless(subject):
        raise Skip("it may yield without end")


def _check_constructible(cls: Subject) -> None:
    members = cls.members.values()
    is_abstract = any("abstractmethod" in each.decorators_and_bases for each in members)
    constructor = cls.function.body if cls.function else []
    always_raises = any(isinstance(statement, ast.Raise) for statement in constructor)
    has_skipped_base = any(map(_SKIPPED_BASE.fullmatch, cls.decorators_and_bases))
    if is_abstract or always_raises or has_skipped_base:
        raise Skip(f"`{cls.name}` is an error, an enum or an abstract class")


def _valid_call(
    signature: TypedSignature, examples: Sequence[CandidateScenario]
) -> _ValidCall:
    subject = signature.subject
    arguments = signature.valid_arguments(examples)
    if subject.kind != "method" or not subject.owner:
        return _ValidCall(signature, arguments)
    if examples:
        init = examples[0].input["init"]
    else:
        init = TypedSignature(subject.owner).valid_arguments()
    return _ValidCall(signature, arguments, init)


def _from_return_type(
    call: _ValidCall, *, has_examples: bool
) -> Iterator[CandidateScenario]:
    subject = call.signature.subject
    return_type = call.signature.return_type()
    if return_type is None:
        raise Skip("it has no usable example, return type or documented error")
    assertion = type_assertion(return_type, subject)
    promise = _describe_promise(subject, return_type)
    rejects_inputs = bool(call.signature.docs.raises) or effects.raises(subject)

    if not has_examples:
        if rejects_inputs or effects.needs_keys(subject):
            _check_not_guessed(call)
        yield CandidateScenario(
            subject,
            basis="return-type",
            id_suffix="returns",
            name=promise,
            input=call.input_with({}),
            assertion=assertion,
        )

    if rejects_inputs:  # it may refuse a value that its types allow
        return
    for name, value in _edge_arguments(call)[:_MAX_EDGE_CASES]:
        yield CandidateScenario(
            subject,
            basis="return-type",
            id_suffix=f"{name}-{value}",
            name=f"{promise} where {name} is {value!r}",
            input=call.input_with({name: value}),
            assertion=assertion,
            is_edge_case=True,
        )


def _describe_promise(subject: Subject, return_type: ast.expr) -> str:
    if subject.kind == "class":
        return f"{subject.name} can be built"
    return f"{subject.name} returns {shorten(ast.unparse(return_type), 60)}"


def _check_not_guessed(call: _ValidCall) -> None:
    """For a call whose arguments were all made up, and so are all by name."""
    values = list(call.arguments.values())
    if call.init:
        values += call.init.values()
    if contains_guess(values):
        raise Skip(
            "it refuses some inputs, and nothing says what a good one looks like"
        )


def _edge_arguments(call: _ValidCall) -> list[tuple[str, Any]]:
    arguments = []
    for name, schema in call.signature.schemas().items():
        for value in edge_values(schema):
            if value != call.arguments.get(name):
                arguments.append((name, value))
    return arguments


def _from_error(
    call: _ValidCall, error: DocstringRaises
) -> Iterator[CandidateScenario]:
    subject = call.signature.subject
    error_type = parse_type(error.type_name)
    if not isinstance(error_type, ast.Name | ast.Attribute):
        raise Skip("that is not the name of one error")
    error_name = last_name(error_type)

    # The condition may be about an optional parameter, which the call leaves out.
    schemas = call.signature.schemas()
    typical = {name: typical_value(name, schema) for name, schema in schemas.items()}
    bad_arguments = list(triggers(error.description or "", typical | call.arguments))
    if not bad_arguments:
        description = quoted(error.description or "no description")
        raise Skip(f"no input follows from {description}")

    for name, value in bad_arguments:
        condition = f"{name} is {json.dumps(value)}"
        yield CandidateScenario(
            subject,
            basis="documented-error",
            id_suffix=f"rejects-{name}",
            name=f"{subject.name} raises {error_name} where {condition}",
            input=call.input_with({name: value}),
            assertion={"type": "throws", "errorType": error_name},
        )

"""A subject's types, from its annotations or its docstring, and arguments that fit."""

import ast
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import docstring_parser

from evalharness.authoring.draft.annotations import (
    Schema,
    allows_anything,
    parameter_schema,
    parse_type,
)
from evalharness.authoring.draft.arguments import make_input
from evalharness.authoring.draft.candidates import CandidateScenario, Skip, quoted
from evalharness.authoring.draft.inputs import suggested_values, typical_value
from evalharness.authoring.draft.parameters import Parameter
from evalharness.authoring.draft.subjects import Subject


class TypedSignature:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._parameters = {
            parameter.name: parameter
            for parameter in subject.parameters or []
            if parameter.kind != "rest"
        }

    @cached_property
    def docs(self) -> docstring_parser.Docstring:
        """The sections of its docstring and, for a class, of its constructor's."""
        nodes = [self.subject.node]
        if self.subject.kind == "class" and self.subject.function:
            nodes.append(self.subject.function)
        docs = docstring_parser.Docstring()
        for node in nodes:
            try:
                docs.meta += docstring_parser.parse(ast.get_docstring(node) or "").meta
            except (docstring_parser.ParseError, IndexError):
                continue
        return docs

    def return_type(self) -> ast.expr | None:
        if self.subject.kind == "class":
            parameters = self.subject.parameters or []
            if any(parameter.annotation for parameter in parameters):
                return ast.Name(self.subject.name)
            return None
        if self.subject.return_annotation:
            return self.subject.return_annotation
        documented = self.docs.returns
        if documented and not documented.is_generator:
            return parse_type(documented.type_name)
        return None

    def schemas(self) -> dict[str, Schema]:
        """By name, for the parameters whose types JSON can carry."""
        schemas = {}
        for name, parameter in self._parameters.items():
            if schema := parameter_schema(self._type(parameter), self.subject.module):
                schemas[name] = schema
        return schemas

    def _type(self, parameter: Parameter) -> ast.expr | None:
        if parameter.annotation:
            return parameter.annotation
        for documented in self.docs.params:
            if documented.arg_name == parameter.name:
                return parse_type(documented.type_name)
        return None

    def valid_arguments(
        self, examples: Sequence[CandidateScenario] = ()
    ) -> dict[str, Any]:
        """By name: an example's, which are known to be good, or else made up."""
        if self.subject.parameters is None:
            raise Skip(f"`{self.subject.name}` inherits its constructor")
        for example in examples:
            arguments = self._arguments_by_name(example.input)
            if arguments is not None and not example.expects_error:
                return arguments
        return {
            name: self._made_up_value(parameter)
            for name, parameter in self._parameters.items()
            if parameter.required
        }

    def _arguments_by_name(self, call_input: dict[str, Any]) -> dict[str, Any] | None:
        """None where an argument has no parameter of its own."""
        arguments = {}
        for position, value in enumerate(call_input["args"]):
            parameter = self.subject.parameter_at(position)
            if parameter is None or parameter.kind == "rest":
                return None
            arguments[parameter.name] = value
        arguments.update(call_input.get("kwargs", {}))
        return arguments

    def _made_up_value(self, parameter: Parameter) -> Any:
        name = parameter.name
        annotation = self._type(parameter)
        if schema := parameter_schema(annotation, self.subject.module):
            return typical_value(name, schema)
        if annotation and not allows_anything(annotation):
            raise Skip(f"JSON cannot carry `{name}`, which is a {quoted(annotation)}")
        if values := suggested_values(name):
            return values[0]
        raise Skip(f"`{name}` has no type, and its name suggests none")

    def input_for(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """By position as far as they go without a gap, and then by keyword."""
        args = []
        kwargs = dict(arguments)
        for name, parameter in self._parameters.items():
            if name not in kwargs or parameter.kind == "keyword":
                break
            args.append(kwargs.pop(name))
        for name, parameter in self._parameters.items():
            if name in kwargs and parameter.kind == "positional":
                raise Skip("an optional argument cannot be given by name")
        return make_input(args, kwargs)

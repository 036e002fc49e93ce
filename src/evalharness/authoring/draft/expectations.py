"""Turns the output that a docstring example shows into an assertion."""

import ast
import doctest
import json
import re
from typing import Any

from evalharness.authoring.draft.candidates import Skip, quoted
from evalharness.authoring.draft.effects import prints
from evalharness.authoring.draft.values import evaluate, is_json
from evalharness.authoring.python_source import Subject, last_name, parse_expression

RESULT = "result"

# The end of a traceback, such as `shop.SoldOut: none left`.
_ERROR_LINE = re.compile(r"(?:\w+\.)*(?P<type>[A-Z_]\w*)(?::[ \t]*(?P<message>.*))?")
_REPR = re.compile(
    r"""
    [\w.]+\(.*\)        # Fraction(1, 2)
    | <[\w.]+:[ ].*>    # <Colour.RED: 1>
    | [\[({].*[\])}]    # [Fraction(1, 2)]
    | -?inf | nan
    """,
    re.VERBOSE,
)
# A memory address, or a string as Python 2 showed it: u'text'.
_UNREPEATABLE_REPR = re.compile(r" at 0x|\bu['\"]")


def assertion_for(
    actual: ast.expr, example: doctest.Example, subject: Subject
) -> dict[str, Any]:
    """`actual` is the example's code, with `result` for the call. Raises Skip."""
    actual = _without_redundant_wrapper(actual, subject)
    if example.exc_msg is not None:
        if not _is_result(actual):
            raise Skip("the error may come from the code around the call")
        return _throws_assertion(example.exc_msg, example)

    output = example.want.rstrip("\n").replace("<BLANKLINE>", "")
    if prints(subject):
        raise Skip(f"`{subject.name}` prints, so the output may not be what it returns")
    if _is_abridged(output, example):
        raise Skip("part of its output is left out")

    match actual:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[other]):
            if not isinstance(other, ast.Constant):
                raise Skip("it compares identities, which JSON does not keep")
        case ast.Call(ast.Name("print"), args=[printed], keywords=[]):
            if not isinstance(printed, ast.Starred):
                return _printed_assertion(printed, output, example)
    if isinstance(actual, ast.Compare) and output == "True":
        return _custom_assertion(ast.unparse(actual))
    if any(last_name(node) == "print" for node in ast.walk(actual)):
        raise Skip("it prints more than the result")
    if literal := _parse_literal(output):
        return _literal_assertion(actual, literal)
    return _repr_assertion(actual, output, example)


def _is_result(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == RESULT


def _without_redundant_wrapper(actual: ast.expr, subject: Subject) -> ast.expr:
    """Drops `await` or `list()`, since the worker awaits and lists on its own."""
    match actual:
        case ast.Await(inner) if _is_result(inner):
            return inner
        case ast.Call(ast.Name("list"), args=[inner], keywords=[]):
            if _is_result(inner) and subject.is_generator:
                return inner
    return actual


def _is_abridged(output: str, example: doctest.Example) -> bool:
    if "..." not in output:
        return False
    if example.options.get(doctest.ELLIPSIS):
        return True
    return _parse_literal(output) is None  # in 'wait...', the dots are plain text


def _parse_literal(text: str) -> ast.expr | None:
    node = parse_expression(text)
    if node is None:
        return None
    try:
        # This refuses `1/2`, which is how a fraction prints, and no sum to work out.
        ast.literal_eval(node)
        evaluate(node)
    except (TypeError, ValueError, Skip):
        return None
    return node


def _literal_assertion(actual: ast.expr, literal: ast.expr) -> dict[str, Any]:
    expected = evaluate(literal)
    if _is_result(actual) and is_json(expected, sequences=(list, tuple)):
        tuples_as_lists = json.loads(json.dumps(expected))
        return {"type": "equals", "expected": tuples_as_lists}
    comparison = ast.Compare(actual, [ast.Eq()], [literal])
    return _custom_assertion(ast.unparse(comparison))


def _repr_assertion(
    actual: ast.expr, output: str, example: doctest.Example
) -> dict[str, Any]:
    if (
        not _REPR.fullmatch(output)
        or _UNREPEATABLE_REPR.search(output)
        or example.options.get(doctest.NORMALIZE_WHITESPACE)
    ):
        raise Skip(f"its output, {quoted(output)}, is not a value that can be compared")
    return _custom_assertion(f"repr({ast.unparse(actual)}) == {output!r}")


def _printed_assertion(
    printed: ast.expr, output: str, example: doctest.Example
) -> dict[str, Any]:
    as_text = f"str({ast.unparse(printed)})"
    if example.options.get(doctest.NORMALIZE_WHITESPACE):
        return _custom_assertion(f"{as_text}.split() == {output!r}.split()")
    if "\n" in output:  # a docstring cannot show how the last line ends
        return _custom_assertion(f"{as_text}.rstrip('\\n') == {output!r}")
    return _custom_assertion(f"{as_text} == {output!r}")


def _custom_assertion(check: str) -> dict[str, Any]:
    return {"type": "custom", "description": "Matches the docstring", "check": check}


def _throws_assertion(error_text: str, example: doctest.Example) -> dict[str, Any]:
    first_line = error_text.partition("\n")[0].strip()
    error = _ERROR_LINE.fullmatch(first_line)
    if not error:
        raise Skip("its traceback names no error")
    assertion = {"type": "throws", "errorType": error["type"]}
    message = error["message"] or ""
    message_start = message.partition("...")[0].strip()
    if message_start and not example.options.get(doctest.IGNORE_EXCEPTION_DETAIL):
        assertion["messageContains"] = message_start
    return assertion

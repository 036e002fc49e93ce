"""Turns the output that a docstring example shows into an assertion."""

import ast
import doctest
import json
import re
from typing import Any

from evalharness.authoring.draft.effects import full_name, prints
from evalharness.authoring.draft.ideas import Skip, quoted
from evalharness.authoring.draft.literals import evaluate, is_json
from evalharness.authoring.draft.sources import parse
from evalharness.authoring.draft.subjects import Subject, last_name, own_nodes

RESULT = "result"

_ERROR = re.compile(r"(?:\w+\.)*([A-Z_]\w*)(?::[ \t]*(.*))?")
_REPR = re.compile(r"[\w.]+\(.*\)|<[\w.]+: .*>|[\[({].*[\])}]|-?inf|nan")
_UNSTEADY = re.compile(
    r" at 0x|\bu['\"]"
)  # an address, or a string as Python 2 showed it
_LISTED_CALLS = {
    "enumerate",
    "filter",
    "iter",
    "list",
    "map",
    "reversed",
    "sorted",
    "tuple",
    "zip",
}
_LISTED_TYPES = {"Generator", "Iterator", "List", "Tuple", "list", "tuple"}


def assertion_for(
    around: ast.expr, example: doctest.Example, subject: Subject
) -> dict[str, Any]:
    """`around` is the example's expression, with `result` where it calls the subject. Raises Skip."""
    match around:
        case ast.Await(inner) | ast.Call(ast.Name("list"), [inner], []) if _is_result(
            inner
        ) and (isinstance(around, ast.Await) or _is_listed(subject)):
            around = inner
    if example.exc_msg is not None:
        if not _is_result(around):
            raise Skip("the error may come from the code around the call")
        return _throws(example)
    shown = example.want.rstrip("\n").replace("<BLANKLINE>", "")
    if prints(subject):
        raise Skip(f"`{subject.name}` prints, so the output may not be what it returns")
    if "..." in shown and (
        example.options.get(doctest.ELLIPSIS) or not _literal(shown)
    ):
        raise Skip("part of its output is left out")
    match around:
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [right]) if not isinstance(
            right, ast.Constant
        ):
            raise Skip("it compares identities, which JSON does not keep")
        case ast.Call(ast.Name("print"), [inner], []) if not isinstance(
            inner, ast.Starred
        ):
            return _printed(inner, shown, example, subject)
        case ast.Compare() if shown == "True":
            return _custom(ast.unparse(around))
    if any(last_name(node) == "print" for node in ast.walk(around)):
        raise Skip("it prints more than the result")
    if literal := _literal(shown):
        return _equals(around, literal)
    if (
        not _REPR.fullmatch(shown)
        or _UNSTEADY.search(shown)
        or example.options.get(doctest.NORMALIZE_WHITESPACE)
    ):
        raise Skip(f"its output, {quoted(shown)}, is not a value that can be compared")
    return _custom(f"repr({ast.unparse(around)}) == {shown!r}")


def _is_result(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == RESULT


def _is_listed(subject: Subject) -> bool:
    """Whether `list()` around the call changes nothing, since the worker lists iterators."""
    if subject.is_generator or (
        subject.returns and last_name(subject.returns) in _LISTED_TYPES
    ):
        return True
    returned = [
        node.value for node in own_nodes(subject.node) if isinstance(node, ast.Return)
    ]
    return bool(returned) and all(_makes_items(value, subject) for value in returned)


def _makes_items(node: ast.expr | None, subject: Subject) -> bool:
    if isinstance(node, ast.Call):
        name = full_name(node.func, subject.module)
        return name in _LISTED_CALLS or name.startswith("itertools.")
    return isinstance(node, ast.GeneratorExp | ast.ListComp | ast.List)


def _literal(text: str) -> ast.expr | None:
    try:
        match parse(text.strip()).body:
            case [ast.Expr(node)]:
                ast.literal_eval(
                    node
                )  # `1/2` is what a fraction prints as, not a sum to work out
                evaluate(node)
                return node
    except (SyntaxError, TypeError, ValueError, Skip):
        pass
    return None


def _equals(actual: ast.expr, literal: ast.expr) -> dict[str, Any]:
    expected = evaluate(literal)
    if _is_result(actual) and is_json(expected, (list, tuple)):
        return {"type": "equals", "expected": json.loads(json.dumps(expected))}
    return _custom(ast.unparse(ast.Compare(actual, [ast.Eq()], [literal])))


def _printed(
    inner: ast.expr, shown: str, example: doctest.Example, subject: Subject
) -> dict[str, Any]:
    text = f"str({ast.unparse(inner)})"
    if example.options.get(doctest.NORMALIZE_WHITESPACE):
        return _custom(f"{text}.split() == {shown!r}.split()")
    if "\n" in shown:  # a docstring cannot show how the last line ends
        return _custom(f"{text}.rstrip('\\n') == {shown!r}")
    if (
        _is_result(inner)
        and subject.returns
        and ast.unparse(subject.returns) == "str"
        and is_json(shown)
    ):
        return {"type": "equals", "expected": shown}
    return _custom(f"{text} == {shown!r}")


def _custom(check: str) -> dict[str, Any]:
    return {"type": "custom", "description": "Matches the docstring", "check": check}


def _throws(example: doctest.Example) -> dict[str, Any]:
    error = _ERROR.fullmatch((example.exc_msg or "").partition("\n")[0].strip())
    if not error:
        raise Skip("its traceback names no error")
    assertion = {"type": "throws", "errorType": error[1]}
    message = (error[2] or "").partition("...")[0].strip()
    if message and not example.options.get(doctest.IGNORE_EXCEPTION_DETAIL):
        assertion["messageContains"] = message
    return assertion

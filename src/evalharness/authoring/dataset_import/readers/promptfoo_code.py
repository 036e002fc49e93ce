"""promptfoo's `javascript` and `python` assertions, as `custom` checks."""

import ast
import builtins
import re
from typing import Any

from evalharness.authoring.dataset_import.samples import Unconvertible, WrittenCheck
from evalharness.authoring.draft.syntax import free_names, parse_expression
from evalharness.findings import shorten
from evalharness.suites.datasets import NAMED_COLUMNS

_CONTEXT = re.compile(r"\bcontext\b")
# `context.vars` or `context["vars"]`, which a check here reads as `row`.
_VARIABLES = re.compile(r"""\bcontext(?:\.vars\b|\[["']vars["']\])""")
# Variables with these names are renamed, since such a column applies to the case.
_RENAMED = re.compile(rf"\b(?:{'|'.join(NAMED_COLUMNS)})\b", re.IGNORECASE)
_STATEMENT = re.compile(r"(?:const|let|var)\s")
_LOADS_A_MODULE = re.compile(r"\b(?:require|import)\s*\(")
_PYTHON_NAMES = {"output", "context", "math", "re", *dir(builtins)}


def custom_check(code: Any, language: str, target_language: str | None) -> WrittenCheck:
    """Raises Unconvertible."""
    if language != target_language:
        raise Unconvertible("a `custom` check must be in the target's language")
    if not isinstance(code, str) or not code.strip():
        raise Unconvertible("it has no code")
    code = code.strip()
    reads_variables = _VARIABLES.search(code) is not None
    if _CONTEXT.search(_VARIABLES.sub("", code)):
        raise Unconvertible("it reads more of `context` than `vars`")
    if reads_variables and _RENAMED.search(code):
        raise Unconvertible("it may read a variable whose column is renamed")

    parameters, arguments = "output", "result"
    if reads_variables:
        parameters, arguments = "output, context", 'result, {"vars": row}'
    if language == "python":
        function = f"lambda {parameters}: ({_python_expression(code)})"
    else:
        function = f"({parameters}) => {{ {_javascript_body(code)}\n}}"
    return {
        "type": "custom",
        "description": shorten(" ".join(code.split())),
        "check": f"({function})({arguments})",
    }


def _python_expression(code: str) -> str:
    expression = parse_expression(code)
    if expression is None:
        raise Unconvertible("it is not a single expression")
    if unknown := free_names(expression) - _PYTHON_NAMES:
        raise Unconvertible(f"a `custom` check has no `{min(unknown)}`")
    return ast.unparse(expression)  # without any comment


def _javascript_body(code: str) -> str:
    """To promptfoo, one line is an expression, and several are a function's body."""
    if _LOADS_A_MODULE.search(code):
        raise Unconvertible("it loads a module")
    if "\n" in code:
        return code
    if _STATEMENT.match(code):
        raise Unconvertible("it is not a single expression")
    return f"return {code}"

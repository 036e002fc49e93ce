"""The code and the regular expressions in promptfoo's assertions."""

import ast
import builtins
import json
import re
from typing import Any

from evalharness.authoring.importing.records import WrittenCheck
from evalharness.authoring.importing.tools.checks import Unconvertible
from evalharness.authoring.python_source import free_names, parse_expression
from evalharness.findings import shorten

# Any use of `context` but `context.vars` and `context["vars"]`
_OTHER_CONTEXT = re.compile(r"""\bcontext\b(?!\.vars\b|\[["']vars["']\])""")
_NEEDS_NODE = re.compile(r"\b(?:require|import)\s*\(|\bprocess\.")
_PYTHON_NAMES = {"output", "context", "json", *dir(builtins)}

# promptfoo passes `true`, a number that is high enough, or an object with `pass`.
_JAVASCRIPT = """\
Promise.resolve(((output, context) => {{ {body}
}})(result, {context})).then((given) =>
  typeof given === "number" ? given {bar}
  : given === true
  || (given?.pass === true && "score" in given && "reason" in given))"""
_PYTHON = """\
(lambda given: given["pass"] if isinstance(given, dict)
 else str(given).lower() == "true"
 or (str(given).lower() != "false" and float(given) {bar})
)((lambda output, context, json=__import__("json"): ({body}))(result, {context}))"""

_PATTERN_TOKEN = re.compile(
    r"""
    \\x[0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} | \\.    # an escape
    | \[ (?: [^\\\]] | \\. )* \]                   # a class
    | \(\? (?: [:=!] | <[=!] | <\w+> )?            # the start of a special group
    | (?: [*+?] | \{\d+(?:,\d*)?\} ) \+?           # a repeat
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_IN_PYTHON = {
    "$": r"\Z",  # Python's also matches before a last line break
    ".": r"[^\n\r\u2028\u2029]",
    "{": r"\{",
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
    r"[\s\S]": r"[\s\S]",
    r"[\S\s]": r"[\s\S]",
}
_IN_A_CLASS = {r"\s": _SPACES, "[": r"\["}
# What JavaScript lacks, or reads in another way: `\A`, `\1`, `(?i)`, `a++`, `[^]`.
_NOT_ALIKE = re.compile(
    r"\\[^\WdDwWbBsnrtfv] | \(\? | [*+?{].*\+ | \[\^?\] | [\U00010000-\U0010ffff]",
    re.VERBOSE,
)


def custom_check(
    code: Any, language: str, threshold: float | None, variables: dict[str, Any]
) -> WrittenCheck:
    """Raises Unconvertible."""
    if not isinstance(code, str) or not code.strip():
        raise Unconvertible("it has no code")
    if _OTHER_CONTEXT.search(code):
        raise Unconvertible("it reads more of `context` than `vars`")
    context = {"vars": variables} if "context" in code else {}
    bar = "> 0" if threshold is None else f">= {threshold}"
    if language == "python":
        check = _PYTHON.format(body=_expression(code), context=repr(context), bar=bar)
    else:
        check = _JAVASCRIPT.format(
            body=_body(code), context=json.dumps(context), bar=bar
        )
    description = shorten(" ".join(code.split()))
    return {"type": "custom", "description": description, "check": check}


def _expression(code: str) -> str:
    """To promptfoo, one line is an expression, and several are a function's body."""
    if "\n" in code and not code.lstrip().startswith("return "):
        raise Unconvertible("it is not a single expression")
    expression = parse_expression(code.strip().removeprefix("return "))
    if expression is None:
        raise Unconvertible("it is not a single expression")
    if unknown := free_names(expression) - _PYTHON_NAMES:
        raise Unconvertible(f"it needs `{min(unknown)}`")
    return ast.unparse(expression)  # without any comment


def _body(code: str) -> str:
    if _NEEDS_NODE.search(code):
        raise Unconvertible("it loads a module, or reads `process`")
    if "\n" in code.rstrip():
        return code
    if re.match(r"\s*(?:const|let|var)\s", code):
        raise Unconvertible("it is not a single expression")
    return f"return {code.strip()}"


def python_pattern(pattern: str) -> str:
    """JavaScript's regular expression, in Python's syntax. Raises Unconvertible."""
    # To JavaScript, only ASCII has letters and digits.
    flag = "(?a)" if re.search(r"\\[wWdDbB]", pattern) else ""
    return flag + "".join(map(_python_token, _PATTERN_TOKEN.findall(pattern)))


def _python_token(token: str) -> str:
    if token in _IN_PYTHON:
        return _IN_PYTHON[token]
    is_class = token.startswith("[") and len(token) > 1
    parts = re.findall(r"(?s)\\[xu]\w\w|\\.|.", token[1:-1]) if is_class else []
    for each in (token, *parts):
        if _NOT_ALIKE.fullmatch(each) and (parts or each.isascii()):
            raise Unconvertible(f"Python's patterns read `{each}` in another way")
    if is_class:
        return "[" + "".join(_IN_A_CLASS.get(part, part) for part in parts) + "]"
    return token

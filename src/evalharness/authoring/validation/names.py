"""The names that a source file defines, found without running it."""

import ast
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from evalharness.system.files import decode_lossy
from evalharness.targets.workers.protocol import is_python

_IDENTIFIER = re.compile(r"[\w$]+")
_RE_EXPORT = r"""(?x)
    export \s* \*                                 # export * from
    | import \s+ \* \s* $                         # from a import *
    | __exportStar                                # compiled TypeScript
    | (?:exports\s*= | \.\.\.) \s* require\(      # module.exports = require(
"""


class Names(NamedTuple):
    """What a module or a class defines."""

    members: dict[str, "Names | None"]  # None where its own members are not known
    may_have_more: bool = False  # through `import *` or a base class, say

    def missing(self, dotted: str) -> tuple[str, list[str]] | None:
        """The first part of the name that is surely absent, and the names there."""
        name, _, rest = dotted.partition(".")
        if name in self.members:
            inner = self.members[name]
            return inner.missing(rest) if inner and rest else None
        if self.may_have_more:
            return None
        return name, list(self.members)


def read_names(file: Path) -> Names | None:
    """None if the file cannot be read."""
    try:
        source = file.read_bytes()
    except (OSError, ValueError):
        return None
    if is_python(file.name):
        tree = parse_python(source, "exec")
        if isinstance(tree, ast.Module):
            return _names_in_scope(tree)
    # JavaScript, or a Python newer than ours.
    return _names_in_text(decode_lossy(source))


def parse_python(source: str | bytes, mode: str) -> ast.AST | str:
    """The tree, or what is wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode=mode)
    except SyntaxError as error:
        return error.msg
    except (ValueError, RecursionError, MemoryError):
        return "it cannot be parsed"


def _names_in_scope(scope: ast.Module | ast.ClassDef) -> Names:
    members: dict[str, Names | None] = {}
    pending: list[ast.AST] = list(scope.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ClassDef):
            members.setdefault(node.name, _names_in_scope(node))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            members.setdefault(node.name, None)
        elif isinstance(node, ast.alias):
            members[node.asname or node.name.partition(".")[0]] = None
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            members[node.id] = None
        else:
            pending += ast.iter_child_nodes(node)
    may_have_more = "*" in members or "__getattr__" in members
    if isinstance(scope, ast.ClassDef) and (scope.bases or scope.decorator_list):
        may_have_more = True
    return Names(members, may_have_more)


def _names_in_text(text: str) -> Names:
    """Without a parser, a name is surely absent only if the text never has it."""
    words = dict.fromkeys(_IDENTIFIER.findall(text))
    re_exports = re.search(_RE_EXPORT, text) is not None
    # Any word may be a class, whose methods may come from another file.
    may_inherit = "extends" in words or "import" in words
    methods = Names(words, re_exports or may_inherit)
    return Names({"default": None} | dict.fromkeys(words, methods), re_exports)

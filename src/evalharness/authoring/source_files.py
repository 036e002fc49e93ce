"""A project's source files, and the names that they define. It runs none of them."""

import ast
import contextlib
import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import filterfalse, islice
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import did_you_mean, input_error
from evalharness.formats.python_source import Function, parse
from evalharness.system.files import decode_lossy
from evalharness.targets.workers.protocol import (
    NODE_SUFFIXES,
    PYTHON_SUFFIXES,
    is_python,
)

# Left out of a folder: tests, private modules, dependencies and build output.
_IGNORED = re.compile(
    r"""
    tests? | test_.* | .*_test\..* | .*\.(test|spec)\..* | conftest\.py
    | (?!__init__\.py) [._].*
    | node_modules | venv | dist | build | setup\.py | .*\.d\.ts
    """,
    re.VERBOSE,
)

_ENOUGH_FILES = 5000  # to suggest one of
_IDENTIFIER = re.compile(r"[\w$]+")
_RE_EXPORT = r"""(?x)
    export \s* \*                                 # export * from
    | import \s+ \* \s* $                         # from a import *
    | __exportStar                                # compiled TypeScript
    | (?:exports\s*= | \.\.\.) \s* require\(      # module.exports = require(
"""


def find_files(name: str, root: Path) -> list[str]:
    """The source files that a path or a dotted name stands for, relative to `root`."""
    path = _locate(name, root).resolve()
    if not path.is_relative_to(root):
        hint = "Run the command inside the project that holds it."
        raise input_error(
            "unknown-module", f"`{name}` is outside the project, {root}", hint=hint
        )
    files = _public_sources(path) if path.is_dir() else filter(_is_source, [path])
    if paths := [file.relative_to(root).as_posix() for file in files]:
        return paths
    message = f"`{name}` holds no Python, JavaScript or TypeScript source"
    raise input_error("unknown-module", message, hint="Check the path.")


def _locate(name: str, root: Path) -> Path:
    paths = [Path(name)]
    if "/" not in name:  # it may be a dotted name
        relative = name.replace(".", "/")
        packages = [root / relative, root / "src" / relative]
        paths += packages
        paths += [Path(f"{package}.py") for package in packages]
    for path in paths:
        if os.path.exists(path):
            return path
    message = f"`{name}` is not a file, folder or module here"
    hint = "Give a path or a dotted name, such as `src/shop/cart.py` or `shop.cart`."
    raise input_error("unknown-module", message, hint=hint)


def _public_sources(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(filterfalse(_IGNORED.fullmatch, subfolders))
        for name in sorted(filterfalse(_IGNORED.fullmatch, names)):
            if _is_source(file := Path(folder, name)):
                yield file


def _is_source(file: Path) -> bool:
    return file.name.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES)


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


class SourceNames:
    """Looks names up in a project's files, and reads each file once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._names_in = cache(_read_names)
        self.lack = cache(self._lack)

    def _lack(self, file: str, dotted: str) -> tuple[str, str | None] | None:
        """What is surely absent, and a hint if something is named much like it."""
        names = self._names_in(self._root / file)
        if names is None:
            return f"{file} does not exist", self._similar_file(file)
        if missing := names.missing(dotted):
            return f"{file} does not define `{dotted}`", did_you_mean(*missing)
        return None

    def _similar_file(self, file: str) -> str | None:
        same_name = [each for each in self._files if Path(each).name == Path(file).name]
        if len(same_name) == 1:
            return f"Did you mean `{same_name[0]}`?"
        return did_you_mean(file, self._files)

    @cached_property
    def _files(self) -> list[str]:
        files = islice(_public_sources(self._root), _ENOUGH_FILES)
        return [file.relative_to(self._root).as_posix() for file in files]


def _read_names(file: Path) -> Names | None:
    """None if the file cannot be read."""
    try:
        source = file.read_bytes()
    except (OSError, ValueError):
        return None
    if is_python(file.name):
        with contextlib.suppress(SyntaxError):  # it may be newer than our Python
            return _names_in_scope(parse(source))
    return _names_in_text(decode_lossy(source))


def _names_in_scope(scope: ast.Module | ast.ClassDef) -> Names:
    members: dict[str, Names | None] = {}
    pending: list[ast.AST] = list(scope.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ClassDef):
            members.setdefault(node.name, _names_in_scope(node))
        elif isinstance(node, Function):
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

"""The files that a suite names, and those that code imports. It runs none of them."""

import ast
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from evalharness.assertions.types.custom import Custom
from evalharness.findings import InputError, input_error
from evalharness.formats.python_source import parse
from evalharness.integrity.records import FOLDER
from evalharness.suites.datasets import beside
from evalharness.suites.loading import rubric_candidates
from evalharness.suites.suite import DatasetSuite, ScenarioSuite, Suite
from evalharness.system.files import decode_lossy, read_bytes
from evalharness.targets.workers.protocol import NODE_SUFFIXES, is_python

_IMPORT_ROOTS = ("", "src")
# `__import__("evals.helpers")` or `import_module('helpers')`
_PYTHON_CALL = re.compile(r"""(?:__import__|import_module)\(\s*["']([\w.]+)["']""")
# It only looks ahead, so that a false start in a comment cannot swallow a true one.
_PYTHON_STATEMENT = re.compile(
    r"""
    \b (?= ( (?: from | import ) \b
        (?: \( (?: \#[^\r\n]*+ | [^()] )*+ \)   # names in brackets, with their comments
          | \\\r?\n? | [^;\#\r\n] )*+           # all else, on any lines that it joins
    ) )
    """,
    re.VERBOSE,
)
# `from "./a.js"`, `import "./a"`, `import("../a")` or `require("./a")`
_NODE_IMPORT = re.compile(
    r"""\b(?:from|import|require)\s*+\(?\s*+["'`](\.\.?/[^"'`\n]*)["'`]"""
)


def named_paths(suite: Suite, file: str, root: Path) -> tuple[list[str], list[str]]:
    """The files that the suite names: its rows, scorers and rubrics.

    Also the paths at which a new file would replace a rubric.
    """
    if not isinstance(suite, ScenarioSuite):
        return [], []
    used = [*_rows_files(suite, file), *suite.scorer_files()]
    absent = []
    for name in suite.rubric_names():
        for candidate in rubric_candidates(name, root / file, root):
            path = candidate.relative_to(root).as_posix()
            if os.path.lexists(candidate):
                used.append(path)
                break
            absent.append(path)
    return used, absent


def _rows_files(suite: ScenarioSuite, file: str) -> list[str]:
    if not isinstance(suite, DatasetSuite) or suite.rows_file is None:
        return []
    path = beside(file, suite.rows_file)
    if path.startswith(("../", f"{FOLDER}/")):
        message = f"its rows, {suite.rows_file}, cannot be frozen with the project"
        hint = f"Move them into the project, outside {FOLDER}."
        raise input_error("not-freezable", message, path=file, hint=hint)
    return [path]


def judging_files(
    suite: Suite, fixtures: str | None, targets: Sequence[str], root: Path
) -> set[str]:
    """The fixtures module, the scorers, and all that they and the checks import.

    The code under test is left out, but for a file that a check or a scorer imports
    itself, and that is no target.
    """
    if not isinstance(suite, ScenarioSuite):
        return set()
    direct = set(_imported_by_checks(suite, root))
    for scorer in suite.scorer_files():
        direct.update(_imported_by_file(scorer, root, _IMPORT_ROOTS))
    entries = {*direct, *suite.scorer_files(), *filter(None, [fixtures])}
    if not entries:
        return set()
    helpers = {file for file in direct if not file.endswith("__init__.py")}
    under_test = _with_imports(targets, root) - helpers
    return _with_imports(entries, root) - under_test - set(targets)


def _with_imports(files: Iterable[str], root: Path) -> set[str]:
    """Python runs a module's packages first, so those count too."""
    loaded = set(files)
    for file in list(filter(is_python, loaded)):
        folders = PurePosixPath(file).parents[:-1]
        loaded.update(str(folder / "__init__.py") for folder in folders)
    return loaded | follow_imports(loaded, root, _IMPORT_ROOTS)


def follow_imports(
    files: Iterable[str], root: Path, import_roots: Sequence[str]
) -> set[str]:
    """The files that these import, directly or not.

    Python modules are looked for beside their importer, and in `import_roots`.
    """
    imported: set[str] = set()
    pending = list(files)
    while pending:
        new = set(_imported_by_file(pending.pop(), root, import_roots)) - imported
        imported |= new
        pending += new
    return imported


def _imported_by_checks(suite: ScenarioSuite, root: Path) -> Iterator[str]:
    checks = {
        assertion.check
        for case in suite.cases
        for assertion in case.assertions
        if type(assertion) is Custom
    }
    for check in sorted(checks):
        for name in _PYTHON_CALL.findall(check):
            yield from _python_files(name, _IMPORT_ROOTS, root)
        for specifier in _NODE_IMPORT.findall(check):
            yield from _node_files(specifier, "", root)


def _imported_by_file(
    file: str, root: Path, import_roots: Sequence[str]
) -> Iterator[str]:
    if not is_python(file) and not file.endswith(NODE_SUFFIXES):
        return
    try:
        text = decode_lossy(read_bytes(root / file, file))
    except InputError:
        return  # it is not built yet, or is a huge bundle
    folder = posixpath.dirname(file)
    if not is_python(file):
        for specifier in _NODE_IMPORT.findall(text):
            yield from _node_files(specifier, folder, root)
        return
    for level, name in _python_imports(text):
        folders = [folder, *import_roots]
        if level:
            folders = [posixpath.join(folder, *[".."] * (level - 1))]
        yield from _python_files(name, folders, root)


def _python_imports(text: str) -> Iterator[tuple[int, str]]:
    """Each name that may be a module's, with the number of dots before it."""
    for name in _PYTHON_CALL.findall(text):
        yield 0, name
    for node in _import_nodes(text):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, ".".join(filter(None, [node.module, alias.name]))
            if node.level:  # the name may be one of the package's own
                yield node.level, "__init__"


def _import_nodes(text: str) -> Iterable[ast.AST]:
    """The project's Python may be newer than ours. Each import is then read alone."""
    with suppress(SyntaxError):
        return ast.walk(parse(text))
    nodes = []
    for statement in _PYTHON_STATEMENT.findall(text):
        with suppress(SyntaxError):  # a line of prose
            nodes += parse(statement).body
    return nodes


def _python_files(name: str, folders: Sequence[str], root: Path) -> Iterator[str]:
    """`a.b` runs a/__init__.py or a.py, and then the same for `b`."""
    for folder in folders:
        path = folder
        for part in name.split("."):
            path = posixpath.join(path, part)
            for file in _existing([f"{path}.py", f"{path}/__init__.py"], root):
                if (root / file).stat().st_size:  # most `__init__.py` are empty
                    yield file


def _node_files(specifier: str, folder: str, root: Path) -> list[str]:
    path = posixpath.join(folder, specifier)
    stem = path.removesuffix(".js")  # TypeScript writes `a.js` for a.ts
    candidates = [path]
    for suffix in NODE_SUFFIXES:
        candidates += [stem + suffix, f"{path}/index{suffix}"]
    return _existing(candidates, root)[:1]


def _existing(paths: list[str], root: Path) -> list[str]:
    inside = [
        path for path in map(posixpath.normpath, paths) if not path.startswith("../")
    ]
    return [path for path in inside if os.path.isfile(root / path)]

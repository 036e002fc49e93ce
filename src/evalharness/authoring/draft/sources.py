"""Finding the files that the user means, and the public names in them."""

import ast
import contextlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from evalharness.authoring.draft.subjects import Module, Subject
from evalharness.files import read_bytes
from evalharness.findings import InputError, input_error
from evalharness.targets.workers.protocol import NODE_SUFFIXES, PYTHON_SUFFIXES

_NOT_SOURCE = {
    "test",
    "tests",
    "node_modules",
    "venv",
    "dist",
    "build",
    "conftest.py",
    "setup.py",
}
_NOT_SOURCE_MARKS = ("_test.", ".test.", ".spec.", ".d.ts")


def find_files(word: str, root: Path) -> list[str]:
    """The source files that a path or a dotted name stands for, from the project's root."""
    dotted = (
        [root / folder / word.replace(".", "/") for folder in (".", "src")]
        if "/" not in word
        else []
    )
    candidates = [Path(word), *dotted, *(Path(f"{path}.py") for path in dotted)]
    found = next(filter(os.path.exists, candidates), None)
    if found is None:
        hint = "Give a source file, a folder or a dotted name, such as `src/shop/cart.py` or `shop.cart`."
        raise input_error(
            "unknown-module",
            f"`{word}` is not a file, folder or module here",
            hint=hint,
        )
    path = found.resolve()
    if not path.is_relative_to(root):
        hint = "Run the command inside the project that holds it."
        raise input_error(
            "unknown-module", f"`{word}` is outside the project, {root}", hint=hint
        )
    files = _walk(path) if path.is_dir() else [path]
    sources = [
        file for file in files if file.name.endswith(PYTHON_SUFFIXES + NODE_SUFFIXES)
    ]
    if not sources:
        message = f"`{word}` holds no Python, JavaScript or TypeScript source"
        raise input_error("unknown-module", message, hint="Check the path.")
    return [file.relative_to(root).as_posix() for file in sources]


def _walk(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(filter(_is_public_source, folders))
        yield from (
            Path(folder, name) for name in sorted(filter(_is_public_source, files))
        )


def _is_public_source(name: str) -> bool:
    hidden = name.startswith((".", "_", "test_")) or any(
        mark in name for mark in _NOT_SOURCE_MARKS
    )
    return name == "__init__.py" or not (hidden or name in _NOT_SOURCE)


def parse(source: str | bytes, shown: str = "") -> ast.Module:
    """Raises SyntaxError. Python's warnings about the user's code are not ours to print."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source, shown)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "it is nested too deeply") from None


class Library:
    """The project's Python files, each parsed once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules: dict[str, Module] = {}
        self._names: dict[Module, dict[str, Subject]] = {}

    def module(self, path: str) -> Module:
        if path not in self._modules:
            try:
                self._modules[path] = Module(
                    path, parse(read_bytes(self._root / path, path), path)
                )
            except SyntaxError as error:
                hint = "Fix it. If the syntax is newer than the Python that runs evalharness, use a newer one."
                raise input_error(
                    "syntax",
                    error.msg,
                    path=path,
                    line=error.lineno,
                    column=error.offset,
                    hint=hint,
                ) from None
        return self._modules[path]

    def names(self, module: Module) -> dict[str, Subject]:
        """What the module defines, and what it imports from the rest of the project."""
        if module not in self._names:
            defined = {
                name: Subject(module, node) for name, node in module.definitions.items()
            }
            self._names[module] = defined  # first, for modules that import each other
            self._names[module] = {**dict(self._imported(module)), **defined}
        return self._names[module]

    def public(self, module: Module) -> dict[str, Subject]:
        """Those in `__all__`; without one, what it defines, and what an `__init__.py` re-exports."""
        listed = _listed(module)
        return {
            name: subject
            for name, subject in self.names(module).items()
            if not name.startswith("_")
            and (
                name in listed
                if listed
                else subject.module is module or module.path.endswith("__init__.py")
            )
        }

    def _imported(self, module: Module) -> Iterator[tuple[str, Subject]]:
        for node in module.statements:
            if isinstance(node, ast.ImportFrom) and (
                source := self._resolve(module, node)
            ):
                for alias in node.names:
                    if alias.name == "*":
                        yield from self.public(source).items()
                    elif subject := self.names(source).get(alias.name):
                        yield alias.asname or alias.name, subject

    def _resolve(self, module: Module, node: ast.ImportFrom) -> Module | None:
        parents = Path(module.path).parents
        tops = (
            folder
            for folder in parents
            if not (self._root / folder / "__init__.py").exists()
        )
        for folder in parents[node.level - 1 : node.level] if node.level else tops:
            stem = folder.joinpath(*(node.module or "").split("."))
            for path in (stem / "__init__.py", Path(f"{stem}.py")):
                with contextlib.suppress(
                    InputError
                ):  # absent, or broken and not what the user asked for
                    return self.module(path.as_posix())
        return None


def _listed(module: Module) -> set[str]:
    """The names in `__all__`. Empty where there is none, or where only running it would tell."""
    names = set()
    for node in module.statements:
        match node:
            case (
                ast.Assign([ast.Name("__all__")], value)
                | ast.AnnAssign(ast.Name("__all__"), _, value)
                | ast.AugAssign(ast.Name("__all__"), _, value)
            ):
                if not isinstance(value, ast.List | ast.Tuple):
                    return set()
                if not all(isinstance(item, ast.Constant) for item in value.elts):
                    return set()
                names |= {str(ast.literal_eval(item)) for item in value.elts}
    return names

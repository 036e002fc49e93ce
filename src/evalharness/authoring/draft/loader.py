"""Parses the project's Python files, and follows their imports to the public names."""

import ast
from collections.abc import Sequence
from pathlib import Path

from evalharness.authoring.draft.subjects import Module, Subject
from evalharness.authoring.draft.syntax import parse
from evalharness.files import read_bytes
from evalharness.findings import InputError, input_error


class ModuleLoader:
    """Parses each file once, so that a definition is the same Subject everywhere."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules: dict[str, Module] = {}
        self._names: dict[Module, dict[str, Subject]] = {}

    def load(self, path: str) -> Module:
        if path not in self._modules:
            self._modules[path] = _parse_module(self._root, path)
        return self._modules[path]

    def names(self, module: Module) -> dict[str, Subject]:
        """What the module defines, and what it imports from the rest of the project."""
        if module not in self._names:
            defined = {
                name: Subject(module, node) for name, node in module.definitions.items()
            }
            # Stored before imports are followed, since those may lead back here.
            self._names[module] = defined
            self._names[module] = self._imported_names(module) | defined
        return self._names[module]

    def public_names(self, module: Module) -> dict[str, Subject]:
        """Those in `__all__`, or else its own and those that a package re-exports."""
        listed = _names_in_all(module)
        is_package = module.path.endswith("__init__.py")
        public = {}
        for name, subject in self.names(module).items():
            if listed:
                is_exported = name in listed
            else:
                is_exported = is_package or subject.module is module
            if is_exported and not name.startswith("_"):
                public[name] = subject
        return public

    def _imported_names(self, module: Module) -> dict[str, Subject]:
        imported: dict[str, Subject] = {}
        for node in module.statements:
            if not isinstance(node, ast.ImportFrom):
                continue
            source = self._resolve(module, node)
            if source is None:
                continue
            for alias in node.names:
                if alias.name == "*":
                    imported |= self.public_names(source)
                elif subject := self.names(source).get(alias.name):
                    imported[alias.asname or alias.name] = subject
        return imported

    def _resolve(self, module: Module, node: ast.ImportFrom) -> Module | None:
        """The module that the import names, if the project holds it."""
        parts = (node.module or "").split(".")
        for folder in self._search_folders(module, node.level):
            stem = folder.joinpath(*parts)
            for path in (stem / "__init__.py", Path(f"{stem}.py")):
                try:
                    return self.load(path.as_posix())
                except InputError:
                    continue  # absent, or broken and not what the user asked for
        return None

    def _search_folders(self, module: Module, leading_dots: int) -> Sequence[Path]:
        parents = Path(module.path).parents
        if leading_dots:
            return parents[leading_dots - 1 : leading_dots]  # none, above the root
        # Any folder above the module that is not a package may be on `sys.path`.
        return [folder for folder in parents if not self._is_package(folder)]

    def _is_package(self, folder: Path) -> bool:
        return (self._root / folder / "__init__.py").exists()


def _parse_module(root: Path, path: str) -> Module:
    # As bytes, so that Python honours a `coding` line.
    source = read_bytes(root / path, path)
    try:
        return Module(path, parse(source, path))
    except SyntaxError as error:
        raise input_error(
            "syntax",
            error.msg,
            path=path,
            line=error.lineno,
            column=error.offset,
            hint=(
                "Fix it. If the syntax is newer than the Python that runs "
                "evalharness, use a newer one."
            ),
        ) from None


def _names_in_all(module: Module) -> set[str]:
    """Empty where there is no `__all__`, or where only running it would tell."""
    names = set()
    for node in module.statements:
        match node:
            case (
                ast.Assign(targets=[ast.Name("__all__")], value=value)
                | ast.AnnAssign(target=ast.Name("__all__"), value=value)
                | ast.AugAssign(target=ast.Name("__all__"), value=value)
            ):
                if not isinstance(value, ast.List | ast.Tuple):
                    return set()
                for item in value.elts:
                    if not isinstance(item, ast.Constant):
                        return set()
                    names.add(str(item.value))
    return names

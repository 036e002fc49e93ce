"""Imports point down the list in CONTRIBUTING.md."""

import ast
import re

from tests.support import PROJECT

LAYERS = re.findall(r"(?m)^\| `(\w+)/` \|", (PROJECT / "CONTRIBUTING.md").read_text())
SOURCE = PROJECT / "src" / "evalharness"


def depth(package):
    return LAYERS.index(package) if package in LAYERS else len(LAYERS)


def imported_packages(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (
                name[1] for name in names if name[0] == "evalharness" and len(name) > 1
            )


def test_imports_point_down():
    assert {folder.parent.name for folder in SOURCE.glob("*/__init__.py")} == set(
        LAYERS
    )
    upward = [
        f"{file.relative_to(SOURCE)} imports {package}"
        for file in SOURCE.rglob("*.py")
        for package in imported_packages(file)
        if depth(package) < depth(file.relative_to(SOURCE).parts[0])
        and file.name != "__main__.py"
    ]
    assert upward == []

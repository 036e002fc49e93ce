"""What the packages that a project requires say of it, such as that it calls Claude.

Lock files are not read: they list anthropic wherever evalharness is a dependency.
"""

import ast
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalharness.files import decode_lossy

# Each of these reads ANTHROPIC_API_KEY.
_CLAUDE_CLIENTS = {
    "anthropic",
    "claude-agent-sdk",
    "langchain-anthropic",
    "@ai-sdk/anthropic",
    "@anthropic-ai/claude-agent-sdk",
    "@anthropic-ai/sdk",
    "@langchain/anthropic",
}
_PACKAGE_NAME = re.compile(r"[\w@/.-]+")  # `anthropic` in `anthropic[vertex]>=1`


def calls_claude(root: Path) -> bool:
    requirements = [
        *_read(root / "pyproject.toml", _of_pyproject),
        *_read(root / "setup.py", _of_setup_py),
        *_read(root / "package.json", _of_package_json),
    ]
    for file in root.glob("requirements*.txt"):
        requirements += _read(file, str.splitlines)
    return any(_package_name(each) in _CLAUDE_CLIENTS for each in requirements)


def lacks_esbuild(root: Path) -> bool:
    """Whether it is TypeScript, and has nothing for the workers to compile it with."""
    packages = _read(root / "package.json", _of_package_json)
    is_typescript = "typescript" in packages or (root / "tsconfig.json").exists()
    # Another package, such as tsx or vite, may have brought it.
    is_installed = (root / "node_modules" / "esbuild").exists()
    return is_typescript and "esbuild" not in packages and not is_installed


def _read(file: Path, parse: Callable[[str], list[str]]) -> list[str]:
    if not file.is_file():
        return []
    try:
        return parse(decode_lossy(file.read_bytes()))
    except (ValueError, SyntaxError):  # the project's own tools will report it
        return []


def _package_name(requirement: str) -> str:
    name = _PACKAGE_NAME.match(requirement.strip())
    if not name:
        return ""
    return name[0].lower().replace("_", "-")


def _of_pyproject(text: str) -> list[str]:
    document = tomllib.loads(text)
    lists = [
        _table(document, "project").get("dependencies"),
        *_table(document, "project", "optional-dependencies").values(),
        *_table(document, "dependency-groups").values(),
    ]
    requirements = list(_table(document, "tool", "poetry", "dependencies"))
    for entries in lists:
        if isinstance(entries, list):
            requirements += [entry for entry in entries if isinstance(entry, str)]
    return requirements


def _of_setup_py(text: str) -> list[str]:
    """The strings that stand in `install_requires=`. The file is not run."""
    requirements = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and node.arg == "install_requires":
            for part in ast.walk(node.value):
                if isinstance(part, ast.Constant):
                    requirements.append(str(part.value))
    return requirements


def _of_package_json(text: str) -> list[str]:
    document = json.loads(text)
    return [*_table(document, "dependencies"), *_table(document, "devDependencies")]


def _table(value: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one."""
    for key in keys:
        if not isinstance(value, dict):
            return {}
        value = value.get(key)
    if not isinstance(value, dict):
        return {}
    return value

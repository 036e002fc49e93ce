"""What to tell a user whose code needs a git-ignored path that one side lacks."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from evalharness.suites.config import SuiteConfig

CODE_SUFFIXES = (
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    *(".sh", ".rb", ".pl", ".php", ".jar", ".dll", ".so", ".node", ".wasm"),
)
_BUILD_FOLDERS = {"dist", "build", "target", "bin"}


def is_built_code(path: str) -> bool:
    """A guess, from the name of the file or the folder."""
    name = PurePosixPath(path)
    if name.suffix:
        return name.suffix in CODE_SUFFIXES
    return is_in_build_folder(path)


def is_in_build_folder(path: str) -> bool:
    return not _BUILD_FOLDERS.isdisjoint(PurePosixPath(path).parts)


def build_remedy(path: str, root: Path, setup: str | None) -> str:
    """`root` is the project's, and `setup` is the command that the side already has."""
    steps = [setup] if setup else []
    if (root / "package.json").exists():
        steps.append("npm run build" if setup else "npm ci && npm run build")
    else:
        steps.append("make")
    example = json.dumps(" && ".join(steps), ensure_ascii=False)
    return (
        f"Git ignores `{path}`, and each side must build its own. "
        f"Put your build command in evalharness.toml, such as `setup = {example}`."
    )


def install_remedy(path: str) -> str:
    return (
        f"`{path}` is not installed for this side. Put your install command in "
        'evalharness.toml, such as `setup = "npm ci"` or `setup = "uv sync"`.'
    )


def code_remedy(path: str, root: Path, settings: SuiteConfig) -> str:
    """For ignored code that is no target, and so may be a module of local settings."""
    remedy = build_remedy(path, root, settings.setup)
    if is_in_build_folder(path):
        return remedy
    line = _borrow_line([path], settings)
    return f"{remedy} If it holds only local settings, use {line}."


def borrow_remedy(paths: Sequence[str], settings: SuiteConfig) -> str:
    names = ", ".join(f"`{path}`" for path in paths)
    line = _borrow_line(paths, settings)
    return f"A checkout lacks the git-ignored {names}. Put {line} in evalharness.toml."


def _borrow_line(paths: Sequence[str], settings: SuiteConfig) -> str:
    """It keeps what the config names already."""
    patterns = list(dict.fromkeys([*settings.borrow, *paths]))
    return f"`borrow = {json.dumps(patterns, ensure_ascii=False)}`"


def create_remedy(path: str) -> str:
    return (
        f"Git ignores `{path}`, and the working tree does not have it. "
        "Create it before the run, or build it with a `setup` in evalharness.toml."
    )

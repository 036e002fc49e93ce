"""What to tell a user whose code needs a git-ignored path that one side lacks."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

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
    return not _BUILD_FOLDERS.isdisjoint(name.parts)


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


def borrow_remedy(paths: Sequence[str], borrowed: Sequence[str]) -> str:
    """`borrowed` is what the config names already, which the new line must keep."""
    names = ", ".join(f"`{path}`" for path in paths)
    patterns = json.dumps(list(dict.fromkeys([*borrowed, *paths])), ensure_ascii=False)
    return f"A checkout lacks the git-ignored {names}. Put `borrow = {patterns}` in evalharness.toml."


def create_remedy(path: str) -> str:
    return (
        f"Git ignores `{path}`, and the working tree does not have it. "
        "Create it before the run, or build it with a `setup` in evalharness.toml."
    )

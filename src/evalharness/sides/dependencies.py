"""Which dependencies a change alters."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from evalharness.path_globs import glob_covers
from evalharness.sides.manifests import read_manifest
from evalharness.sides.packaging import NODE, PYTHON
from evalharness.sides.tree_paths import TreePaths

_OF_PYTHON_OR_NODE = (
    *PYTHON.manifests,
    *PYTHON.locks,
    *("*requirements*.txt", "*requirements*.in", "constraints*.txt", "pylock*.toml"),
    *("requirements/**/*.txt", "requirements/**/*.in"),
    *("Pipfile", "environment.yml", "environment.yaml"),
    *NODE.manifests,
    *NODE.locks,
)
_OF_OTHER_LANGUAGES = (
    *("go.mod", "go.sum", "Cargo.toml", "Cargo.lock", "Gemfile", "Gemfile.lock"),
    *("pom.xml", "build.gradle*", "composer.json", "composer.lock", "deno.lock"),
)


def is_dependency_file(path: str) -> bool:
    """By its name alone, in any language."""
    return _is_named(path, (*_OF_PYTHON_OR_NODE, *_OF_OTHER_LANGUAGES))


def folder_served_by(dependency_file: str) -> str:
    parts = PurePosixPath(dependency_file).parent.parts
    if "requirements" in parts:  # as in `requirements/prod.txt`
        parts = parts[: parts.index("requirements")]
    return "/".join(parts) or "."


def changed_dependencies(
    base: TreePaths, head: TreePaths, changed: Iterable[str]
) -> list[str]:
    """The files of the project's and the repository's that now ask for others."""
    folders = (head.prefix.rstrip("/"), ".")
    return [
        path
        for path in sorted(changed)
        if _is_named(path, _OF_PYTHON_OR_NODE)
        and folder_served_by(path) in folders
        and _declared(base.top / path) != _declared(head.top / path)
    ]


def _is_named(path: str, patterns: Iterable[str]) -> bool:
    return any(glob_covers(f"**/{pattern}", path) for pattern in patterns)


def _declared(file: Path) -> object:
    if not file.is_file():
        return None
    manifest = read_manifest(file)
    # Any change to a file that cannot be parsed may matter.
    return file.read_bytes() if manifest.error else manifest.declares or None

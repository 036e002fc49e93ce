"""Which Python lacked a package, since the wrong one may have been picked."""

import re
from pathlib import Path

from evalharness.files import CONFIG_FILE
from evalharness.process import Workspace
from evalharness.targets.causes.evidence import Evidence

# A dotted name does not match: its package was found.
_ABSENT_PACKAGE = re.compile(r"No module named '(\w+)'")
_PROJECTS_PYTHON = ".venv/bin/python"


def interpreter_hint(evidence: Evidence, workspace: Workspace) -> str | None:
    """For an import that failed in a worker, and None for any other error."""
    for error in evidence.errors:
        if absent := _ABSENT_PACKAGE.match(error.message):
            return _hint(absent[1], Path(workspace.python), workspace.root)
    return None


def _hint(package: str, python: Path, root: Path) -> str:
    shown = python.relative_to(root) if python.is_relative_to(root) else python
    lack = f"The interpreter was {shown}, which has no `{package}`."
    own = root / _PROJECTS_PYTHON
    # The folders are compared, since two environments' pythons link to one program.
    if own.exists() and own.parent.resolve() != python.parent.resolve():
        setting = f'`python = "{_PROJECTS_PYTHON}"`'
        return f"{lack} To use the project's .venv, set {setting} in {CONFIG_FILE}."
    return f"{lack} If it is a dependency, install it, or set `python` to another."

"""What a project's files say of how it is built and installed."""

import re
from pathlib import Path

from evalharness.files import decode_lossy

# Such as `[project]`, and unlike `[tool.ruff]`.
_PACKAGE_TABLE = re.compile(r"^\s*\[(project|build-system|tool\.poetry)]", re.MULTILINE)
# Such as `build-backend = "hatchling.build"`.
_OTHER_BACKEND = re.compile(r"build-backend\s*=\s*.(?!setuptools)\w")
# Such as `packages = ["app"]` or `[tool.setuptools.packages.find]`.
_PACKAGE_LIST = re.compile(
    r"^\s*(packages|py-modules)\b|setuptools\.packages", re.MULTILINE
)

# The first whose file exists is used.
_NODE_INSTALLS = {
    "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
    "yarn.lock": "corepack yarn install",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}


def python_install_command(root: Path) -> str | None:
    if (root / "uv.lock").exists():
        # This makes a .venv, which the workers find by themselves.
        return "pip install uv && uv sync --locked"
    # Many a pyproject.toml holds only tools' settings, and pip cannot install those.
    if _PACKAGE_TABLE.search(_read_pyproject(root)) or (root / "setup.py").exists():
        return "pip install -e ."
    if (root / "requirements.txt").exists():
        return "pip install -r requirements.txt"
    return None


def node_install_command(root: Path) -> str | None:
    for name, command in _NODE_INSTALLS.items():
        if (root / name).exists():
            return command
    return None


def node_version_file(root: Path, top: Path) -> str | None:
    """The project's own or else the repository's, as a path from the top."""
    for folder in (root, top):
        for name in (".nvmrc", ".node-version"):
            if (folder / name).is_file():
                return (folder / name).relative_to(top).as_posix()
    return None


def is_node_project(root: Path) -> bool:
    return (root / "package.json").exists() and not (root / "pyproject.toml").exists()


def setuptools_guesses_packages(root: Path) -> bool:
    """Whether it takes each top-level folder for a package, and so fails on two."""
    pyproject = _read_pyproject(root)
    if "[project]" not in pyproject or _OTHER_BACKEND.search(pyproject):
        return False
    if _PACKAGE_LIST.search(pyproject):
        return False
    # Each of these can tell it where the packages are.
    return not any((root / name).exists() for name in ("src", "setup.py", "setup.cfg"))


def _read_pyproject(root: Path) -> str:
    file = root / "pyproject.toml"
    if not file.is_file():
        return ""
    return decode_lossy(file.read_bytes())

"""Gives the Action a Python environment of its own, from pinned versions.

The runner's own python3 runs this as a script, however old that is, so it imports
nothing of ours.
"""

from __future__ import annotations

import glob
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PINS = SOURCE.parent / "action-requirements.txt"
MINOR_VERSIONS = (13, 12, 11, 14)  # the likeliest to have wheels come first


def main() -> None:
    temporary = Path(os.environ.get("RUNNER_TEMP") or tempfile.gettempdir())
    # Later uses of this release of the Action in the job share the environment.
    digest = hashlib.sha256(bytes(SOURCE) + PINS.read_bytes()).hexdigest()
    venv = temporary / f"evalharness-{digest[:12]}"
    python = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    ready_marker = venv / "ready"
    if not ready_marker.exists():
        create_venv(venv)
        install_dependencies(venv, python)
        add_our_source(venv)
        ready_marker.touch()

    folder = tempfile.mkdtemp(prefix="evalharness-", dir=temporary)
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"python={python}\nfolder={folder}\n")


def interpreters() -> list[str]:
    tool_cache = os.environ.get("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache")
    found = [sys.executable] if sys.version_info >= (3, 11) else []
    for minor in MINOR_VERSIONS:
        on_path = shutil.which(f"python3.{minor}")
        if on_path:
            found.append(on_path)
        found += glob.glob(f"{tool_cache}/Python/3.{minor}.*/*/bin/python")
    return found


def create_venv(venv: Path) -> None:
    # Some lack the venv module, which Debian packages apart.
    for python in interpreters():
        if subprocess.call([python, "-I", "-m", "venv", "--clear", str(venv)]) == 0:
            return
    sys.exit(
        "::error::evalharness needs Python 3.11 or later. "
        "Add actions/setup-python before it."
    )


def install_dependencies(venv: Path, python: Path) -> None:
    command = [str(python), "-I", "-m", "pip", "install"]
    command += ["--quiet", "--disable-pip-version-check"]
    command += ["--no-deps", "--no-compile", "--requirement", str(PINS)]
    if subprocess.call(command, cwd=venv) != 0:
        sys.exit(
            "::error::evalharness could not install its dependencies. "
            "pip's reason is above."
        )


def add_our_source(venv: Path) -> None:
    """By a path file: building a wheel would need a build tool that nothing pins."""
    on_posix = venv.glob("lib/python*/site-packages")
    on_windows = venv.glob("Lib/site-packages")
    site_packages = [*on_posix, *on_windows][0]
    (site_packages / "evalharness.pth").write_text(f"{SOURCE}\n", encoding="utf-8")


if __name__ == "__main__":
    main()

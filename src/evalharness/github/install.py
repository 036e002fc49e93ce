"""Gives the Action a Python environment of its own, from pinned versions.

The runner's own python3 runs this as a script, however old that is, so it imports nothing of ours.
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
MINORS = (13, 12, 11, 14)  # the likeliest to have wheels come first


def interpreters() -> list[str]:
    cache = os.environ.get("RUNNER_TOOL_CACHE", "/opt/hostedtoolcache")
    found = [sys.executable] if sys.version_info >= (3, 11) else []
    for minor in MINORS:
        found += filter(None, [shutil.which(f"python3.{minor}")])
        found += glob.glob(f"{cache}/Python/3.{minor}.*/*/bin/python")
    return found


def build(home: Path, python: Path) -> None:
    creations = (
        subprocess.call([each, "-I", "-m", "venv", "--clear", str(home)])
        for each in interpreters()
    )
    if 0 not in creations:
        sys.exit(
            "::error::evalharness needs Python 3.11 or later. Add actions/setup-python before it."
        )
    pip = [
        str(python),
        "-I",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
    ]
    if subprocess.call(
        [*pip, "--no-deps", "--no-compile", "--requirement", str(PINS)], cwd=home
    ):
        sys.exit(
            "::error::evalharness could not install its dependencies. pip's reason is above."
        )
    # A path file, since building a wheel would need a build tool that nothing pins.
    [packages] = [
        *home.glob("lib/python*/site-packages"),
        *home.glob("Lib/site-packages"),
    ][:1]
    (packages / "evalharness.pth").write_text(f"{SOURCE}\n", encoding="utf-8")
    (home / "ready").touch()


def main() -> None:
    temporary = Path(os.environ.get("RUNNER_TEMP") or tempfile.gettempdir())
    home = (
        temporary
        / f"evalharness-{hashlib.sha256(bytes(SOURCE) + PINS.read_bytes()).hexdigest()[:12]}"
    )
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (home / "ready").exists():
        build(home, python)
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(
            f"python={python}\nfolder={tempfile.mkdtemp(prefix='evalharness-', dir=temporary)}\n"
        )


if __name__ == "__main__":
    main()

"""`.env` files, as far as their values are on one line."""

import contextlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from evalharness import masking
from evalharness.files import decode_lossy

DEFAULT_PATTERNS = (".env", ".env.*")

_TEMPLATES = (".example", ".sample", ".template")
# As in `export API_KEY="abc"  # a comment`.
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.-]+)[ \t]*=[ \t]*
    (?P<quote>["']?)(?P<value>.*?)(?P=quote)
    (?:[ \t]+\#.*|[ \t\r]*)$""",
    re.MULTILINE | re.VERBOSE,
)


def is_env_file(file: Path) -> bool:
    return file.name.startswith(".env.") or file.name.endswith(".env")


def read_values(file: Path) -> dict[str, str]:
    text = decode_lossy(file.read_bytes())
    return {found["name"]: found["value"] for found in _ASSIGNMENT.finditer(text)}


def files_in(folders: Iterable[Path]) -> list[Path]:
    """Those that code may load, which leaves out such as `.env.example`."""
    files: list[Path] = []
    for folder in dict.fromkeys(folders):
        for pattern in DEFAULT_PATTERNS:
            files += sorted(folder.glob(pattern))
    return [file for file in files if file.is_file() and file.suffix not in _TEMPLATES]


def file_with(folders: Iterable[Path], variable: str) -> str | None:
    """The name of the first file that gives the variable a value."""
    for file in files_in(folders):
        with contextlib.suppress(OSError):
            if read_values(file).get(variable):
                return file.name
    return None


def with_values_changed(content: bytes, change: Callable[[str], str]) -> bytes:
    """Every other byte stays as it is."""

    def changed(found: re.Match[str]) -> str:
        before = found.string[found.start() : found.start("value")]
        after = found.string[found.end("value") : found.end()]
        return before + change(found["value"]) + after

    text = content.decode("utf-8", "surrogateescape")
    return _ASSIGNMENT.sub(changed, text).encode("utf-8", "surrogateescape")


def remember_secrets(file: Path) -> None:
    """The code loads this file itself, so its secrets are not in our environment."""
    if file.is_file() and file.suffix not in _TEMPLATES:
        with contextlib.suppress(OSError):  # then the code cannot read it either
            masking.remember(*masking.secrets_in(read_values(file)))

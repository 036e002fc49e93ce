"""`.env` files."""

import contextlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

# Unlike `dotenv_values`, this keeps the lines that it cannot read, and logs nothing.
from dotenv.parser import Binding, parse_stream

from evalharness.privacy import masking
from evalharness.sides.ignored import is_cache
from evalharness.system.files import decode_lossy

DEFAULT_PATTERNS = (".env", ".env.*")

_TEMPLATES = (".example", ".sample", ".template")
_DEPTH_OUTSIDE_GIT = 2  # there, the project may be a whole home folder


def is_env_file(name: str) -> bool:
    return name.startswith(".env.") or name.endswith(".env")


def file_with(folders: Iterable[Path], variable: str) -> str | None:
    """The name of the first file that code may load, and that sets the variable."""
    for folder in folders:
        for pattern in DEFAULT_PATTERNS:
            for file in sorted(folder.glob(pattern)):
                if any(each.key == variable and each.value for each in _entries(file)):
                    return file.name
    return None


def with_values_changed(content: bytes, change: Callable[[str], str]) -> bytes:
    pieces = []
    text = content.decode("utf-8", "surrogateescape")
    for entry in parse_stream(io.StringIO(text)):
        written = entry.original.string
        if entry.value:
            written = written.replace(entry.value, change(entry.value), 1)
        pieces.append(written)
    return "".join(pieces).encode("utf-8", "surrogateescape")


def remember_secrets(top: Path) -> None:
    """Code loads these files itself, so their values are not in our environment."""
    for file in _files_under(top):
        _remember_values(file)


def entries_by_file(top: Path, root: Path) -> dict[str, dict[str, str]]:
    """The values that each file sets, by its path from `root`."""
    return {
        os.path.relpath(file, root): {
            entry.key: entry.value
            for entry in _entries(file)
            if entry.key and entry.value
        }
        for file in _files_under(top)
    }


def _files_under(top: Path) -> Iterator[Path]:
    is_repository = (top / ".git").exists()
    for folder, subfolders, names in os.walk(top):
        for name in filter(is_env_file, names):
            yield Path(folder, name)
        depth = len(Path(folder).relative_to(top).parts)
        is_too_deep = depth >= _DEPTH_OUTSIDE_GIT and not is_repository
        if is_too_deep or "pyvenv.cfg" in names or "conda-meta" in subfolders:
            subfolders.clear()
        subfolders[:] = filter(_may_hold_settings, subfolders)


def _remember_values(file: Path) -> None:
    for entry in _entries(file):
        if entry.value:
            masking.remember(entry.value)
        elif entry.error:  # another loader may still read it, as Node's does `KEY: a`
            masking.remember(*re.findall(r"[=:]\W*(.+)", entry.original.string))


def _may_hold_settings(folder: str) -> bool:
    return folder not in (".git", "node_modules") and not is_cache(folder)


def _entries(file: Path) -> list[Binding]:
    with contextlib.suppress(OSError):  # then the code cannot read it either
        if file.is_file() and file.suffix not in _TEMPLATES:
            return list(parse_stream(io.StringIO(decode_lossy(file.read_bytes()))))
    return []

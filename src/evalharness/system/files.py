"""Reading text as people save it, and writing so that a crash loses nothing."""

import contextlib
import json
import os
import time
from pathlib import Path

from evalharness.findings import input_error

CONFIG_FILE = "evalharness.toml"
_KEPT_SECONDS = 7 * 24 * 3600
CACHE_VARIABLE = "EVALHARNESS_CACHE"
MAX_FILE_BYTES = 64 * 2**20

# The first bytes tell UTF-16 and UTF-32, but cannot tell these two apart.
_EIGHT_BIT = ["utf_8", "cp1252"]
_TABLE_ENCODINGS = {"utf-8": _EIGHT_BIT, "utf-8-sig": _EIGHT_BIT}


def real_path(path: Path) -> Path:
    """The path with its links followed. It need not exist."""
    # Before Python 3.13, `Path.resolve` raises on a loop of links.
    return Path(os.path.realpath(path))


def read_bytes(path: Path, shown: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """The file's content. `shown` is its name in messages."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise input_error(
            "unreadable",
            f"cannot read it: {error.strerror}",
            path=shown,
            hint="Check the path.",
        ) from error
    if len(data) > limit:
        raise input_error(
            "too-large",
            f"the file is over {limit // 2**20} MiB",
            path=shown,
            hint="Split it into several.",
        )
    return data


def decode(data: bytes, shown: str) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16 or UTF-32."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        bad_byte = error.object[error.start]
        name = encoding.removesuffix("-sig").upper()
        raise input_error(
            "encoding",
            f"byte 0x{bad_byte:02x} is not valid {name}",
            path=shown,
            line=error.object.count(b"\n", 0, error.start) + 1,
            hint="Save the file as UTF-8.",
        ) from error
    return _normalize(text)


def decode_table(data: bytes, shown: str) -> str:
    """Like `decode`, but also from Windows-1252, Excel's encoding for a plain "CSV"."""
    from charset_normalizer import from_bytes

    encoding = json.detect_encoding(data)
    match = from_bytes(
        data,
        cp_isolation=_TABLE_ENCODINGS.get(encoding, [encoding]),
        # With no sample to score, the first encoding that fits every byte wins.
        # Scores mislead on short tables: UTF-8 with one `€` loses to Windows-1252.
        steps=1,
        chunk_size=0,
        # `charset=cp1252` in a cell says nothing about the file.
        preemptive_behaviour=False,
    ).best()
    if match is None:
        return decode(data, shown)  # raises, with the line of the first bad byte
    return _normalize(str(match))


def decode_lossy(data: bytes) -> str:
    """For what a process or a service says, and for source that is only searched.

    Not for NUL-separated fields: a NUL among the first two bytes means UTF-16.
    """
    return data.decode(json.detect_encoding(data), "replace")


def _normalize(text: str) -> str:
    text = text.lstrip("\ufeff")
    if "\r" not in text:  # far quicker than a `replace` that finds nothing
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, shown: str) -> str:
    return decode(read_bytes(path, shown), shown)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file whole or leave it as it was. Raises OSError."""
    if isinstance(content, str):
        content = content.encode("utf-8", "backslashreplace")
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(content)
        return
    path = real_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():  # a private file stays private
                temporary.chmod(path.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def save(path: Path, content: str | bytes) -> None:
    """Write a file that the user asked for."""
    try:
        write_atomically(path, content)
    except OSError as error:
        raise input_error(
            "unwritable",
            f"cannot write it: {error.strerror}",
            path=str(path),
            hint="Check the path, its permissions and the free disk space.",
        ) from error


def cache_dir(name: str) -> Path:
    """A folder outside any working tree, so that no pull request can plant an entry.

    It may not exist yet.
    """
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).absolute() / name
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(user_cache, "evalharness", name)


def remove_old_files(folder: Path) -> None:
    """Those of a cache that were last written over a week ago."""
    for file in folder.iterdir():
        with contextlib.suppress(OSError):  # another command may remove it first
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()

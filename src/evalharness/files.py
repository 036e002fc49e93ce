"""Reading text as people save it, and writing so that a crash loses nothing."""

import json
import os
from pathlib import Path

from evalharness.findings import input_error

CONFIG_FILE = "evalharness.toml"
MAX_FILE_BYTES = 64 * 2**20

_TABLE_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def real_path(path: Path) -> Path:
    """For a path that may not exist. Before Python 3.13, `resolve` raises on a loop of links."""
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
        raise input_error(
            "encoding",
            f"byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()}",
            path=shown,
            line=error.object.count(b"\n", 0, error.start) + 1,
            hint="Save the file as UTF-8.",
        ) from error
    return _tidy(text)


def decode_table(data: bytes, shown: str) -> str:
    """Like `decode`, but also from Windows-1252, in which Excel saves a plain "CSV"."""
    from charset_normalizer import from_bytes

    # At its default threshold it turns down some short tables.
    best = from_bytes(data, cp_isolation=_TABLE_ENCODINGS, threshold=10).best()
    if best is None:
        message = "the file is not text in UTF-8, UTF-16 or Windows-1252"
        raise input_error("encoding", message, path=shown, hint="Save it as UTF-8.")
    return _tidy(str(best))


def decode_lossy(data: bytes) -> str:
    """For what a process or a service says, and for source that is only searched."""
    return data.decode(json.detect_encoding(data), "replace")


def _tidy(text: str) -> str:
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, shown: str) -> str:
    return decode(read_bytes(path, shown), shown)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace the file whole or leave it as it was. Raises OSError."""
    data = (
        content.encode("utf-8", "backslashreplace")
        if isinstance(content, str)
        else content
    )
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(data)
        return
    path = real_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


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
    """A folder outside any working tree, so that no pull request can plant an entry. It may not exist yet."""
    if chosen := os.environ.get("EVALHARNESS_CACHE"):
        return Path(chosen).absolute() / name
    return (
        Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        / "evalharness"
        / name
    )

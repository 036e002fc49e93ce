"""The files to search in a folder."""

import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalharness.system.files import decode_lossy
from evalharness.system.git import GitError, Repo

MAX_SOURCE_BYTES = 2**20

# Nobody means these to be searched, whether or not a .gitignore says so.
_NEVER_SEARCHED = {
    ".git",
    ".hg",
    ".svn",
    ".evalharness",
    "node_modules",
    "__pycache__",
    ".venv",
}
# All that git tracks in a submodule that is not checked out, or in a folder that is
# kept for ignored files.
_PLACEHOLDERS = {"", "./", ".gitkeep", ".gitignore"}
_DOCUMENTS = (
    *(".pdf", ".epub", ".rtf", ".doc", ".docx", ".ppt", ".pptx", ".xls", ".xlsx"),
    *(".odt", ".odp", ".ods", ".md", ".htm", ".html", ".png", ".jpg", ".jpeg", ".tiff"),
)
_SNIFFED_BYTES = 8000  # as many as git reads to tell text from binary
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def list_files(folder: Path) -> list[str]:
    """The text files in `folder`, as sorted relative paths."""
    return [path for path in list_paths(folder) if _is_text(os.path.join(folder, path))]


def list_originals(folder: Path) -> list[str]:
    """Text, documents and what git tracks. The rest may be an old index."""
    repo = Repo(folder, foreign=True)
    listing = repo.text_or_none("ls-files", "-z", "--recurse-submodules") or ""
    tracked = set(listing.split("\0"))

    def is_original(path: str) -> bool:
        is_document = path.lower().endswith(_DOCUMENTS)
        return is_document or path in tracked or _is_text(os.path.join(folder, path))

    return list(filter(is_original, list_paths(folder)))


def list_paths(folder: Path) -> list[str]:
    """Like `list_files`, with binary and huge files too."""
    root = os.path.join(os.path.realpath(folder), "")  # ends with a separator
    try:
        found = set(_unignored(Path(root)))
    except GitError:  # git is not installed, or distrusts the folder's owner
        found = set(_walk(root))

    @functools.cache
    def stays_inside(path: str) -> bool:
        """Whether no link on the way leads out of the folder."""
        if os.path.islink(root + path):
            return os.path.realpath(root + path).startswith(root)
        parent = path.rpartition("/")[0]
        return not parent or stays_inside(parent)

    files = [path for path in found if os.path.isfile(root + path)]
    return sorted(path for path in files if stays_inside(path))


def read_source(folder: Path, path: str) -> str:
    """A listed file's text, whatever its encoding; empty where it has gone."""
    try:
        with open(os.path.join(folder, path), "rb", buffering=0) as file:
            return decode_lossy(file.read())
    except OSError:
        return ""


def _unignored(folder: Path) -> Iterator[str]:
    for path in _ask_git(folder):
        if not _NEVER_SEARCHED.isdisjoint(path.split("/")):
            continue
        full = f"{folder}/{path}"
        if os.path.isdir(full) and not os.path.islink(full):  # a submodule or a clone
            for inner in _unignored(folder / path):
                yield f"{path.rstrip('/')}/{inner}"
        else:
            yield path


def _ask_git(folder: Path) -> list[str]:
    # Only .gitignore files count. With a developer's own excludes, scores would differ
    # between machines.
    listing = ["ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    listing += [f"--exclude={name}" for name in _NEVER_SEARCHED]
    repo = Repo(folder, foreign=True)
    tracked = repo.text_or_none("ls-files", "-z") or ""
    if not _PLACEHOLDERS.issuperset(tracked.split("\0")):
        return repo.nul_fields(*listing, "--cached")

    # Nothing here is tracked, and all of it may be ignored from above. So ask as if
    # the folder were a repository of its own.
    with tempfile.TemporaryDirectory() as scratch:
        repo.run("init", "--quiet", "--bare", "--template=", scratch)
        return repo.nul_fields(f"--git-dir={scratch}", "--work-tree=.", *listing)


def _walk(root: str) -> Iterator[str]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _NEVER_SEARCHED]
        for name in names:
            if name not in _NEVER_SEARCHED:
                yield Path(folder, name).relative_to(root).as_posix()


def _is_text(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(_SNIFFED_BYTES)
            size = os.fstat(file.fileno()).st_size
    except OSError:
        return False
    if size > MAX_SOURCE_BYTES:
        return False
    return b"\0" not in start or start.startswith(_UTF16_MARKS)

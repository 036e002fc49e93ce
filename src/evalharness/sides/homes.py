"""A side's own home and temporary folder, so that it never sees what the other writes.

The home starts as links to what the user's holds, so keys and models are found. It is
removed with the scratch folder, and no removal follows a link. What code has once
written through such a link is noted in our cache, and left out of every later home.
"""

import contextlib
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from evalharness.system.files import cache_dir, real_path
from evalharness.system.progress import announce

_CACHE = "Library/Caches" if sys.platform == "darwin" else ".cache"
_DATA = "Library" if sys.platform == "darwin" else ".local/share"

# Programs make their folders in these, so a side has its own, filled with links.
_OWN_FOLDERS = (
    *(".cache", ".config", ".local", ".local/share", ".local/state"),
    *("Library", "Library/Caches", "Library/Application Support"),
)
_MOVED_BY = {
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}
# Installers write these paths into an environment, which must outlast a side's home.
_INSTALLED_IN = {
    "PNPM_HOME": f"{_DATA}/pnpm",
    "POETRY_CACHE_DIR": f"{_CACHE}/pypoetry",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
}
# The sides share these, even where there is nothing yet to link to.
_DOWNLOADS = {
    **_INSTALLED_IN,
    "CARGO_HOME": ".cargo",
    "COREPACK_HOME": ".cache/node/corepack",
    "GOPATH": "go",
    "HF_HOME": ".cache/huggingface",
    "PIP_CACHE_DIR": f"{_CACHE}/pip",
    "PLAYWRIGHT_BROWSERS_PATH": f"{_CACHE}/ms-playwright",
    "TORCH_HOME": ".cache/torch",
    "UV_CACHE_DIR": ".cache/uv",
    "YARN_CACHE_FOLDER": f"{_CACHE}/yarn",
    "npm_config_cache": ".npm",
}
# Their clients renew tokens in them as they run.
_LOGINS = (".aws", ".azure", ".config/gcloud", ".docker", ".kube")
_LOGIN_FILE = re.compile(r"(.*[._-])?(token|auth|creds|credentials?)(\.\w+)?")
_BESIDE_A_DATABASE = re.compile(r"-(wal|shm|journal)$")


def make_home(scratch: Path) -> dict[str, str]:
    """Returns the variables that lead a side's processes there."""
    # Short, since the path of a socket in it may have only about 100 characters.
    names = (scratch / str(number) for number in itertools.count(1))
    temporary = next(folder for folder in names if not folder.exists())
    temporary.mkdir()
    system = tempfile.gettempdir()
    as_spelt = str(temporary).replace(os.path.realpath(system), system, 1)
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), as_spelt)
    if os.name == "nt" or not os.environ.get("HOME"):  # links take privileges there
        return variables

    home = scratch / f"home-{temporary.name}"
    home.mkdir()
    for folder in _OWN_FOLDERS:
        if folder in _MOVED_BY or _users(folder).is_dir():
            (home / folder).mkdir(parents=True)
    left_out = noted_files()
    split = set(filter(None, map(shared_entry, left_out)))
    for folder in (".", *_OWN_FOLDERS):
        for entry in _entries(_users(folder)):
            own = home / folder / entry.name
            if split and real_path(entry) in split:
                _link_files(real_path(entry), own, left_out)
            elif not os.path.lexists(own):
                own.symlink_to(entry)
    variables["HOME"] = str(home)
    for folder, name in _MOVED_BY.items():
        if os.environ.get(name):
            variables[name] = str(home / folder)
    for name, folder in _DOWNLOADS.items():
        is_set = name in os.environ or name.upper() in os.environ
        if not is_set and (name in _INSTALLED_IN or not _users(folder).exists()):
            variables[name] = str(_users(folder))
    return variables


def shared_entry(file: Path) -> Path | None:
    """The entry of the user's home through which both sides reach this real path.

    None where there is none, or where they are meant to share it.
    """
    if not os.environ.get("HOME") or _LOGIN_FILE.fullmatch(file.name):
        return None
    holders = {Path(os.path.realpath(_users(each))) for each in _OWN_FOLDERS}
    home = Path(os.path.realpath(_users(".")))
    for step in (file, *file.parents):
        # What is not hidden is the user's data, and no program's own.
        if step.parent in holders or (step.parent == home and step.match(".*")):
            return None if _is_meant_for_both(file) else step
    return None


def _is_meant_for_both(file: Path) -> bool:
    folders = [_users(folder) for folder in (*_DOWNLOADS.values(), *_LOGINS)]
    folders += [Path(os.environ[name]) for name in _DOWNLOADS if os.environ.get(name)]
    return any(file.is_relative_to(os.path.realpath(folder)) for folder in folders)


def notes_file() -> Path:
    """It has a real path on each line."""
    return cache_dir("homes") / "written.txt"


def noted_files() -> set[Path]:
    """Those of the user's home that no side gets."""
    try:
        lines = os.fsdecode(notes_file().read_bytes()).split("\n")
    except (OSError, RuntimeError):  # there are none, or there is no home folder
        return set()
    return {Path(line) for line in lines if os.path.exists(line)}


def note_files(files: Collection[Path]) -> None:
    lines = "".join(f"{file}\n" for file in sorted(files))
    try:
        notes_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with notes_file().open("ab") as notes:  # other commands may add theirs
            notes.write(os.fsencode(lines))
    except OSError as error:
        announce(f"Delete {min(files)} and its like: we cannot note them ({error}).")
    else:
        announce(f"Later runs start without the files that {notes_file()} lists.")


def _users(folder: str) -> Path:
    """Where the user keeps what is usually at this path in a home."""
    for usual, name in _MOVED_BY.items():
        if os.environ.get(name) and Path(folder).is_relative_to(usual):
            return Path(os.environ[name], Path(folder).relative_to(usual))
    return Path(os.environ["HOME"], folder).absolute()


def _entries(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):  # it is not there, or the code cannot read it
        return list(folder.iterdir())
    return []


def _link_files(source: Path, own: Path, left_out: set[Path]) -> None:
    """File by file, so that a new one is the side's own. An emptied folder is gone."""
    if source.is_symlink() or not source.is_dir():
        if Path(_BESIDE_A_DATABASE.sub("", str(source))) not in left_out:
            own.parent.mkdir(parents=True, exist_ok=True)
            own.symlink_to(source)
    elif entries := _entries(source):
        for entry in entries:
            _link_files(entry, own / entry.name, left_out)
    else:
        own.mkdir(parents=True, exist_ok=True)

"""The files to search: in a folder, or in a repository at a commit."""

import contextlib
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalharness.config import GitCorpus
from evalharness.files import cache_dir, write_atomically
from evalharness.findings import InputError, refusal
from evalharness.git import GitError, Repo

MAX_SOURCE_BYTES = 2**20

# Nobody means these to be searched, whether or not a .gitignore says so.
_NEVER = {".git", ".hg", ".svn", ".evalharness", "node_modules", "__pycache__", ".venv"}
# What git lists in a submodule that is not checked out, or in a folder that is kept for ignored files.
_PLACEHOLDERS = {"", "./", ".gitkeep", ".gitignore"}
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def list_files(folder: Path) -> list[str]:
    """The text files in `folder`, as sorted relative paths."""
    return [path for path in list_paths(folder) if _is_text(os.path.join(folder, path))]


def list_paths(folder: Path) -> list[str]:
    """Like `list_files`, with binary and huge files too."""
    root = os.path.join(os.path.realpath(folder), "")
    try:
        found = set(_unignored(Path(root)))
    except GitError:  # git is not installed, or distrusts the folder's owner
        found = set(_walk(root))

    @functools.cache
    def stays_inside(path: str) -> bool:
        if os.path.islink(root + path):
            return os.path.realpath(root + path).startswith(root)
        return "/" not in path or stays_inside(path.rpartition("/")[0])

    return sorted(path for path in found if os.path.isfile(root + path) and stays_inside(path))


def _unignored(folder: Path) -> Iterator[str]:
    for path in _ask_git(folder):
        if not _NEVER.isdisjoint(path.split("/")):
            continue
        full = f"{folder}/{path}"
        if os.path.isdir(full) and not os.path.islink(full):  # a submodule or a clone
            yield from (f"{path.rstrip('/')}/{inner}" for inner in _unignored(folder / path))
        else:
            yield path


def _ask_git(folder: Path) -> list[str]:
    # Only .gitignore files count: a developer's own excludes would make scores differ between machines.
    listing = ["ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    listing += [f"--exclude={name}" for name in _NEVER]
    repo = Repo(folder, foreign=True)
    tracked = (repo.maybe("ls-files", "-z") or "").split("\0")
    if not _PLACEHOLDERS.issuperset(tracked):
        return repo.paths(*listing, "--cached")
    # Nothing here is tracked, and all may be ignored from above: ask as if the folder were a repository.
    with tempfile.TemporaryDirectory() as scratch:
        repo.run("init", "--quiet", "--bare", "--template=", scratch)
        return repo.paths(f"--git-dir={scratch}", "--work-tree=.", *listing)


def _walk(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _NEVER]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names if name not in _NEVER)


def _is_text(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(8000)
            small = os.fstat(file.fileno()).st_size <= MAX_SOURCE_BYTES
    except OSError:
        return False
    return small and (b"\0" not in start or start.startswith(_UTF16_MARKS))


def read_source(folder: Path, path: str) -> str:
    """A listed file's text, whatever its encoding; empty where it has gone."""
    try:
        with open(os.path.join(folder, path), "rb", buffering=0) as file:
            data = file.read()
    except OSError:
        return ""
    return data.decode("utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig", "replace")


def without_credentials(address: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", address)


def fetch_corpus(corpus: GitCorpus, destination: Path) -> None:
    """Fill the new folder `destination` with the commit's files. Raises InputError."""
    cached = cache_dir("corpora") / f"{corpus.commit}.pack"
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            repo = _from_cache(corpus, cached, Path(scratch, "cached"))
            repo = repo or _download(corpus, cached, Path(scratch, "fetched"))
            repo.run(
                *(
                    "-c",
                    "core.autocrlf=false",
                    "-c",
                    "core.eol=lf",
                    "-c",
                    f"core.attributesFile={os.devnull}",
                ),
                f"--work-tree={destination.absolute()}",
                *("read-tree", "--reset", "-u", corpus.commit),
                env={"GIT_LFS_SKIP_SMUDGE": "1"},
            )
    except OSError as error:
        raise refusal(
            "corpus",
            f"cannot write the corpus: {error.strerror}",
            path=str(destination),
            hint="Check the permissions and the free disk space.",
        ) from error


def _scratch_repo(corpus: GitCorpus, folder: Path) -> Repo:
    folder.mkdir()
    repo = Repo(folder, foreign=True)
    hashing = "sha1" if len(corpus.commit) == 40 else "sha256"
    repo.run("init", "--quiet", "--template=", f"--object-format={hashing}")
    return repo


def _from_cache(corpus: GitCorpus, cached: Path, folder: Path) -> Repo | None:
    """The cache holds one pack a commit. Git checks every hash as it reads it, so damage is a miss."""
    repo = _scratch_repo(corpus, folder)
    pack = folder / ".git/objects/pack/cached.pack"
    try:
        shutil.copyfile(cached, pack)
    except OSError:
        return None
    return repo if repo.maybe("index-pack", str(pack)) and repo.commit(corpus.commit) else None


def _download(corpus: GitCorpus, cached: Path, folder: Path) -> Repo:
    repo = _scratch_repo(corpus, folder)
    source = os.path.abspath(corpus.git) if os.path.exists(corpus.git) else corpus.git
    fetch = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags")
    unattended = {"GIT_TERMINAL_PROMPT": "0"}
    done = repo.call(*fetch, "--depth=1", "--", source, corpus.commit, env=unattended)
    if done.returncode:  # some servers give out only branches and tags
        done = repo.call(
            *fetch, "--", source, "+refs/heads/*:refs/h/*", "+refs/tags/*:refs/t/*", env=unattended
        )
    if not repo.commit(corpus.commit):
        raise _not_fetched(corpus, done.stderr.decode(errors="replace").strip())
    _keep(repo, corpus.commit, cached)
    return repo


def _keep(repo: Repo, commit: str, cached: Path) -> None:
    objects = repo.run("rev-list", "--objects", "--no-walk", "--no-object-names", commit)
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        write_atomically(cached, repo.run("pack-objects", "--quiet", "--stdout", stdin=objects))


def _not_fetched(corpus: GitCorpus, said: str) -> InputError:
    advice = "Check `corpus.git` and `corpus.commit`, and that git can reach the repository unattended."
    return refusal(
        "corpus",
        f"cannot fetch commit {corpus.commit[:12]} from {without_credentials(corpus.git)}",
        hint="\n".join([*without_credentials(said).splitlines()[:1], advice]),
    )

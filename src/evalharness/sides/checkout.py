"""A commit's files in a folder of their own.

The user's tree, index, stash and refs are left alone.
"""

import functools
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from evalharness.findings import Finding
from evalharness.sides import lfs
from evalharness.system.files import real_path
from evalharness.system.git import Repo

SUBMODULE_HINT = (
    "Run `git submodule update --init`, or give actions/checkout `submodules: true`."
)

# With any of these on, git would write an index that is partial or tied to the user's.
_DISABLED_SETTINGS = (
    "core.sparseCheckout",
    "core.splitIndex",
    "core.fsmonitor",
    "core.untrackedCache",
    "index.sparse",
)
_WRITE_FILES = ("checkout-index", "--force", "--index", "-z", "--stdin")
_SUBMODULE_MODE = "160000"
_SHA256_LENGTH = 64


def check_out(
    repo: Repo, commit: str, destination: Path, only: str = ""
) -> list[Finding]:
    """Fill `destination` with the commit, or with its folder `only`.

    It becomes a repository that borrows the user's objects, since builds and searchers
    ask git about it. Returns warnings about submodules.
    """
    _init_with_borrowed_objects(repo, commit, destination)
    git = functools.partial(_run_git_for, repo, destination)
    read_tree = ("read-tree", "--no-recurse-submodules")
    if only:
        git(*read_tree, commit)
        names = git("ls-files", "-z", "--", f":(literal){only}")
        git(*_WRITE_FILES, stdin=names, env=lfs.POINTERS_ONLY)
    else:
        # Unlike `checkout-index`, this fetches what a partial clone lacks in one go.
        git(*read_tree, "--reset", "-u", commit, env=lfs.POINTERS_ONLY)
    _fill_lfs_files(repo, destination)
    if not only and not (destination / ".gitmodules").exists():
        return []
    findings = []
    entries = os.fsdecode(git("ls-files", "--stage", "-z")).split("\0")[:-1]
    for entry in entries:
        details, path = entry.split("\t", 1)
        if not details.startswith(_SUBMODULE_MODE):
            continue
        holds_the_folder = f"{only}/".startswith(f"{path}/")
        if holds_the_folder or path.startswith(only):
            _, recorded, _ = details.split()
            findings += _check_out_submodule(repo, path, recorded, destination)
    return findings


def _fill_lfs_files(repo: Repo, checkout: Path) -> None:
    listed = os.fsdecode(_run_git_for(repo, checkout, *lfs.LIST_LFS_FILES))
    written = [path for path in listed.split("\0") if (checkout / path).is_file()]
    wanted = lfs.wanting_content(written, repo)
    if not wanted:
        return
    for path in wanted:
        (checkout / path).unlink()  # or git would find it up to date
    names = os.fsencode("\0".join(wanted))
    fetching = {"GIT_LFS_SKIP_SMUDGE": "0", "GIT_TERMINAL_PROMPT": "0"}
    _run_git_for(repo, checkout, *_WRITE_FILES, stdin=names, env=fetching)


def _run_git_for(
    repo: Repo,
    checkout: Path,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Run git on the checkout's files and index.

    It runs in the user's repository, so that its filters and lazy fetches apply.
    """
    options = []
    for setting in _DISABLED_SETTINGS:
        options += ["-c", f"{setting}=false"]
    options.append(f"--work-tree={checkout}")
    env = {"GIT_INDEX_FILE": str(checkout / ".git/index"), **(env or {})}
    return repo.run(*options, *args, stdin=stdin, env=env)


def copy_working_tree(repo: Repo, destination: Path) -> None:
    """Fill `destination` with HEAD and all uncommitted work, less ignored files."""
    check_out(repo, repo.require_commit("HEAD"), destination)
    options = ("--name-only", "-z", "--no-renames", "--ignore-submodules=none")
    edited = set(repo.nul_fields("diff", *options, "HEAD", "--"))
    untracked = set(repo.nul_fields("ls-files", "-z", "--others", "--exclude-standard"))
    # What left the index and is still on disk may be ignored now.
    in_index = set(repo.nul_fields("ls-files", "-z"))
    for path in sorted(edited):
        _remove(destination / path)
    for path in sorted((edited & in_index) | untracked):
        _copy_from_working_tree(repo, path, destination / path)


def _copy_from_working_tree(repo: Repo, path: str, copy: Path) -> None:
    source = repo.top / path
    # A folder may have become a link, and nothing may be written through that.
    is_behind_link = real_path(source.parent) != real_path(repo.top) / Path(path).parent
    if is_behind_link or not os.path.lexists(source):
        return
    _remove(copy)
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() or source.is_file():
        shutil.copy2(source, copy, follow_symlinks=False)
    elif (source / ".git").exists():
        nested = Repo(source, foreign=True)
        if nested.commit("HEAD"):
            copy_working_tree(nested, copy)


def _remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)


def _init_with_borrowed_objects(repo: Repo, commit: str, destination: Path) -> None:
    wanted = ("--git-path", "objects", "--git-path", "shallow")
    paths = repo.text("rev-parse", *wanted).split("\n")
    objects, shallow = (real_path(repo.top / path) for path in paths)
    git_dir = destination / ".git"
    (git_dir / "refs").mkdir(parents=True)
    (git_dir / "objects" / "info").mkdir(parents=True)
    (git_dir / "objects" / "info" / "alternates").write_text(f"{objects}\n")
    (git_dir / "HEAD").write_text(f"{commit}\n")
    config = "[core]\n"
    if len(commit) == _SHA256_LENGTH:
        config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    (git_dir / "config").write_text(config)
    # Versions come from tags, with `git describe`.
    tags = repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (git_dir / "packed-refs").write_bytes(tags)
    if shallow.exists():
        shutil.copy(shallow, git_dir)


def _check_out_submodule(
    repo: Repo, path: str, commit: str, destination: Path
) -> list[Finding]:
    submodule = Repo(repo.top / path, foreign=True)
    is_initialised = (submodule.top / ".git").exists()
    if is_initialised and _has_or_fetches(submodule, commit):
        nested = check_out(submodule, commit, destination / path)
        return [replace(finding, path=f"{path}/{finding.path}") for finding in nested]
    message = (
        f"the submodule's commit {commit[:12]} is not in this clone,"
        " so its folder is empty"
    )
    return [Finding("submodule-missing", "warning", message, path, hint=SUBMODULE_HINT)]


def _has_or_fetches(repo: Repo, commit: str) -> bool:
    if repo.commit(commit):
        return True
    options = ("--quiet", "--no-tags", "--no-write-fetch-head")
    repo.call("fetch", *options, "origin", commit, env={"GIT_TERMINAL_PROMPT": "0"})
    return repo.commit(commit) is not None

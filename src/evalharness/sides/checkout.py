"""A commit's files in a folder of their own. The user's tree, index, stash and refs are left alone."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from evalharness.files import real_path
from evalharness.findings import Finding
from evalharness.git import Repo

SUBMODULE_HINT = (
    "Run `git submodule update --init`, or give actions/checkout `submodules: true`."
)

_PLAIN = (
    "core.sparseCheckout",
    "core.splitIndex",
    "core.fsmonitor",
    "core.untrackedCache",
    "index.sparse",
)
_SUBMODULE_MODE = "160000"


def check_out(
    repo: Repo, commit: str, destination: Path, only: str = ""
) -> list[Finding]:
    """Fill `destination` with the commit, or with its folder `only`. Returns warnings about submodules.

    The folder is a repository that borrows the user's objects, since builds and searchers ask git about it.
    """
    git_dir = _borrowing_repository(repo, commit, destination)
    # Run from the user's repository, so that its filters and lazy fetches apply, but with our own index.
    git = [
        *(word for name in _PLAIN for word in ("-c", f"{name}=false")),
        f"--work-tree={destination}",
    ]
    env = {"GIT_INDEX_FILE": str(git_dir / "index"), "GIT_LITERAL_PATHSPECS": "1"}
    repo.run(*git, "read-tree", "--no-recurse-submodules", commit, env=env)
    if only:
        names = repo.run(*git, "ls-files", "-z", "--", only, env=env)
        repo.run(
            *git,
            "checkout-index",
            "--force",
            "--index",
            "-z",
            "--stdin",
            stdin=names,
            env=env,
        )
    else:
        repo.run(*git, "checkout-index", "--force", "--index", "--all", env=env)
    if not only and not (destination / ".gitmodules").exists():
        return []
    findings = []
    for entry in repo.text(*git, "ls-files", "--stage", "-z", env=env).split("\0")[:-1]:
        details, path = entry.split("\t", 1)
        if details.startswith(_SUBMODULE_MODE) and (
            f"{only}/".startswith(f"{path}/") or path.startswith(only)
        ):
            findings += _check_out_submodule(
                repo, path, details.split()[1], destination
            )
    return findings


def copy_working_tree(repo: Repo, destination: Path) -> None:
    """Fill `destination` with HEAD and all uncommitted work, less ignored files."""
    check_out(repo, repo.require_commit("HEAD"), destination)
    edited = repo.paths(
        "diff",
        "--name-only",
        "-z",
        "--no-renames",
        "--ignore-submodules=none",
        "HEAD",
        "--",
    )
    untracked = repo.paths("ls-files", "-z", "--others", "--exclude-standard")
    # What left the index and is still on disk may be ignored now.
    kept = {*repo.paths("ls-files", "-z"), *untracked}
    for path in sorted(edited):
        _remove(destination / path)
    for path in sorted(kept.intersection([*edited, *untracked])):
        source, copy = repo.top / path, destination / path
        # A folder may have become a link, and nothing may be written through that.
        is_behind_link = (
            real_path(source.parent) != real_path(repo.top) / Path(path).parent
        )
        if is_behind_link or not os.path.lexists(source):
            continue
        _remove(copy)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink() or source.is_file():
            shutil.copy2(source, copy, follow_symlinks=False)
        elif (source / ".git").exists() and (
            nested := Repo(source, foreign=True)
        ).commit("HEAD"):
            copy_working_tree(nested, copy)


def _remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)


def _borrowing_repository(repo: Repo, commit: str, destination: Path) -> Path:
    paths = repo.text(
        "rev-parse",
        "--path-format=absolute",
        "--git-path",
        "objects",
        "--git-path",
        "shallow",
    )
    objects, shallow = paths.split("\n")
    git_dir = destination / ".git"
    (git_dir / "refs").mkdir(parents=True)
    (git_dir / "objects" / "info").mkdir(parents=True)
    (git_dir / "objects" / "info" / "alternates").write_text(f"{objects}\n")
    (git_dir / "HEAD").write_text(f"{commit}\n")
    sha256 = (
        "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
        if len(commit) == 64
        else ""
    )
    (git_dir / "config").write_text(f"[core]\n{sha256}")
    # Versions come from tags, with `git describe`.
    (git_dir / "packed-refs").write_bytes(
        repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    )
    if Path(shallow).exists():
        shutil.copy(shallow, git_dir)
    return git_dir


def _check_out_submodule(
    repo: Repo, path: str, commit: str, destination: Path
) -> list[Finding]:
    submodule = Repo(repo.top / path, foreign=True)
    if (submodule.top / ".git").exists():
        if not submodule.commit(commit):
            fetch = (
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "origin",
                commit,
            )
            submodule.call(*fetch, env={"GIT_TERMINAL_PROMPT": "0"})
        if submodule.commit(commit):
            nested = check_out(submodule, commit, destination / path)
            return [
                replace(finding, path=f"{path}/{finding.path}") for finding in nested
            ]
    message = f"the submodule's commit {commit[:12]} is not in this clone, so its folder is empty"
    return [Finding("submodule-missing", "warning", message, path, hint=SUBMODULE_HINT)]

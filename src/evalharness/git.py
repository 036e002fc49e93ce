"""Talking to git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from evalharness.findings import Finding, InputError, input_error

# These say how to reach a remote or who the user is; other GIT_* variables may point at one repository.
_PORTABLE = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_TERMINAL_PROMPT",
)
_SETTINGS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
    # An editor's git client may pass one of these on to its hooks, where our patterns would match nothing.
    **{f"GIT_{kind}_PATHSPECS": "0" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")},
}


class GitError(InputError):
    """A git command failed."""


def detached_environment() -> dict[str, str]:
    """Our environment, less what ties git to the repository whose hook may have started us."""
    return {
        k: v
        for k, v in os.environ.items()
        if not k.startswith("GIT_") or k.startswith(_PORTABLE)
    }


@dataclass(frozen=True)
class Repo:
    """A repository. `top` is the root of its working tree, or the git directory of a bare one."""

    top: Path
    bare: bool = False
    # The user's repository inherits GIT_INDEX_FILE and the like from a hook; any other must not.
    foreign: bool = False

    @classmethod
    def find(cls, start: Path) -> "Repo | None":
        """The repository that holds `start`, if any."""
        try:
            done = cls(start).call(
                "rev-parse", "--is-bare-repository", "--show-toplevel"
            )
        except GitError:
            return None
        bare, _, top = os.fsdecode(done.stdout).removesuffix("\n").partition("\n")
        if top:
            return cls(_real_top(Path(top)))
        if bare:  # a server's hook runs inside the git directory, bare or not
            return cls(start, bare=True)
        if b"dubious ownership" in done.stderr:
            raise _failure(("rev-parse",), done.stderr)
        return None

    @classmethod
    def require(cls, start: Path) -> "Repo":
        if repo := cls.find(start):
            return repo
        raise input_error(
            "no-repository",
            f"{start} is not in a git repository, or git is not installed",
            hint="Run this inside your repository, or make one with `git init`.",
        )

    def call(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git and leave its exit code to the caller."""
        inherited = detached_environment() if self.foreign else os.environ
        try:
            return subprocess.run(
                ["git", *args],
                cwd=self.top,
                input=stdin,
                capture_output=True,
                env={**inherited, **_SETTINGS, **(env or {})},
            )
        except OSError as error:
            raise GitError(
                Finding(
                    "git",
                    "error",
                    f"cannot run git: {error.strerror}",
                    hint="Install git.",
                )
            ) from error

    def run(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        done = self.call(*args, stdin=stdin, env=env)
        if done.returncode:
            raise _failure(args, done.stderr)
        return done.stdout

    def text(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """The command's output, or None where it fails."""
        done = self.call(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def paths(self, *args: str) -> list[str]:
        """The NUL-separated output of a command that was given `-z`."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        return self.maybe(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
        )

    def commits(self, *refs: str) -> list[str | None]:
        """What `commit` gives for each, in one call."""
        names = os.fsencode("".join(f"{ref}^{{commit}}\n" for ref in refs))
        answers = self.text(
            "cat-file", "--batch-check=%(objectname)", stdin=names
        ).split("\n")
        return [answer if answer.isalnum() else None for answer in answers]

    def require_commit(self, ref: str) -> str:
        if commit := self.commit(ref):
            return commit
        raise input_error(
            "unknown-ref",
            f"`{ref}` is not a commit in this clone",
            hint="Check its spelling, or fetch it. A shallow clone holds only its newest commit.",
        )

    def parents(self, commit: str) -> list[str]:
        """Read from the commit itself, since a shallow clone hides them from other commands."""
        header = self.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [
            line.split()[1]
            for line in header.splitlines()
            if line.startswith("parent ")
        ]

    def merge_base(self, base: str, head: str) -> str | None:
        if found := self.maybe("merge-base", base, head):
            return found
        return base if base in self.parents(head) else None

    def default_branch(self) -> str | None:
        """The full name of the remote's default branch, else of a local `main` or `master`."""
        wanted = [
            f"refs/remotes/{remote}/{name}"
            for remote in ("origin", "*")
            for name in _REMOTE_DEFAULTS
        ]
        local = ["refs/heads/main", "refs/heads/master"]
        listing = self.text(
            "for-each-ref", "--format=%(refname) %(symref)", *wanted, *local
        )
        refs = dict(line.split(" ") for line in listing.splitlines())
        for pattern in (*wanted, *local):
            start, _, end = pattern.partition("*")
            for ref, target in refs.items():
                if ref == pattern or (
                    end and ref.startswith(start) and ref.endswith(end)
                ):
                    return target or ref
        return None

    def default_remote(self) -> str | None:
        remotes = self.text("remote").splitlines()
        return "origin" if "origin" in remotes else next(iter(remotes), None)

    def worktrees(self) -> list[Path]:
        """The top of each working tree, the main one included."""
        entries = (
            entry.splitlines()
            for entry in self.text("worktree", "list", "--porcelain").split("\n\n")
        )
        return [
            Path(lines[0].removeprefix("worktree "))
            for lines in entries
            if "bare" not in lines
        ]

    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def is_dirty(self) -> bool:
        return bool(self.run("status", "--porcelain", "-z", "--no-renames"))

    def objects(self, names: Iterable[str]) -> dict[str, bytes]:
        """The content of each named object that exists, in one call."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        output = self.run(
            "cat-file", "--batch", stdin=os.fsencode("\n".join(wanted) + "\n")
        )
        found, position = {}, 0
        for name in wanted:
            end = output.index(b"\n", position)
            size = output[position:end].rpartition(b" ")[2]
            position = end + 1
            if size.isdigit():
                found[name] = output[position : position + int(size)]
                position += int(size) + 1
        return found


_REMOTE_DEFAULTS = ("HEAD", "main", "master")


def _real_top(top: Path) -> Path:
    """A linked worktree's hooks get GIT_DIR alone, and git then takes any folder they enter for the top."""
    if (
        "GIT_DIR" not in os.environ
        or "GIT_WORK_TREE" in os.environ
        or (top / ".git").exists()
    ):
        return top
    found = (
        Repo(top, foreign=True).maybe(
            "rev-parse", "--absolute-git-dir", "--show-toplevel"
        )
        or ""
    )
    git_dir, _, real = found.partition("\n")
    return (
        Path(real)
        if real and git_dir == os.path.realpath(os.environ["GIT_DIR"])
        else top
    )


def _failure(args: tuple[str, ...], stderr: bytes) -> GitError:
    command = next((arg for arg in args if arg[:1].isalpha() and "=" not in arg), "")
    said = stderr.decode(errors="replace").strip()
    return GitError(
        Finding("git", "error", f"`git {command}` failed", hint=said or None)
    )

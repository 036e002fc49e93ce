"""The shell commands that hints tell the user to run."""

import re
import shlex

# A path that git would take for a pattern or for magic, such as `a[1].json` or `!a`.
_NEEDS_LITERAL = r"[*?\[\\]|^[^\w.]"


def pathspec(path: str) -> str:
    """A shell word that names this file to git, from any folder of the repository."""
    if re.search(_NEEDS_LITERAL, path):
        return shlex.quote(f":(top,literal){path}")
    return shlex.quote(f":/{path}")


def restore_command(source: str, *paths: str) -> str:
    pathspecs = " ".join(pathspec(path) for path in paths)
    return f"git restore --source={source} --staged --worktree -- {pathspecs}"


def restore_from_index_command(path: str) -> str:
    return f"git restore -- {pathspec(path)}"


def restore_from_tag_command(tag: str, prefix: str, path_in_tag: str) -> str:
    if not prefix:
        return restore_command(tag, path_in_tag)
    # A tag's paths lack the project's prefix, and `git restore` cannot add it.
    source = shlex.quote(f"{tag}:{path_in_tag}")
    target = shlex.quote(prefix + path_in_tag)
    return f'git show {source} > "$(git rev-parse --show-toplevel)"/{target}'


def retire_command(name: str) -> str:
    return f'evalharness retire {shlex.quote(name)} --reason "…"'


def revise_command(name: str) -> str:
    return f'evalharness revise {shlex.quote(name)} --reason "…"'


def forbidden_hint(name: str, policy: str) -> str:
    """For a revision that goes further than the base's `revise` allows."""
    if policy == "add":
        first = (
            f"Take back all but the new cases, stage, and run: {revise_command(name)}"
        )
        wanted = '`revise = "any"`'
    else:
        first = "The suite is frozen: restore it, and change the code."
        wanted = '`revise = "add"` or `"any"`'
    return (
        f"{first}\n"
        f"To allow this, first merge {wanted} in evalharness.toml, on its own. "
        "A maintainer must approve that.\n"
        f"{supersede_hint(name)}"
    )


def supersede_command(name: str) -> str:
    return f'evalharness freeze NEW_FILE --supersedes {shlex.quote(name)} --reason "…"'


def supersede_hint(name: str) -> str:
    return (
        "If the suite itself is wrong, correct a copy of it, and freeze that "
        "for a maintainer to approve: "
        f"{supersede_command(name)}"
    )

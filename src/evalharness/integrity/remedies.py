"""The ways out of a broken freeze: restoring a file, or changing its suite properly."""

import re
import shlex
from collections.abc import Collection, Iterator
from typing import NamedTuple

from evalharness.integrity.base import Policy, revision_policy
from evalharness.integrity.repo_records import LocatedRecord
from evalharness.integrity.snapshots import Blob, Commit

# A path that git would take for a pattern or for magic, such as `a[1].json` or `!a`.
_NEEDS_LITERAL = r"[*?\[\\]|^[^\w.]"
_MAX_COMMITS = 20  # of a record's history, that are searched


def pathspec(path: str) -> str:
    """A shell word that names this file to git, from any folder of the repository."""
    if re.search(_NEEDS_LITERAL, path):
        return shlex.quote(f":(top,literal){path}")
    return shlex.quote(f":/{path}")


def restore_command(commit: str | None, path: str) -> str:
    source = str(commit)[:12]
    return f"git restore --source={source} --staged --worktree -- {pathspec(path)}"


def retire_command(name: str) -> str:
    return f'evalharness retire {shlex.quote(name)} --reason "…"'


def revise_command(name: str) -> str:
    return f'evalharness revise {shlex.quote(name)} --reason "…"'


def supersede_command(name: str) -> str:
    return f'evalharness freeze NEW_FILE --supersedes {shlex.quote(name)} --reason "…"'


def supersede_hint(name: str) -> str:
    return (
        "If the suite itself is wrong, correct a copy of it, and freeze that "
        f"for a maintainer to approve: {supersede_command(name)}"
    )


def ways_to_change(located: LocatedRecord, base: Commit, *, may_add: bool) -> str:
    """Those that the base allows. `may_add` is whether the edit may only add cases."""
    name = located.record.name
    supersede = supersede_hint(name)
    if not base.blobs([located.path]):
        return (
            f"{supersede}\nUntil its record is merged, a branch may also redo the "
            "freeze: evalharness freeze FILE --amend"
        )
    policy = revision_policy(base, located)
    if policy == "any":
        offer = "If the edit is meant, stage it for a maintainer to approve"
    elif policy == "add" and may_add:
        offer = "To add cases and change none, stage them, and run"
    else:
        return supersede
    return f"{offer}: {revise_command(name)}\n{supersede}"


def forbidden_hint(name: str, policy: Policy) -> str:
    """For a revision that goes further than the base's `revise` allows."""
    first = "The suite is frozen: restore it, and change the code."
    wanted = '`revise = "any"` (or `"add"`, for new cases alone)'
    if policy == "add":
        command = revise_command(name)
        first = f"Take back all but the new cases, stage, and run: {command}"
        wanted = '`revise = "any"`'
    return (
        f"{first}\n"
        f"To allow this, first merge {wanted} in evalharness.toml, on its own. "
        "A maintainer must approve that.\n"
        f"{supersede_hint(name)}"
    )


class Original(NamedTuple):
    """A frozen file as it was recorded."""

    blob: Blob
    content: bytes
    restore_command: str


def find_originals(
    base: Commit, located: LocatedRecord, paths: Collection[str]
) -> dict[str, Original]:
    """Those of the record's files at these paths that can be found as recorded."""
    reader = base.reader
    recorded = located.files
    originals: dict[str, Original] = {}
    for commit, lacking in _commits_to_search(base, located):
        names = [path.removeprefix(lacking) for path in paths if path not in originals]
        blobs = Commit(reader, commit).blobs(names)
        for name, fingerprint in reader.fingerprints(blobs).items():
            path, blob = lacking + name, blobs[name]
            if recorded.get(path) == fingerprint:
                command = _copy_command(commit, name, path)
                originals[path] = Original(blob, reader.contents[blob.oid], command)
        if len(originals) == len(paths):
            break
    return originals


def original_contents(base: Commit, located: LocatedRecord) -> dict[str, bytes]:
    originals = find_originals(base, located, located.files)
    return {path: original.content for path, original in originals.items()}


def _commits_to_search(
    base: Commit, located: LocatedRecord
) -> Iterator[tuple[str, str]]:
    """Each with the prefix that its paths lack. The later ones are seldom needed."""
    tag = f"refs/tags/{located.record.tag}"
    head, tagged = base.repo.commits("HEAD", tag)
    for commit in filter(None, (base.commit, head)):
        yield commit, ""
    command = ("rev-list", f"-{_MAX_COMMITS}", "--all", "--")
    history = base.repo.text_or_none(*command, f":(top,literal){located.path}") or ""
    for commit in history.split():
        yield commit, ""
    if tagged:
        yield tagged, located.prefix


def _copy_command(commit: str, name: str, path: str) -> str:
    if name == path:
        return restore_command(commit, path)
    # `git restore` cannot give a file another path.
    source = shlex.quote(f"{commit[:12]}:{name}")
    return f'git show {source} > "$(git rev-parse --show-toplevel)"/{shlex.quote(path)}'

"""Finding a frozen file's recorded content again, and the commands that bring it back."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from evalharness.findings import Finding, InputError
from evalharness.integrity.records import Record, parse
from evalharness.integrity.seals import LocatedRecord
from evalharness.integrity.snapshots import Blob, Commit, Index, Snapshot, Store

RESTORE = "git restore --source={} --staged --worktree --"

_MAX_COMMITS = 20


class Original(NamedTuple):
    blob: Blob
    command: str  # restores it


class Archive:
    """The places where recorded content may still be."""

    def __init__(self, store: Store, base: Commit | None = None) -> None:
        self._store = store
        self._nearest = [
            commit
            for commit in (base.commit if base else None, store.repo.commit("HEAD"))
            if commit
        ]

    def originals(self, seal: LocatedRecord, paths: list[str]) -> dict[str, Original]:
        """Those of the seal's files that can be found as recorded."""
        recorded, found = seal.files, dict[str, Original]()
        for snapshot, source, cut in self._sources(seal) if paths else ():
            blobs = snapshot.blobs(
                [path.removeprefix(cut) for path in paths if path not in found]
            )
            for name, file in self._store.fingerprints(blobs).items():
                if recorded.get(cut + name) == file:
                    found[cut + name] = Original(
                        blobs[name], _restore_from(source, cut, name)
                    )
            if len(found) == len(paths):
                break
        return found

    def true_record(self, seal: LocatedRecord) -> str | None:
        """The newest commit in which a forged record still agreed with its tag's name."""
        for commit in self._history(seal.path):
            content = self._store.read(self._at(commit).blobs([seal.path])).get(
                seal.path, b""
            )
            try:
                record = parse(seal.path, content)
            except InputError:
                continue
            if isinstance(record, Record) and record.matches_its_tag_name:
                return commit
        return None

    def _sources(
        self, seal: LocatedRecord
    ) -> Iterator[tuple[Snapshot, str | None, str]]:
        """Each snapshot, its name for git, and the prefix that its paths lack."""
        for commit in self._nearest:
            yield self._at(commit), commit[:12], ""
        if not self._store.repo.bare:
            yield Index(self._store), None, ""
        for commit in self._history(seal.path):
            yield self._at(commit), commit[:12], ""
        if tagged := self._store.repo.commit(f"refs/tags/{seal.record.tag}"):
            yield self._at(tagged), seal.record.tag, seal.prefix

    def _history(self, path: str) -> list[str]:
        commits = self._store.repo.maybe(
            "rev-list", f"-{_MAX_COMMITS}", "--all", "--", f":(top,literal){path}"
        )
        return (commits or "").split()

    def _at(self, commit: str) -> Commit:
        return Commit(self._store, commit)


def pathspec(path: str) -> str:
    """A word for the shell that names this file to git, from any folder of the repository."""
    return shlex.quote(
        f":(top,literal){path}" if re.search(r"[*?\[\\]|^[^\w.]", path) else f":/{path}"
    )


def restore(source: str, path: str) -> str:
    return f"{RESTORE.format(source)} {pathspec(path)}"


def _restore_from(source: str | None, prefix: str, name: str) -> str:
    if source is None:
        return f"git restore -- {pathspec(name)}"
    if not prefix:
        return restore(source, name)
    path = shlex.quote(prefix + name)
    return f'git show {shlex.quote(f"{source}:{name}")} > "$(git rev-parse --show-toplevel)"/{path}'


def supersede(name: str) -> str:
    return f'evalharness freeze NEW_FILE --supersedes {shlex.quote(name)} --reason "…"'


def successor(record: Record) -> str:
    return f"If the suite itself is wrong, correct a copy of it, and freeze that: {supersede(record.name)}"


def record_changed(seal: LocatedRecord, base: Commit, *, dropped: bool) -> Finding:
    """For a record of the base that the candidate changed."""
    name = seal.record.name
    hint = (
        f"Restore it: {restore(str(base.commit)[:12], seal.path)}\n"
        "To stop gating on the suite, first merge its retirement: "
        f'evalharness retire {shlex.quote(name)} --reason "…"\n'
        f"{successor(seal.record)}"
    )
    message = f"the record that freezes `{name}` was {'deleted or moved' if dropped else 'edited'}"
    return Finding("record-changed", "error", message, seal.path, hint=hint)

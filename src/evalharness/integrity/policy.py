"""Which revisions a commit's config allows: its `revise` key.

`verify` asks this, so it reads the config with the standard library alone.
"""

import contextlib
import posixpath
import tomllib
from typing import Any, Literal

from evalharness.findings import InputError
from evalharness.integrity.records import Record
from evalharness.integrity.repo_records import LocatedRecord
from evalharness.integrity.snapshots import Commit
from evalharness.system.files import CONFIG_FILE, decode

Policy = Literal["never", "add", "any"]
_STRICTEST_FIRST: tuple[Policy, ...] = ("never", "add", "any")


def revision_policy(base: Commit, located: LocatedRecord) -> Policy:
    config = _read_config(base, located.prefix + CONFIG_FILE)
    default = config.get("revise")
    entries = _entries_for(config.get("suites"), located.record)
    values = [entry.get("revise", default) for entry in entries] or [default]
    return min(map(_as_policy, values), key=_STRICTEST_FIRST.index)


def _read_config(base: Commit, path: str) -> dict[str, Any]:
    """One that is absent or broken allows nothing."""
    content = base.reader.read(base.blobs([path])).get(path, b"")
    with contextlib.suppress(InputError, ValueError, RecursionError):
        return tomllib.loads(decode(content, path))
    return {}


def _entries_for(suites: Any, record: Record) -> list[dict[str, Any]]:
    """The entry that has the suite's name or, after a rename, those on its file."""
    if not isinstance(suites, dict):
        return []
    on_file = {
        name: entry
        for name, entry in suites.items()
        if isinstance(entry, dict) and _tidy(entry.get("file")) == record.suite
    }
    if record.name in on_file:
        return [on_file[record.name]]
    return list(on_file.values())


def _tidy(file: Any) -> str:
    return posixpath.normpath(str(file).replace("\\", "/"))


def _as_policy(value: Any) -> Policy:
    for policy in _STRICTEST_FIRST:
        if str(value).strip().lower() == policy:
            return policy
    return "never"

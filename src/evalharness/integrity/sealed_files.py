"""The files in `.evalharness/sealed/`, as far as they can be told without the key."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from evalharness.findings import Finding, input_error
from evalharness.integrity.records import FOLDER, safe_name
from evalharness.integrity.remedies import restore_command

SEALED_FOLDER = f"{FOLDER}/sealed"

_PATH = re.compile(rf"(?P<prefix>(.*/)?){re.escape(SEALED_FOLDER)}/[^/]+\.age")
# As in `search-100-1a2b3c4d.csv.age`.
_NAME = re.compile(r"(?P<suite>.+)-(?P<cases>\d{1,9})-[^-.]+(?P<format>\.\w+)\.age")


class SealedFile(NamedTuple):
    path: str  # relative to the repository's root
    prefix: str  # of its project
    suite: str  # as `safe_name` spells it
    cases: int

    @property
    def record_path(self) -> str:
        """Where its suite's record is, once that is frozen."""
        return f"{self.prefix}{FOLDER}/frozen/{self.suite}.toml"

    def belongs_to(self, suite_name: str) -> bool:
        return self.suite == safe_name(suite_name)


def is_sealed(path: str) -> bool:
    return _PATH.fullmatch(path) is not None


def sealed_path(suite_name: str, cases: int, suffix: str, encrypted: bytes) -> str:
    """In its project. The hash keeps the files of two branches apart."""
    mark = hashlib.sha256(encrypted).hexdigest()[:8]
    return f"{SEALED_FOLDER}/{safe_name(suite_name)}-{cases}-{mark}{suffix}.age"


def sealed_file(path: str) -> SealedFile | None:
    """None unless it is named as one."""
    place, name = _PATH.fullmatch(path), _NAME.fullmatch(path.rpartition("/")[2])
    if not place or not name:
        return None
    return SealedFile(path, place["prefix"], name["suite"], int(name["cases"]))


def sealed_files(root: Path, prefix: str) -> list[SealedFile]:
    """One project's, from the disk. Raises InputError."""
    files = []
    for each in sorted((root / SEALED_FOLDER).glob("*.age")):
        path = f"{prefix}{SEALED_FOLDER}/{each.name}"
        if file := sealed_file(path):
            files.append(file)
            continue
        message = "its name should give its suite, its number of cases and its format"
        hint = "Rename it, as in `search-100-anything.csv.age`."
        raise input_error("sealed-invalid", message, path=path, hint=hint)
    return files


def changed_finding(path: str, base: str | None, *, is_gone: bool) -> Finding:
    change = "deleted or moved" if is_gone else "edited, or sealed again"
    hint = (
        f"Restore it: {restore_command(base, path)}\n"
        "`evalharness seal` adds sealed cases, and `evalharness unseal` "
        "opens them, which a maintainer must approve."
    )
    message = f"this file of sealed cases was {change}"
    return Finding("sealed-changed", "error", message, path, hint=hint)


def removal_finding(path: str) -> Finding:
    message = "this change opens or drops these sealed cases"
    hint = "They were not measured. Each is listed as added, even one that was edited."
    return Finding("sealed-removed", "warning", message, path, hint=hint)

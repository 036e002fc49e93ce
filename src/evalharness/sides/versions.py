"""The versions that a manifest or a lock asks for, and whether one is among them."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from semantic_version import NpmSpec, Version

from evalharness.sides.manifests import Manifest, read_manifest, texts
from evalharness.sides.packaging import PYTHON, Language
from evalharness.system.files import decode_lossy

# A name with one version: `a==1`, `a@1`, or a lock's entry that goes on to `version`.
_PIN = re.compile(
    r"(?<![\w.@-])(?:node_modules/|(?!node_modules/))((?:@[\w.-]+/)?\w[\w.-]*)"
    r'(?:@.*:\s+version "|==|@(?:npm:)?'
    r'|"(?:: \{)?\s+(?:"hashes": [^{}]*?)?"?version"? ?[=:] "(?:==)?)(\d[\w.+!-]*)'
)
_PINNING = re.compile(r".*(lock|shrinkwrap|environment).*(?<!\.txt)")
_PIP_OPTIONS = re.compile(r"\s(--.*|\\)$")  # such as `--hash`
# The tables with a range for each name: those of package.json, Poetry and Pipfile.
_TABLES = (
    *("dependencies", "devDependencies", "optionalDependencies"),
    *("tool.poetry.dependencies", "packages", "dev-packages"),
)


@dataclass
class Asked:
    """What one file says of one package."""

    ranges: set[str] = field(default_factory=set)  # a lock may hold several versions
    is_needed: bool = False  # by every install, unlike an extra or another platform's

    def allows(self, version: str, language: Language) -> bool:
        return any(_fits(version, each, language) for each in self.ranges)


def versions_asked(file: Path, language: Language) -> dict[str, Asked]:
    if not file.is_file():
        return {}
    asked: dict[str, Asked] = defaultdict(Asked)
    for name, versions, is_needed in _ranges(file, read_manifest(file)):
        asked[name].ranges.add(versions)
        asked[name].is_needed |= is_needed
    if _PINNING.fullmatch(file.name):
        for name, version in _PIN.findall(decode_lossy(file.read_bytes())):
            asked[name].ranges.add(f"=={version}" if language is PYTHON else version)
    return dict(asked)


def _ranges(file: Path, manifest: Manifest) -> Iterator[tuple[str, str, bool]]:
    for line in (*manifest.needs, *manifest.may_need):
        with contextlib.suppress(ValueError, KeyError):  # it is an option, or a path
            each = Requirement(_PIP_OPTIONS.sub("", line))
            is_needed = line in manifest.needs or file.name == "requirements.txt"
            # The marker is judged by our Python, which need not be the project's.
            if not each.marker or each.marker.evaluate():
                yield each.name, str(each.specifier), is_needed and not each.marker
    for table in _TABLES:
        keys = table.split(".")
        for name in texts(manifest.get(*keys)):
            versions = manifest.get(*keys, name, "version") or manifest.get(*keys, name)
            if isinstance(versions, str):
                yield name, versions, table == "dependencies"


def _fits(version: str, versions: str, language: Language) -> bool:
    if language is PYTHON:
        with contextlib.suppress(ValueError):  # Poetry also has npm's ranges
            return SpecifierSet(versions).contains(version, prereleases=True)
    try:
        # npm's `*` leaves out a prerelease, yet links a workspace that has one.
        return versions == "*" or Version.coerce(version) in NpmSpec(versions)
    except ValueError:  # a tag, an address or a workspace names no version
        return True

"""Looks labels up among the paths of a corpus."""

import os
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from evalharness.authoring.importing.labels import file_name
from evalharness.targets.corpus import list_paths


class CorpusPaths:
    def __init__(self, folder: Path) -> None:
        self._root = os.path.abspath(folder).replace(os.sep, "/")
        self._paths = list_paths(folder)
        self._listing = "\n".join(self._paths).casefold()
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            self._by_name[file_name(path)].append(path)

    def has_pattern(self, pattern: str) -> bool:
        return pattern.casefold() in self._listing

    def find(self, label: str) -> list[str]:
        """The files that a label stands for."""
        if "*" in label:
            return self._find_glob(label)
        same_name = self._by_name.get(file_name(label), [])
        if label in same_name:
            return [label]
        # A label may start above the corpus: `src/app/a.py`, in the corpus `src/app`.
        ending = "/" + label.lstrip("/")
        return [path for path in same_name if f"/{self._root}/{path}".endswith(ending)]

    def _find_glob(self, glob: str) -> list[str]:
        # A glob may start in any folder, and `**/` may stand for no folder at all.
        readings = {glob, f"*/{glob}", glob.replace("**/", "")}
        return [
            path
            for path in self._paths
            if any(fnmatchcase(path, reading) for reading in readings)
        ]

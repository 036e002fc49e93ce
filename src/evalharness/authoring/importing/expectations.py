"""Turns a query's labels into `expectedIds`, `expectedFiles` or patterns."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.labels import (
    is_file,
    is_path,
    looks_like_id,
    whole_file,
)
from evalharness.authoring.importing.queries import ADD_TARGET, SourceQuery
from evalharness.authoring.importing.records import (
    Source,
    listed,
    names_for,
    plain_name,
)
from evalharness.corpus_paths import is_outside
from evalharness.findings import input_error, shorten
from evalharness.line_ranges import Span, lines_after_path
from evalharness.targets.corpus import list_paths

_OUTER_WILDCARDS = re.compile(r"^(?:\*\*/)?\**|(?<=/)\*\*/\*$|\*+$")  # `**/a/**`
_LOOK_UP = {"To look them up, with the code's folder as DIR": ["--corpus=DIR"]}
_AS_EXACT = {"If they are whole paths": ["--labels=exact"]}
_AS_PATTERNS = {"If any path that holds one is right": ["--labels=patterns"]}
_AS_IDS = {"If they are ids of documents": ["--labels=ids"]}


class LabelWriter:
    """Decides once, for a whole suite, how its labels are to be read."""

    def __init__(self, source: Source, queries: list[SourceQuery], corpus: Path | None):
        """Raises InputError."""
        if corpus and not corpus.is_dir():
            message, hint = "the corpus is not a folder", "Check the path."
            raise input_error("no-corpus", message, path=str(corpus), hint=hint)
        self._source = source
        self._corpus = Path(os.path.abspath(corpus)).as_posix() if corpus else None
        self._paths = dict.fromkeys(list_paths(corpus) if corpus else ())
        self.kind = source.request.labels or self._kind_of(queries)
        if self.kind == "paths" and not corpus:
            self._require_whole_paths(queries)

    def _kind_of(self, queries: list[SourceQuery]) -> str:
        """`ids`, `patterns`, or `paths` for any of files, folders and globs."""
        columns = set(map(plain_name, self._source.with_role("files")))
        labels = list({label: None for query in queries for label in query.grades})
        if all(name.endswith(("patterns", "top_files")) for name in columns):
            return "patterns"
        if all(name.endswith(("_id", "_ids", "docid")) for name in columns):
            are_files = all(
                is_file(each) and not looks_like_id(each) for each in labels
            )
            return "exact" if are_files else "ids"
        ids = [
            each for each in labels if looks_like_id(each) and not self._holding(each)
        ]
        paths = [each for each in labels if is_path(each) or self._holding(each)]
        is_chosen = "files" in self._source.chosen.values()
        if (
            columns <= names_for("expected")
            and not is_chosen
            and 2 * len(paths) < len(labels)
        ):
            message = f"{listed(labels[:3])} may be answers, and not paths"
            raise self._source.ask(message, ADD_TARGET | _AS_PATTERNS | _AS_IDS)
        if ids and set(paths).difference(ids):
            message = (
                f"some labels are paths, and some look like ids: {listed(ids[:3])}"
            )
            raise self._source.ask(message, _AS_IDS | _AS_EXACT | _AS_PATTERNS)
        return "ids" if ids else "paths"

    def _require_whole_paths(self, queries: list[SourceQuery]) -> None:
        """No pattern can say `ls.rs` in any folder, since `utils.rs` holds it too."""
        by_query = [list(map(whole_file, query.grades)) for query in queries]
        files = sorted({path for paths in by_query for path in paths if is_file(path)})
        bare = [file for file in files if "/" not in file]
        absent = [file for file in bare if not os.path.isfile(file)]
        # A few bare names among whole paths are files at the top, such as `setup.py`.
        doubtful = absent if 5 * len(absent) > len(files) else []
        doubtful += filter(is_outside, files)
        for paths in by_query:
            if not all(map(is_file, paths)):  # so each would become a pattern
                doubtful += set(paths).intersection(bare)
        if doubtful:
            message = f"cannot tell where in the code these are: {listed(doubtful[:3])}"
            raise self._source.ask(message, _LOOK_UP | _AS_EXACT | _AS_PATTERNS)

    def expectations(self, query: SourceQuery) -> dict[str, Any]:
        """The keys that say what the query expects; none if it has no usable label."""
        # A suite's grades are whole numbers, and nDCG is the same at any scale.
        scale = 100 if any(grade % 1 for grade in query.grades.values()) else 1
        grades = {k: max(1, round(grade * scale)) for k, grade in query.grades.items()}
        if self.kind == "ids":
            key = "expectedIds"
        elif self.kind == "exact" or self._are_files(query):
            key = "expectedFiles"
            grades = self._files(query, grades)
        else:
            key = "expectedPatterns"
            grades = dict.fromkeys(self._patterns(query, grades), 1)
            for label in grades:
                if self._corpus and not self._holding(label):
                    self._warn(query, "stale-label", "no path holds", label)
        if not grades:
            self._warn(
                query, "case-skipped", "skipped, for want of a right file:", query.text
            )
            return {}
        written = {key: list(grades) if set(grades.values()) == {1} else grades}
        if self.kind != "ids" and (negatives := self._negatives(query, list(grades))):
            written["expectedNotPatterns"] = negatives
        return written

    def _are_files(self, query: SourceQuery) -> bool:
        paths = map(whole_file, query.grades)
        fits = [is_file(path) or self._find(path) for path in paths]
        # A corpus can list the files of a folder that stands beside a file.
        return self.kind == "paths" and (any(fits) if self._corpus else all(fits))

    def _files(self, query: SourceQuery, grades: dict[str, int]) -> dict[str, int]:
        files: dict[str, int] = {}
        for label, grade in grades.items():
            path, lines = whole_file(label), lines_after_path(label)
            if not lines and len(path) < len(label.removeprefix("./")):
                self._warn(query, "label-shortened", "kept only the file of", label)
            found = self._find(path) or ([] if is_file(path) else self._holding(path))
            if self._corpus and not found:
                self._warn(query, "stale-label", "no file in the corpus is", path)
            elif len(found) > 1 and is_file(path):
                self._warn(
                    query, "ambiguous-label", "took each file that ends in", path
                )
            for each in found or [path]:
                exact = str(Span(each, lines))
                files[exact] = max(grade, files.get(exact, 0))
        return files

    def _patterns(self, query: SourceQuery, labels: Iterable[str]) -> list[str]:
        """A pattern is plain text, so a glob may have wildcards only at its ends."""
        patterns = []
        for label in labels:
            pattern = _OUTER_WILDCARDS.sub("", whole_file(label))
            if pattern and "*" not in pattern:
                patterns.append(pattern)
            else:
                self._warn(query, "label-skipped", "no pattern can stand for", label)
        return patterns

    def _negatives(self, query: SourceQuery, right: list[str]) -> list[str]:
        kept = []
        for pattern in self._patterns(query, query.negatives):
            if any(pattern.casefold() in label.casefold() for label in right):
                self._warn(query, "label-skipped", "a right file holds", pattern)
            else:
                kept.append(pattern)
        return kept

    def _holding(self, pattern: str) -> list[str]:
        folded = pattern.casefold()
        return [path for path in self._paths if folded in path.casefold()]

    def _find(self, label: str) -> list[str]:
        """The corpus's files that a path, the end of one, or a glob stands for."""
        if label in self._paths:
            return [label]
        if "*" in label:
            # A glob may start in any folder, and `**/` may stand for none at all.
            globs = {label, f"*/{label}", label.replace("**/", "")}
            return [p for p in self._paths if any(fnmatchcase(p, g) for g in globs)]
        # A label may start above the corpus: `src/app/a.py`, in the corpus `src/app`.
        ending = "/" + label.lstrip("/")
        return [p for p in self._paths if f"/{self._corpus}/{p}".endswith(ending)]

    def _warn(self, query: SourceQuery, rule: str, start: str, label: str) -> None:
        self._source.warn(query.record.place, rule, f"{start} `{shorten(label)}`")

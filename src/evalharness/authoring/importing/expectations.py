"""Turns labels into `expectedIds`, `expectedFiles` or patterns."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from evalharness.authoring.importing.corpus import CorpusPaths
from evalharness.authoring.importing.gathering import ImportedQuery
from evalharness.authoring.importing.label_kinds import settle_labels
from evalharness.authoring.importing.labels import file_name, is_file
from evalharness.authoring.importing.remarks import Remark, Remarks
from evalharness.corpus_paths import is_outside
from evalharness.findings import Finding
from evalharness.line_ranges import read_span

# These lie at the top of a repository, so a bare name is their whole path.
_TOP_LEVEL_FILE = re.compile(
    r"""
    .*\.(?:md|rst|txt|toml|json|ya?ml|cfg|ini|lock|mod)
    | setup\.py
    | [A-Z]\w*file    # Makefile
    | LICENSE
    """,
    re.VERBOSE,
)
# `17`, `doc-17`
_DOCUMENT_ID = re.compile(r"[\w-]*\d")
_OUTER_WILDCARDS = re.compile(
    r"""
    ^(?:\*\*/)?\**      # **/*.ts
    | (?<=/)\*\*/\*$    # src/**/*
    | \*+$              # src/**
    """,
    re.VERBOSE,
)
_MAX_LOOKALIKES = 50
_MAX_NAME_PREFIX = 100

_NO_RIGHT_FILE = Remark("query-skipped", "warning", "skipped, for want of a right file")
_GRADES_SCALED = Remark("grades-scaled", "note", "multiplied the grades by 100, in")
_GRADES_DROPPED = Remark(
    "grades-dropped",
    "warning",
    "patterns have no grades, so all labels count alike in",
    "Exact paths keep them.",
)
_LINES_DROPPED = Remark(
    "label-shortened",
    "warning",
    "patterns have no lines, so they were dropped from",
    "Exact paths keep them.",
)
_BARE_NAME_KEPT = Remark(
    "ambiguous-label",
    "warning",
    "a label with lines must be a whole path, and these may lack their folders",
    "`--corpus DIR` finds their exact paths.",
)
_BARE_NAMES = Remark(
    "labels-as-patterns",
    "warning",
    "many labels are bare names, so all were read as ends of paths, in the queries",
    "`--corpus DIR` finds their exact paths. "
    "If they are exact already, pass `--labels exact`.",
)
_PATH_RESOLVED = Remark("label-resolved", "note", "found the exact path of")
_PATH_ABSENT = Remark(
    "stale-label",
    "warning",
    "no file in the corpus is",
    "Correct or remove each before you freeze.",
)
_PATH_AMBIGUOUS = Remark(
    "ambiguous-label",
    "warning",
    "took every file whose path ends in",
    "Remove those that were not meant.",
)
_PATH_OUTSIDE = Remark(
    "stale-label",
    "warning",
    "no result can equal",
    "Pass `--corpus DIR`, to make each relative to it.",
)
_PATTERN_ABSENT = Remark(
    "stale-label",
    "warning",
    "no path in the corpus contains",
    "A pattern is plain text. Correct each.",
)
_GLOB_SKIPPED = Remark(
    "label-skipped",
    "warning",
    "no pattern can stand for",
    "Pass `--corpus DIR` to list a glob's files, or write a pattern for it.",
)
_NEGATIVE_SKIPPED = Remark(
    "label-skipped",
    "warning",
    "as a not-pattern, this would also exclude a right file, so it was left out",
)


def build_cases(
    queries: Sequence[ImportedQuery], forced: str | None, corpus: CorpusPaths | None
) -> tuple[list[dict[str, Any]], list[Finding]]:
    """The queries as a suite holds them. `forced` is "exact", "patterns" or "ids"."""
    are_ids, findings = settle_labels(queries, forced, corpus)
    reader = _LabelConverter(queries, "ids" if are_ids else forced, corpus)
    cases = []
    for query in queries:
        if expectations := reader.expectations(query):
            cases.append(_case(query, expectations))
    return cases, findings + reader.remarks.findings()


def _case(query: ImportedQuery, expectations: dict[str, Any]) -> dict[str, Any]:
    details = {key: value for key, value in sorted(query.details.items()) if value}
    notes = details.pop("notes", None)
    case = {"id": query.id, "query": query.text, **details, **expectations}
    if notes:  # last, since they are the longest
        case["notes"] = notes
    return case


class _LabelConverter:
    """Decides once, for the whole set, how its labels are to be read."""

    def __init__(
        self,
        queries: Sequence[ImportedQuery],
        forced: str | None,
        corpus: CorpusPaths | None,
    ) -> None:
        self._forced = forced
        self._corpus = corpus
        self.remarks = Remarks()

        labels: set[str] = set()
        for query in queries:
            if not query.written_as:
                labels.update(read_span(label).path for label in query.grades)
        self._are_path_ends = not corpus and _many_are_bare_names(labels)
        self._longer_names = _names_by_ending(labels) if self._are_path_ends else {}
        # A suite's grades are whole numbers, and nDCG is the same at any scale.
        self._scale = 100 if any(map(_has_fractional_grade, queries)) else 1

    def expectations(self, query: ImportedQuery) -> dict[str, Any]:
        """The keys that say what the query expects; none if it has no usable label."""
        grades = self._whole_grades(query)
        if self._forced == "ids":
            return self._ids(query, grades)
        negatives = self._without_wildcards(query, query.negatives)
        expected: dict[str, Any] = {}
        if self._wants_patterns(query, grades):
            right = self._patterns(query, grades)
            negatives += self._lookalikes(right)
            expected["expectedPatterns"] = right
        else:
            files = self._files(query, grades)
            right = list(files)
            expected["expectedFiles"] = _as_written(files)
        if not_patterns := self._not_patterns(query, negatives, right):
            expected["expectedNotPatterns"] = not_patterns
        if not right:
            self.remarks.add(_NO_RIGHT_FILE, query.row, query.text)
            return {}
        return expected

    def _ids(self, query: ImportedQuery, grades: dict[str, int]) -> dict[str, Any]:
        """Negatives need no key, since every other id is wrong."""
        if not grades:
            self.remarks.add(_NO_RIGHT_FILE, query.row, query.text)
            return {}
        return {"expectedIds": _as_written(grades)}

    def _whole_grades(self, query: ImportedQuery) -> dict[str, int]:
        if self._scale > 1:
            self.remarks.add(_GRADES_SCALED, query.row, query.id)
        return {
            label: max(1, round(grade * self._scale))
            for label, grade in query.grades.items()
            if grade > 0
        }

    def _wants_patterns(self, query: ImportedQuery, labels: Iterable[str]) -> bool:
        if self._forced:
            return self._forced == "patterns"
        if query.written_as:
            return query.written_as == "fragments"
        spans = [read_span(label) for label in labels]
        if self._are_path_ends and not any(span.lines for span in spans):
            self.remarks.add(_BARE_NAMES, query.row, query.id)
            return True
        return not all(
            span.lines or self._stands_for_files(span.path) for span in spans
        )

    def _stands_for_files(self, label: str) -> bool:
        if _names_one_file(label):
            return True
        return bool(self._corpus and self._corpus.find(label))

    def _files(self, query: ImportedQuery, grades: dict[str, int]) -> dict[str, int]:
        files: dict[str, int] = {}
        for label, grade in grades.items():
            span = read_span(label)
            found = self._corpus.find(span.path) if self._corpus else [span.path]
            if remark := _remark_on_lookup(span.path, found):
                self.remarks.add(remark, query.row, span.path)
            elif self._are_path_ends and not self._forced and "/" not in label:
                self.remarks.add(_BARE_NAME_KEPT, query.row, label)
            for path in found or [span.path]:
                exact = str(span._replace(path=path))
                files[exact] = max(grade, files.get(exact, 0))
        return files

    def _patterns(self, query: ImportedQuery, grades: dict[str, int]) -> list[str]:
        if len(set(grades.values())) > 1:
            self.remarks.add(_GRADES_DROPPED, query.row, query.id)
        spans = [read_span(label) for label in grades]
        for span in spans:
            if span.lines:
                self.remarks.add(_LINES_DROPPED, query.row, str(span))
        paths = [span.path for span in spans]
        patterns = list(dict.fromkeys(self._without_wildcards(query, paths)))
        for pattern in patterns:
            if self._corpus and not self._corpus.has_pattern(pattern):
                self.remarks.add(_PATTERN_ABSENT, query.row, pattern)
        return patterns

    def _without_wildcards(
        self, query: ImportedQuery, labels: Iterable[str]
    ) -> list[str]:
        """A pattern is plain text, so a glob may have wildcards only at its ends."""
        patterns = []
        for label in labels:
            pattern = _OUTER_WILDCARDS.sub("", label)
            if pattern and "*" not in pattern:
                patterns.append(pattern)
            else:
                self.remarks.add(_GLOB_SKIPPED, query.row, label)
        return patterns

    def _lookalikes(self, patterns: list[str]) -> list[str]:
        """Other files of the set that the patterns accept: `utils.rs`, for `ls.rs`."""
        lookalikes = []
        for pattern in patterns:
            for name in self._longer_names.get(pattern.casefold(), ()):
                if not any(name in right for right in patterns):
                    lookalikes.append(name)
        return lookalikes

    def _not_patterns(
        self, query: ImportedQuery, negatives: list[str], right: list[str]
    ) -> list[str]:
        """The negatives that exclude no right file."""
        kept = []
        for negative in dict.fromkeys(negatives):
            if any(negative.casefold() in label.casefold() for label in right):
                self.remarks.add(_NEGATIVE_SKIPPED, query.row, negative)
            else:
                kept.append(negative)
        return kept


def _as_written(grades: dict[str, int]) -> dict[str, int] | list[str]:
    """A plain list where every grade is 1."""
    return list(grades) if set(grades.values()) == {1} else grades


def _has_fractional_grade(query: ImportedQuery) -> bool:
    return any(grade % 1 for grade in query.grades.values())


def _remark_on_lookup(label: str, found: list[str]) -> Remark | None:
    if not found:
        return _PATH_ABSENT
    if len(found) > 1 and "*" not in label:
        return _PATH_AMBIGUOUS
    if found != [label]:
        return _PATH_RESOLVED
    if is_outside(label):
        return _PATH_OUTSIDE
    return None


def _names_one_file(label: str) -> bool:
    """Whether it names one file or document, and not a folder, a glob or a word."""
    if "*" in label:
        return False
    name = file_name(label)
    return bool(
        is_file(name) or _DOCUMENT_ID.fullmatch(name) or _TOP_LEVEL_FILE.fullmatch(name)
    )


def _many_are_bare_names(labels: Iterable[str]) -> bool:
    """Whether over a fifth of the source files seem to have lost their folders."""
    files = bare = 0
    for label in labels:
        if not is_file(label) or "*" in label or _TOP_LEVEL_FILE.fullmatch(label):
            continue
        files += 1
        if "/" not in label and not os.path.isfile(label):
            bare += 1
    return 5 * bare > files


def _names_by_ending(labels: Collection[str]) -> dict[str, list[str]]:
    """For each label, the longer file names in the set that end in it."""
    longer_names: dict[str, list[str]] = defaultdict(list)
    known = {label.casefold() for label in labels}
    for name in sorted(set(map(file_name, labels))):
        for start in range(1, min(len(name), _MAX_NAME_PREFIX)):
            ending = name[start:].casefold()
            if ending in known and len(longer_names[ending]) < _MAX_LOOKALIKES:
                longer_names[ending].append(name)
    return longer_names

"""Turns labels into `expectedFiles` where they are exact paths, and into `expectedPatterns` where not."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from evalharness.authoring.importing.drafts import Draft, Remarks
from evalharness.authoring.importing.labels import is_file
from evalharness.corpus_paths import is_outside
from evalharness.targets.corpus import list_paths

# These lie at the top of a repository, so their bare names do not suggest that folders were left out.
_TOP_LEVEL = re.compile(
    r".*\.(?:md|rst|txt|toml|json|ya?ml|cfg|ini|lock|mod)|setup\.py|[A-Z]\w*file|LICENSE"
)
_ID = re.compile(r"[\w-]*\d")
_NAMESAKES = 50


class Corpus:
    def __init__(self, folder: Path) -> None:
        self._root = os.path.abspath(folder).replace(os.sep, "/")
        self._files = list_paths(folder)
        self._listing = "\n".join(self._files).casefold()
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self._files:
            self._by_name[path.rpartition("/")[2]].append(path)

    def has_pattern(self, pattern: str) -> bool:
        return pattern.casefold() in self._listing

    def find(self, label: str) -> list[str]:
        """The files that a label stands for."""
        if "*" in label:
            globs = {label, f"*/{label}", label.replace("**/", "")}
            return [
                path
                for path in self._files
                if any(fnmatchcase(path, glob) for glob in globs)
            ]
        namesakes = self._by_name.get(label.rpartition("/")[2], [])
        if label in namesakes:
            return [label]
        # A label may start above the corpus, as `src/app/a.py` does where the corpus is `src/app`.
        return [
            path
            for path in namesakes
            if f"/{self._root}/{path}".endswith(f"/{label.lstrip('/')}")
        ]


@dataclass
class Expectations:
    """Decides once, for the whole set, how its labels are to be read."""

    drafts: Sequence[Draft]
    forced: str | None  # "exact" or "patterns"
    corpus: Corpus | None
    remarks: Remarks

    def __post_init__(self) -> None:
        labels = {
            text
            for draft in self.drafts
            if not draft.written_as
            for text in draft.grades
        }
        self._suffixes = not self.corpus and _are_suffixes(labels)
        self._names = _by_ending(labels if self._suffixes else ())
        # nDCG is the same at any scale, and grades are whole numbers.
        self._scale = (
            100
            if any(
                grade % 1 for draft in self.drafts for grade in draft.grades.values()
            )
            else 1
        )

    def of(self, draft: Draft) -> dict[str, Any]:
        """The keys that say what the query expects; none if it has no usable label."""
        grades = {
            text: max(1, round(grade * self._scale))
            for text, grade in draft.grades.items()
            if grade > 0
        }
        if self._scale > 1:
            self.remarks.add(
                draft.row,
                draft.id,
                "grades-scaled",
                "note",
                "multiplied the grades by 100, in",
            )
        negatives = [
            piece for text in draft.negatives if (piece := self._literal(draft, text))
        ]
        if self._wants_patterns(draft, grades):
            right = self._patterns(draft, grades)
            negatives += self._lookalikes(right)
            expected: dict[str, Any] = {"expectedPatterns": right}
        else:
            files = self._files(draft, grades)
            right = list(files)
            expected = {"expectedFiles": files if set(files.values()) != {1} else right}
        if negatives := [
            text
            for text in dict.fromkeys(negatives)
            if self._spares(draft, text, right)
        ]:
            expected["expectedNotPatterns"] = negatives
        return expected if right else {}

    def _wants_patterns(self, draft: Draft, labels: Iterable[str]) -> bool:
        if self.forced:
            return self.forced == "patterns"
        if draft.written_as:
            return draft.written_as == "fragments"
        if self._suffixes:
            message = "many labels are bare names, so all were read as ends of paths, in the queries"
            hint = "`--corpus DIR` finds their exact paths. If they are exact already, pass `--labels exact`."
            self.remarks.add(
                draft.row, draft.id, "labels-as-patterns", "warning", message, hint
            )
            return True
        return not all(
            _is_whole(text) or (self.corpus and self.corpus.find(text))
            for text in labels
        )

    def _files(self, draft: Draft, grades: dict[str, int]) -> dict[str, int]:
        files: dict[str, int] = {}
        for text, grade in grades.items():
            found = self.corpus.find(text) if self.corpus else [text]
            if not found:
                message, hint = (
                    "no file in the corpus is",
                    "Correct or remove each before you freeze.",
                )
                self.remarks.add(
                    draft.row, text, "stale-label", "warning", message, hint
                )
            elif len(found) > 1 and "*" not in text:
                message, hint = (
                    "took every file whose path ends in",
                    "Remove those that were not meant.",
                )
                self.remarks.add(
                    draft.row, text, "ambiguous-label", "warning", message, hint
                )
            elif found != [text]:
                self.remarks.add(
                    draft.row, text, "label-resolved", "note", "found the exact path of"
                )
            elif is_outside(text):
                message, hint = (
                    "no result can equal",
                    "Pass `--corpus DIR`, to make each relative to it.",
                )
                self.remarks.add(
                    draft.row, text, "stale-label", "warning", message, hint
                )
            files.update(
                {path: max(grade, files.get(path, 0)) for path in found or [text]}
            )
        return files

    def _patterns(self, draft: Draft, grades: dict[str, int]) -> list[str]:
        if len(set(grades.values())) > 1:
            message, hint = (
                "patterns have no grades, so all labels count alike in",
                "Exact paths keep them.",
            )
            self.remarks.add(
                draft.row, draft.id, "grades-dropped", "warning", message, hint
            )
        patterns = list(
            dict.fromkeys(
                piece for text in grades if (piece := self._literal(draft, text))
            )
        )
        for pattern in patterns:
            if self.corpus and not self.corpus.has_pattern(pattern):
                message, hint = (
                    "no path in the corpus contains",
                    "A pattern is plain text. Correct each.",
                )
                self.remarks.add(
                    draft.row, pattern, "stale-label", "warning", message, hint
                )
        return patterns

    def _literal(self, draft: Draft, text: str) -> str | None:
        """A pattern is plain text, so a glob may have wildcards only at its ends."""
        piece = re.sub(r"^(?:\*\*/)?\**|(?<=/)\*\*/\*$|\*+$", "", text)
        if piece and "*" not in piece:
            return piece
        hint = "Pass `--corpus DIR` to list a glob's files, or write a pattern for it."
        self.remarks.add(
            draft.row,
            text,
            "label-skipped",
            "warning",
            "no pattern can stand for",
            hint,
        )
        return None

    def _lookalikes(self, patterns: list[str]) -> list[str]:
        """As a pattern `ls.rs` would accept `utils.rs`, which the set shows to be another file."""
        found = (
            name
            for pattern in patterns
            for name in self._names.get(pattern.casefold(), ())
        )
        return [
            name for name in found if not any(name in pattern for pattern in patterns)
        ]

    def _spares(self, draft: Draft, negative: str, right: list[str]) -> bool:
        if not any(negative.casefold() in text.casefold() for text in right):
            return True
        message = (
            "as a not-pattern, this would also exclude a right file, so it was left out"
        )
        self.remarks.add(draft.row, negative, "label-skipped", "warning", message)
        return False


def _is_whole(label: str) -> bool:
    """Whether it names one file or document, and not a folder, a glob or a word."""
    name = label.rpartition("/")[2]
    return "*" not in label and bool(
        is_file(name) or _ID.fullmatch(name) or _TOP_LEVEL.fullmatch(name)
    )


def _are_suffixes(labels: set[str]) -> bool:
    files = [
        text
        for text in labels
        if is_file(text) and "*" not in text and not _TOP_LEVEL.fullmatch(text)
    ]
    bare = [text for text in files if "/" not in text and not os.path.isfile(text)]
    return 5 * len(bare) > len(files)


def _by_ending(labels: Iterable[str]) -> dict[str, list[str]]:
    """For each end of a file's name, the longer names that have it."""
    names: dict[str, list[str]] = defaultdict(list)
    known = {text.casefold() for text in labels}
    for name in sorted({text.rpartition("/")[2] for text in labels}):
        for start in range(1, min(len(name), 100)):
            if (ending := name[start:].casefold()) in known and len(
                names[ending]
            ) < _NAMESAKES:
                names[ending].append(name)
    return names

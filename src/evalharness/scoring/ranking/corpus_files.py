"""The files of a corpus, and the labels that point at none of them."""

from pathlib import Path

from evalharness.formats.line_ranges import read_span
from evalharness.suites.queries import Query
from evalharness.targets.corpus import list_paths


class CorpusFiles:
    def __init__(self, folder: Path) -> None:
        # Each path, with its case-folded form.
        self.files = {path: path.casefold() for path in list_paths(folder)}
        self.folder = folder
        self._by_pattern: dict[str, list[str]] = {}

    def containing(self, pattern: str) -> list[str]:
        pattern = pattern.casefold()
        if pattern not in self._by_pattern:
            self._by_pattern[pattern] = [
                path for path, folded in self.files.items() if pattern in folded
            ]
        return self._by_pattern[pattern]

    def count_lines(self, path: str) -> int:
        return len((self.folder / path).read_bytes().splitlines())

    def lacks(self, query: Query, label: str) -> bool:
        """Whether no file matches this label of the query's."""
        if query.expected_files:
            return read_span(label).path not in self.files
        return not self.containing(label)

    def ends_before(self, label: str) -> bool:
        """Whether the label's file is there, and too short for its lines."""
        path, lines = read_span(label)
        if lines is None or path not in self.files:
            return False
        return lines.first > self.count_lines(path)

"""The corpora that retrieval suites are checked against."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from evalharness.findings import input_error
from evalharness.masking import without_credentials
from evalharness.scoring.ranking.corpus_files import CorpusFiles
from evalharness.scoring.ranking.matching import hits
from evalharness.sides.fetching import fetch_corpus
from evalharness.suites.config import GitCorpus
from evalharness.suites.queries import Query
from evalharness.targets.keyword.index import KeywordIndex


class AuditCorpus(CorpusFiles):
    def __init__(self, folder: Path, shown: str) -> None:
        super().__init__(folder)
        self.shown = shown

    @cached_property
    def keyword_index(self) -> KeywordIndex:
        return KeywordIndex(self.folder)

    def count_right_files(self, query: Query) -> int:
        candidates = self.files.keys() & query.right_names
        for pattern in query.expected_patterns:
            candidates.update(self.containing(pattern))
        return sum(hits(query, path) for path in candidates)

    def nearest_file(self, label: str) -> str | None:
        """The file of the same name whose folders are most like the label's."""
        parts = label.casefold().split("/")

        def shared_parts(path: str) -> int:
            return len(set(parts).intersection(self.files[path].split("/")))

        same_name = self._by_name.get(parts[-1], [])
        return max(same_name, key=shared_parts, default=None)

    @cached_property
    def _by_name(self) -> Mapping[str, list[str]]:
        paths = defaultdict(list)
        for path, folded in self.files.items():
            paths[folded.rpartition("/")[2]].append(path)
        return paths


class AuditCorpora:
    """Each corpus is listed and indexed once, however many suites use it."""

    def __init__(self, root: Path, cleanup: ExitStack) -> None:
        self._root = root
        self._cleanup = cleanup
        self._opened: dict[str, AuditCorpus] = {}

    def get(self, place: Path | str | GitCorpus) -> AuditCorpus:
        """A `Path` is from the command line, and the others are from the config."""
        key = repr(place)
        if key not in self._opened:
            self._opened[key] = self._open(place)
        return self._opened[key]

    def _open(self, place: Path | str | GitCorpus) -> AuditCorpus:
        if isinstance(place, GitCorpus):
            temporary = self._cleanup.enter_context(tempfile.TemporaryDirectory())
            folder = Path(temporary, "corpus")
            fetch_corpus(place, folder)
            return AuditCorpus(folder, without_credentials(place.git))

        folder = place.absolute() if isinstance(place, Path) else self._root / place
        if not folder.is_dir():
            raise input_error(
                "no-corpus",
                "the corpus is not a folder",
                path=str(place),
                hint="Check `--corpus`, or the suite's `corpus` in evalharness.toml.",
            )
        shown = "the project's folder" if place == "." else f"`{place}`"
        return AuditCorpus(folder, shown)

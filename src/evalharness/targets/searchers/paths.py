"""Turning what a searcher calls a file into a path relative to the corpus."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from evalharness.corpus_paths import is_outside
from evalharness.models import forward_slashes

# `:12`, `:12-40`, `:12:5`, `:L12-L40`, `#L12-L40` and `::Symbol`
_PLACE = re.compile(
    r"(?::L?\d+(?:[-:]L?\d+){0,3}|#L\d+(?:-L?\d+)?|(?<=\w)::[\w.:]{1,200})$"
)
# `:Cart.add`, `#chunk-3`, `(12,5)` and ` (lines 1-9)`, which a file's own name may also hold
_ANY_PLACE = re.compile(r"(\.\w++)(?:[:#]| ?\()[^/]{0,200}$")
# A space before the first `/`, or after a suffix
_PROSE = re.compile(r"[^/]*\s|.*\.\w++\s")
_FILE_URL = re.compile(r"^file://[^/]*(?:/(?=[A-Za-z]:))?")


def tidy(result: str) -> str:
    """The path alone, with `/`."""
    result = result.strip()
    if result.startswith("file://"):
        result = unquote(_FILE_URL.sub("", result))
    return posixpath.normpath(forward_slashes(_PLACE.sub("", result)))


class Roots:
    """The folders from which a searcher may count its paths."""

    def __init__(self, corpus: Path, project: Path, configured: str | None) -> None:
        """`configured` is where the project keeps its corpus; `corpus` may be a copy of that."""
        self._corpus = corpus
        self._project = _spellings(project)
        self._corpora = _spellings(corpus) + (
            _spellings(project / configured) if configured else []
        )

    def ranking(self, results: Iterable[str]) -> list[str]:
        """Each file once, at its first place."""
        return list(
            dict.fromkeys(self._file(tidy(result)) for result in dict.fromkeys(results))
        )

    def prose_in(self, results: Iterable[str]) -> str | None:
        """`Cannot open auth.db` has the form of a path, so only the corpus can tell that it is none."""
        spaced = (
            text
            for text in map(tidy, results)
            if _PROSE.match(text) and not is_outside(text)
        )
        return next(
            (text for text in spaced if not self._exists(self._file(text))), None
        )

    def scrub(self, text: str) -> str:
        """Drop the folders that differ from side to side and from machine to machine."""
        names = {
            **dict.fromkeys(self._project, "."),
            **dict.fromkeys(_spellings(self._corpus), "{corpus}"),
        }
        for root in sorted(names.keys() - {"/"}, key=len, reverse=True):
            text = text.replace(f"{root}/", "").replace(root, names[root])
        return text

    def _file(self, result: str) -> str:
        path = self._relative(result)
        if (bare := _ANY_PLACE.sub(r"\1", result)) != result and not self._exists(path):
            return file if self._exists(file := self._relative(bare)) else path
        return path

    def _relative(self, path: str) -> str:
        if not is_outside(path) and self._exists(path):
            return path
        absolute = posixpath.normpath(posixpath.join(self._project[0], path))
        if inside := _below(self._corpora, path) or _below(self._corpora, absolute):
            return inside
        if not is_outside(path):
            # Some tools put the corpus folder's own name first.
            first, _, rest = path.partition("/")
            return rest if first == self._corpus.name and self._exists(rest) else path
        if in_project := _below(self._project, path):
            return f"/{in_project}"
        return self._elsewhere(path)

    def _elsewhere(self, path: str) -> str:
        """A service may keep its own copy of the corpus: take the longest end that names a file of ours."""
        parts = path.split("/")[1:]
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        return next(
            (end for end in ends if not is_outside(end) and self._exists(end)), path
        )

    def _exists(self, path: str) -> bool:
        return os.path.isfile(os.path.join(self._corpus, path))


def _spellings(folder: Path) -> list[str]:
    return list(
        dict.fromkeys(
            forward_slashes(form(folder))
            for form in (os.path.abspath, os.path.realpath)
        )
    )


def _below(roots: Iterable[str], path: str) -> str | None:
    return next(
        (path[len(root) + 1 :] for root in roots if path.startswith(f"{root}/")), None
    )

"""A source that covers several repositories, as a suite for each and their group."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from evalharness.authoring.importing.convert import Conversion, MappedSource
from evalharness.authoring.importing.repositories import rows_by_repository
from evalharness.authoring.importing.rows import QueryOrigin, Row
from evalharness.findings import input_error
from evalharness.masking import without_credentials

_FULL_HASH = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_OWNER_AND_NAME = re.compile(r"\w[\w-]*/[\w.-]+")  # pallets/flask
_ADDRESS = re.compile(r"\w+://|git@")


class RepositorySuite(NamedTuple):
    name: str
    file: Path
    conversion: Conversion
    corpus: Path | None  # from the command line
    origins: set[QueryOrigin]  # what its queries say of their repository

    @property
    def needs_corpus(self) -> bool:
        return not all("expectedIds" in query for query in self.conversion.queries)

    @property
    def has_grades(self) -> bool:
        """Whether every query has an nDCG, which patterns do not give."""
        return all(
            "expectedFiles" in query or "expectedIds" in query
            for query in self.conversion.queries
        )


def split(
    mapped: MappedSource, folder: Path, labels: str | None, corpus: Path | None
) -> list[RepositorySuite]:
    """Writes nothing yet. Raises InputError."""
    suites = []
    for name, rows in rows_by_repository(mapped.rows, mapped.path).items():
        file = folder / f"{name}.json"
        if os.path.lexists(file):
            hint = "Choose another folder, or delete it."
            raise input_error("exists", "the file exists", path=str(file), hint=hint)
        own_corpus = _corpus_of(name, corpus)
        conversion = mapped.convert(rows, labels, own_corpus)
        suites.append(
            RepositorySuite(name, file, conversion, own_corpus, _origins(rows))
        )
    return suites


def _corpus_of(name: str, corpora: Path | None) -> Path | None:
    if corpora is None:
        return None
    if not (corpora / name).is_dir():
        raise input_error(
            "no-corpus",
            "the corpus is not a folder",
            path=str(corpora / name),
            hint="`--corpus` should hold a folder for each repository, by its name.",
        )
    return corpora / name


def _origins(rows: list[Row]) -> set[QueryOrigin]:
    return {row.origin for row in rows if row.origin}


def config_lines(suites: list[RepositorySuite], source: Path, root: Path) -> list[str]:
    """What to add to the `evalharness.toml` in `root`."""
    lines = []
    for suite in suites:
        lines += [f"[suites.{suite.name}]", f"file = {_path(suite.file, root)}"]
        if suite.needs_corpus or suite.corpus or suite.origins:
            lines += _corpus_lines(suite, root)
        lines.append("")
    if len(suites) > 1:
        names = {suite.name: suite for suite in suites}
        lines += [f"[groups.{_group_name(source, names)}]"]
        lines += [f"suites = {json.dumps(list(names))}", ""]
    lines.pop()
    if all(suite.has_grades for suite in suites):
        lines.append('gate = { metric = "ndcg10" }')  # the group's, or a lone suite's
    return lines


def _corpus_lines(suite: RepositorySuite, root: Path) -> Iterator[str]:
    """Where the source pins nothing, a folder that the user has yet to fill."""
    address = commit = None
    if suite.origins:
        origin = next(iter(suite.origins))
        address = _address(origin.repository)
        commit = origin.commit if len(suite.origins) == 1 else None
    if address and commit and _FULL_HASH.fullmatch(commit):
        yield f"corpus = {_git_corpus(address, commit)}"
        return
    if len(suite.origins) > 1:
        yield f"# Its queries name {len(suite.origins):,} commits. Choose one."
    folder = suite.corpus or root / "corpora" / suite.name
    pinned = _git_corpus(address or "URL", "FULL HASH")
    yield f"corpus = {_path(folder, root)}  # or {pinned}"


def _address(repository: str) -> str | None:
    if _OWNER_AND_NAME.fullmatch(repository):
        return f"https://github.com/{repository}"
    return without_credentials(repository) if _ADDRESS.match(repository) else None


def _git_corpus(address: str, commit: str) -> str:
    return f"{{ git = {_quoted(address)}, commit = {_quoted(commit)} }}"


def _path(path: Path, root: Path) -> str:
    return _quoted(Path(os.path.relpath(path, root)).as_posix())


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # which TOML reads alike


def _group_name(source: Path, suites: Mapping[str, object]) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", source.resolve().stem).strip("-_") or "all"
    while name in suites:
        name += "-all"
    return name

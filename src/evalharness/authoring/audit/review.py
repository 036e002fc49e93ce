"""Runs every check on the chosen suites. Nothing of the user's runs."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from evalharness.authoring.audit import design, scenarios
from evalharness.authoring.audit.grouping import grouped
from evalharness.authoring.audit.queries import Corpus, against_corpus
from evalharness.findings import Finding, InputError, count, input_error
from evalharness.git import Repo
from evalharness.integrity.records import read_records
from evalharness.masking import without_credentials
from evalharness.results import Result
from evalharness.runner.working_tree import choose_entries
from evalharness.sides.fetching import fetch_corpus
from evalharness.suites.config import GitCorpus
from evalharness.suites.loading import RetrievalSuite, ScenarioSuite, Suite
from evalharness.suites.project import Project


def audit(start: Path, wanted: Sequence[str], corpus: Path | None) -> Result:
    """`corpus` stands in for each suite's own. Raises InputError."""
    project = Project.find(start, Repo.find(start))
    frozen = read_records(project.root, project.prefix).files()
    entries = choose_entries(project, wanted, frozen)
    suites = {entry.settings.file: project.load(entry) for entry in entries}
    earlier = list(_other_suites(project, frozen, suites))
    findings: list[Finding] = []
    with ExitStack() as cleanup:
        corpora = _Corpora(project, cleanup)
        for file, suite in suites.items():
            found = list(_without_corpus(suite, earlier))
            earlier.append(suite)  # so that a repeat is reported on one side only
            if isinstance(suite, RetrievalSuite):
                places = (
                    corpus or entry.settings.corpus
                    for entry in entries
                    if entry.settings.file == file
                )
                for each in dict.fromkeys(map(corpora.get, places)):
                    found += against_corpus(suite, each)
            if file in frozen.values() and found:
                found += _frozen_note(suite, found)
            findings += [*dict.fromkeys(found), design.smallest_change(suite)]
    cases = sum(len(suite.cases) for suite in suites.values())
    summary = f"Audited {count(cases, 'case')} in {count(len(suites), 'suite')}."
    return Result(command="audit", verdict="pass", summary=summary, findings=findings)


def _other_suites(
    project: Project, frozen: Mapping[str, str], chosen: Mapping[str, Suite]
) -> Iterator[Suite]:
    for file, entry in {
        entry.settings.file: entry for entry in project.entries(frozen)
    }.items():
        if file not in chosen:
            with suppress(
                InputError
            ):  # `validate` reports it, and it is not what was asked about
                yield project.load(entry)


def _without_corpus(suite: Suite, others: Sequence[Suite]) -> Iterator[Finding]:
    if isinstance(suite, ScenarioSuite):
        yield from grouped(suite, scenarios.flaws(suite))
        yield from scenarios.no_hard_cases(suite)
    yield from grouped(suite, design.repeats(suite, others))
    yield from grouped(suite, design.missing_notes(suite))
    yield from design.lopsided_categories(suite)


def _frozen_note(suite: Suite, found: Sequence[Finding]) -> list[Finding]:
    if all(finding.severity == "note" for finding in found):
        return []
    message = "this suite is frozen, so do not edit it"
    hint = "Correct a copy, then run `evalharness freeze COPY --supersedes NAME --reason TEXT`."
    return [Finding("already-frozen", "note", message, suite.document.path, hint=hint)]


class _Corpora:
    """Each corpus is listed and indexed once, however many suites use it."""

    def __init__(self, project: Project, cleanup: ExitStack) -> None:
        self._project = project
        self._cleanup = cleanup
        self._opened: dict[str, Corpus] = {}

    def get(self, place: Path | str | GitCorpus) -> Corpus:
        if repr(place) not in self._opened:
            self._opened[repr(place)] = self._open(place)
        return self._opened[repr(place)]

    def _open(self, place: Path | str | GitCorpus) -> Corpus:
        if isinstance(place, GitCorpus):
            folder = Path(
                self._cleanup.enter_context(tempfile.TemporaryDirectory()), "corpus"
            )
            fetch_corpus(place, folder)
            return Corpus(folder, without_credentials(place.git))
        folder = (
            place.absolute() if isinstance(place, Path) else self._project.root / place
        )
        if not folder.is_dir():
            hint = "Check `--corpus`, or the suite's `corpus` in evalharness.toml."
            raise input_error(
                "no-corpus", "the corpus is not a folder", path=str(place), hint=hint
            )
        return Corpus(folder, "the project's folder" if place == "." else f"`{place}`")

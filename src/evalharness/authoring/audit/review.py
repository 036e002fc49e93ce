"""Runs every check on the chosen suites. Nothing of the user's runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from evalharness.authoring.audit import design, scenarios
from evalharness.authoring.audit.grouping import grouped
from evalharness.authoring.audit.queries import AuditCorpora, against_corpus
from evalharness.authoring.validation.labels import check_labels
from evalharness.execute.working_tree import choose_entries
from evalharness.findings import Finding, InputError, count
from evalharness.integrity.records import read_records
from evalharness.integrity.sealed_files import sealed_files
from evalharness.results import Result
from evalharness.suites.config import GitCorpus
from evalharness.suites.loading import RetrievalSuite, ScenarioSuite, Suite
from evalharness.suites.project import Entry, Project
from evalharness.suites.queries import within_folder
from evalharness.system.git import Repo


def audit(start: Path, wanted: Sequence[str], corpus: Path | None) -> Result:
    """`corpus` stands in for each suite's own. Raises InputError."""
    project = Project.find(start, Repo.find(start))
    frozen = read_records(project.root, project.prefix).files()
    entries = choose_entries(project, wanted, frozen)
    suites = {entry.settings.file: project.load(entry) for entry in entries}
    earlier = dict(_other_suites(project, frozen, suites))
    searched = _named_corpora(project.entries(frozen))
    sealed = sealed_files(project.root, project.prefix)

    findings: list[Finding] = []
    with ExitStack() as cleanup:
        corpora = AuditCorpora(project.root, cleanup)
        for file, suite in suites.items():
            others = [
                other
                for other_file, other in earlier.items()
                if _may_share_a_corpus(searched.get(file), searched.get(other_file))
            ]
            found = list(_without_corpus(suite, others))
            earlier[file] = suite  # so that only one of two suites reports a repeat
            if isinstance(suite, RetrievalSuite):
                for setting in _configured_corpora(file, entries):
                    found += _with_corpus(suite, setting, corpus, corpora)
            needs_edits = any(finding.severity != "note" for finding in found)
            if needs_edits and file in frozen.values():
                found.append(_frozen_note(suite))
            findings += dict.fromkeys(found)  # two corpora may give the same finding
            findings.append(design.smallest_change(suite))
            names = [name for name in frozen if frozen[name] == file]
            names = names or [e.name for e in entries if e.settings.file == file]
            if total := sum(each.cases for each in sealed if each.belongs_to(names[0])):
                findings.append(design.smallest_sealed_fall(suite, total))

    cases = sum(len(suite.cases) for suite in suites.values())
    summary = f"Audited {count(cases, 'case')} in {count(len(suites), 'suite')}."
    return Result(command="audit", verdict="pass", summary=summary, findings=findings)


def _other_suites(
    project: Project, frozen: Mapping[str, str], chosen: Mapping[str, Suite]
) -> Iterator[tuple[str, Suite]]:
    by_file = {entry.settings.file: entry for entry in project.entries(frozen)}
    for file, entry in by_file.items():
        if file not in chosen:
            # A broken one was not asked about, and `validate` reports it.
            with suppress(InputError):
                yield file, project.load(entry)


def _named_corpora(entries: Sequence[Entry]) -> dict[str, set[str]]:
    """By the suite's file. Two commits of one repository are one corpus."""
    named: dict[str, set[str]] = {}
    for entry in entries:
        if "corpus" in entry.settings.model_fields_set:
            corpus = entry.settings.corpus
            name = corpus if isinstance(corpus, str) else corpus.git
            named.setdefault(entry.settings.file, set()).add(name.rstrip("/"))
    return named


def _may_share_a_corpus(ours: set[str] | None, theirs: set[str] | None) -> bool:
    """One text asked of two corpora is two questions."""
    return not ours or not theirs or not ours.isdisjoint(theirs)


def _with_corpus(
    suite: RetrievalSuite,
    setting: str | GitCorpus,
    instead: Path | None,
    corpora: AuditCorpora,
) -> Iterator[Finding]:
    queries = [query for query in suite.cases if not query.expected_ids]
    if queries:  # ids need no corpus
        corpus = corpora.get(instead or setting)
        queries = within_folder(queries, setting, corpus.folder)
        yield from against_corpus(suite, queries, corpus)


def _configured_corpora(file: str, entries: Sequence[Entry]) -> list[str | GitCorpus]:
    """Several entries may run one file, each on a corpus of its own."""
    return [entry.settings.corpus for entry in entries if entry.settings.file == file]


def _without_corpus(suite: Suite, others: Sequence[Suite]) -> Iterator[Finding]:
    if isinstance(suite, ScenarioSuite):
        yield from grouped(suite, scenarios.flaws(suite))
        yield from scenarios.no_hard_cases(suite)
    if isinstance(suite, RetrievalSuite):
        yield from check_labels(suite)
    yield from grouped(suite, design.repeats(suite, others))
    yield from grouped(suite, design.missing_notes(suite))
    yield from design.lopsided_categories(suite)


def _frozen_note(suite: Suite) -> Finding:
    message = "this suite is frozen, so do not edit it"
    hint = (
        "Where the config allows it, correct it and run `evalharness revise`. Or "
        "correct a copy, then run "
        "`evalharness freeze COPY --supersedes NAME --reason TEXT`. "
        "A maintainer must approve either."
    )
    return Finding("already-frozen", "note", message, suite.document.path, hint=hint)

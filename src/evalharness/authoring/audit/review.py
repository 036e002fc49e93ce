"""Runs every check on the chosen suites. Nothing of the user's runs."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from evalharness.authoring.audit import scenarios
from evalharness.authoring.audit.queries import AuditCorpora, against_corpus
from evalharness.authoring.flaws import Flaw, grouped, on_suite
from evalharness.authoring.validation.cases import check_labels
from evalharness.findings import Finding, InputError, count, shorten
from evalharness.gate.sealed import fewest_to_show
from evalharness.gate.statistics import mcnemar_mid_p
from evalharness.integrity.records import read_records
from evalharness.integrity.sealed_files import sealed_files
from evalharness.plan.projects import unretired_entries
from evalharness.plan.todays_suites import choose_entries
from evalharness.results import Result
from evalharness.suites.project import Entry, Project
from evalharness.suites.queries import Query, within_folder
from evalharness.suites.scenarios import Scenario
from evalharness.suites.suite import ScenarioSuite, Suite
from evalharness.system.git import Repo

_SIGNIFICANCE = 0.05

# `retry`, `c++`, `c#`
_WORD = re.compile(r"\w[\w+#]*")
_ARTICLES = ("a", "an", "the")


def audit(start: Path, wanted: Sequence[str], corpus: Path | None) -> Result:
    """`corpus` stands in for each suite's own. Raises InputError."""
    project = Project.find(start, Repo.find(start))
    records = read_records(project.root, project.prefix)
    frozen = records.files()
    entries = choose_entries(project, wanted, records)
    in_use = unretired_entries(project, records)
    suites = {entry.settings.file: project.load(entry) for entry in entries}
    earlier = dict(_other_suites(project, in_use, suites))
    searched = _named_corpora(project.entries(frozen))
    sealed = sealed_files(project.root, project.prefix)

    findings: list[Finding] = []
    with AuditCorpora(project.root, corpus) as corpora:
        for file, suite in suites.items():
            # Several entries may run one file, each on a corpus of its own.
            own_entries = [entry for entry in entries if entry.settings.file == file]
            others = [
                other
                for other_file, other in earlier.items()
                if _may_share_a_corpus(searched.get(file), searched.get(other_file))
            ]
            earlier[file] = suite  # so that only one of two suites reports a repeat

            found = list(_case_findings(suite, own_entries, corpora))
            found += grouped(suite, repeats(suite, others))
            needs_edits = any(finding.severity != "note" for finding in found)
            if needs_edits and file in frozen.values():
                found.append(_frozen_note(suite))
            findings += dict.fromkeys(found)  # two corpora may give the same finding

            findings.append(_smallest_change(suite))
            names = [name for name in frozen if frozen[name] == file]
            name = names[0] if names else own_entries[0].name
            if total := sum(each.cases for each in sealed if each.belongs_to(name)):
                findings.append(_smallest_sealed_fall(suite, total))

    cases = sum(len(suite.cases) for suite in suites.values())
    summary = f"Audited {count(cases, 'case')} in {count(suites, 'suite')}."
    return Result(command="audit", verdict="pass", summary=summary, findings=findings)


def _other_suites(
    project: Project, entries: Sequence[Entry], chosen: Mapping[str, Suite]
) -> Iterator[tuple[str, Suite]]:
    by_file = {entry.settings.file: entry for entry in entries}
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


def _case_findings(
    suite: Suite, entries: Sequence[Entry], corpora: AuditCorpora
) -> Iterator[Finding]:
    if isinstance(suite, ScenarioSuite):
        yield from grouped(suite, scenarios.flaws(suite))
        return
    yield from check_labels(suite)
    queries = [query for query in suite.cases if not query.expected_ids]
    for entry in entries if queries else ():  # ids need no corpus
        corpus = corpora.get(entry.settings.corpus)
        relative = within_folder(queries, entry.settings.corpus, corpus.folder)
        yield from against_corpus(suite, relative, corpus)


def repeats(suite: Suite, others: Sequence[Suite]) -> Iterator[Flaw]:
    other_files = {
        _what_it_tests(case): other.document.path
        for other in others
        for case in other.cases
    }
    first_ids: dict[str, str] = {}
    for case in suite.cases:
        tested = _what_it_tests(case)
        first_id = first_ids.setdefault(tested, case.id)
        if first_id != case.id:
            message = f"the same as case `{shorten(first_id)}`"
            hint = "A repeat counts twice in the score. Keep one."
            yield Flaw(case.id, "repeated-case", message, hint)
        elif tested in other_files:
            hint = "What was tuned on one suite is not tested by the other. Keep one."
            yield Flaw(case.id, "repeated-case", f"also in {other_files[tested]}", hint)


def _what_it_tests(case: Query | Scenario) -> str:
    """A text that is equal for two cases that test the same thing."""
    if isinstance(case, Query):
        words = _WORD.findall(case.query.casefold())
        significant = [word for word in words if word not in _ARTICLES]
        return " ".join(significant) or case.query
    call = case.model_dump(include={"target", "input", "setup", "row"})
    checks = [each.model_dump(exclude={"description"}) for each in case.assertions]
    return json.dumps([call, sorted(map(repr, checks))])


def _smallest_change(suite: Suite) -> Finding:
    total = len(suite.cases)
    flips = next(n for n in itertools.count(1) if mcnemar_mid_p(0, n) < _SIGNIFICANCE)
    chance = f"from chance (p < {_SIGNIFICANCE})"
    points = _points(flips, total)
    least = f"the least that stands out {chance} is {flips} one way, {points}"
    if flips > total:
        least = f"no change can stand out {chance}"
    one_flip = f"one flip moves the score {_points(1, total)}"
    message = f"with {count(total, 'case')}, {one_flip}; {least}"
    return on_suite(suite, "smallest-change", message)


def _smallest_sealed_fall(suite: Suite, total: int) -> Finding:
    flips = fewest_to_show()
    least = f"the least fall that shows is {flips}, {_points(flips, total)}"
    if flips > total:
        least = f"no fall can show, since that takes {flips}"
    message = f"with {count(total, 'sealed case')}, {least}"
    return on_suite(suite, "smallest-change", message)


def _points(flips: int, total: int) -> str:
    points = f"{100 * flips / total:.3g}"
    return "1 point" if points == "1" else f"{points} points"


def _frozen_note(suite: Suite) -> Finding:
    message = "this suite is frozen, so do not edit it"
    hint = (
        "Where the config allows it, correct it and run `evalharness revise`. Or "
        "correct a copy, then run "
        "`evalharness freeze COPY --supersedes NAME --reason TEXT`. "
        "A maintainer must approve either."
    )
    return Finding("already-frozen", "note", message, suite.document.path, hint=hint)

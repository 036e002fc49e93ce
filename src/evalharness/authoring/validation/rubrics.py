"""Finds misspelt names of rubrics and criteria.

A rubric needs no file, nor a criterion an entry, so a slip would silently lose a
threshold or a weight.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Rubric, loose_name
from evalharness.findings import Finding, did_you_mean
from evalharness.suites.loading import ScenarioSuite, rubric_candidates


class _Typo(NamedTuple):
    key: str  # of the assertion
    message: str
    hint: str


def check_rubric_names(suite: ScenarioSuite, file: Path, root: Path) -> list[Finding]:
    """Each typo is reported once, at the first case that has it."""
    available = _rubric_names(file, root)
    findings: dict[str, Finding] = {}
    for case_id, index, assertion in _rubric_assertions(suite):
        rubric = suite.rubrics.get(assertion.rubric)
        if rubric is None:
            typos = _rubric_typos(assertion, available)
        else:
            typos = _criterion_typos(assertion, rubric)
        for key, message, hint in typos:
            if message not in findings:
                at = ("assertions", index, key)
                findings[message] = suite.finding(
                    case_id, "rubric-typo", "warning", message, at=at, hint=hint
                )
    return list(findings.values())


def _rubric_names(suite_file: Path, root: Path) -> list[str]:
    names = []
    for pattern in rubric_candidates("*", suite_file, root):
        names += [file.stem for file in pattern.parent.glob(pattern.name)]
    return names


def _rubric_assertions(suite: ScenarioSuite) -> Iterator[tuple[str, int, LlmRubric]]:
    for case in suite.cases:
        for index, assertion in enumerate(case.assertions):
            if type(assertion) is LlmRubric:  # `isinstance` is slow on models
                yield case.id, index, assertion


def _rubric_typos(assertion: LlmRubric, available: list[str]) -> Iterator[_Typo]:
    if hint := did_you_mean(assertion.rubric, available):
        yield _Typo("rubric", f"the rubric `{assertion.rubric}` has no file", hint)


def _criterion_typos(assertion: LlmRubric, rubric: Rubric) -> Iterator[_Typo]:
    names = [criterion.name for criterion in rubric.criteria]
    defined = set(map(loose_name, names))
    asked = set(map(loose_name, assertion.criteria))
    unused = [name for name in names if loose_name(name) not in asked]
    for name in assertion.criteria:
        if loose_name(name) in defined:
            continue
        if hint := did_you_mean(name, unused):
            message = f"`{assertion.rubric}` has no criterion `{name}`"
            yield _Typo("criteria", message, hint)

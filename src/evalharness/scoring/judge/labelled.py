"""The file that `calibrate` reads: outputs, each with the scores that it should get."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Rubric, RubricName, loose_name
from evalharness.findings import Finding, InputError, did_you_mean
from evalharness.formats.models import CamelCase, Fraction, Text
from evalharness.scoring.judge.rubrics import ResolvedRubric, resolve_rubric
from evalharness.suites.cases import CaseId
from evalharness.suites.documents import Document
from evalharness.suites.explain import validated
from evalharness.suites.loading import load_rubric, rubric_candidates
from evalharness.suites.parsing import read_document


class Example(CamelCase):
    nullable = ("output",)
    id: CaseId | None = None
    input: Any = None
    output: Any
    score: Fraction | None = None
    scores: dict[str, Fraction] = {}

    @model_validator(mode="after")
    def _check_labelled(self) -> Self:
        if self.score is None and not self.scores:
            raise ValueError("needs a `score`, or `scores` by criterion")
        return self

    def label(self, criterion: str) -> float | None:
        """The known score for one criterion, however its name is spelt."""
        by_name = {loose_name(name): score for name, score in self.scores.items()}
        return by_name.get(loose_name(criterion))


class ExamplesFile(CamelCase):
    rubric: RubricName
    criteria: list[Text] = []
    passing_threshold: Fraction | None = None
    examples: list[Example] = Field(min_length=1)


def load_examples(
    path: Path, root: Path, show: Callable[[Path], str]
) -> tuple[ResolvedRubric, list[Example]]:
    """Raises InputError."""
    document = read_document(path, show(path))
    file = validated(ExamplesFile, document)
    rubric = _find_rubric(file.rubric, path, root, show)
    criteria = _criterion_names(file, rubric)
    if not criteria:
        raise InputError(_unknown_rubric(file.rubric, document))
    if findings := list(_check_labels(file.examples, criteria, document)):
        raise InputError(*findings)

    # The examples are graded as a scenario with this assertion would be.
    assertion = LlmRubric.model_construct(
        type="llm-rubric",
        rubric=file.rubric,
        criteria=criteria,
        passing_threshold=file.passing_threshold,
    )
    return resolve_rubric(assertion, rubric), file.examples


def _find_rubric(
    name: str, path: Path, root: Path, show: Callable[[Path], str]
) -> Rubric | None:
    for candidate in rubric_candidates(name, path, root):
        if candidate.exists():
            return load_rubric(candidate, show(candidate))
    return None


def _criterion_names(file: ExamplesFile, rubric: Rubric | None) -> list[str]:
    """Those that the file lists, or else all of the rubric's. Each comes once."""
    names = file.criteria
    if not names and rubric:
        names = [criterion.name for criterion in rubric.criteria]
    distinct = {loose_name(name): name for name in names}
    return list(distinct.values())


def _unknown_rubric(name: str, document: Document) -> Finding:
    return document.finding(
        ["rubric"],
        "unknown-rubric",
        "error",
        f"there is no rubrics/{name}.yaml beside this file or at the project's root",
        hint="Check the name, or list the `criteria` here.",
    )


def _check_labels(
    examples: list[Example], criteria: list[str], document: Document
) -> Iterator[Finding]:
    known = {loose_name(name) for name in criteria}
    listing = f"The criteria are {', '.join(criteria)}."
    for index, example in enumerate(examples):
        keys = ("examples", index, "scores")
        unknown = [name for name in example.scores if loose_name(name) not in known]
        for name in unknown:
            yield document.finding(
                [*keys, name],
                "unknown-key",
                "error",
                f"no criterion is `{name}`",
                hint=did_you_mean(name, criteria) or listing,
            )

        # A misspelt criterion is one mistake, and not also a missing score.
        missing = [name for name in criteria if example.label(name) is None]
        if missing and not unknown and example.score is None:
            yield document.finding(
                keys,
                "missing-key",
                "error",
                f"`{missing[0]}` has no score",
                hint="Score every criterion, or add an overall `score`.",
            )

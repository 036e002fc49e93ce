"""The file that `calibrate` reads: outputs, each with the scores that it should get."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import loose_name
from evalharness.findings import Finding, InputError, did_you_mean
from evalharness.models import CamelCase, Fraction, Text
from evalharness.scoring.judge.standards import ResolvedRubric, standard_for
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
        return {loose_name(name): score for name, score in self.scores.items()}.get(
            loose_name(criterion)
        )


class ExamplesFile(CamelCase):
    rubric: str = Field(pattern=r"^\w[\w .-]*$", max_length=200)
    criteria: list[Text] = []
    passing_threshold: Fraction | None = None
    examples: list[Example] = Field(min_length=1)


def load_examples(
    path: Path, root: Path, show: Callable[[Path], str]
) -> tuple[ResolvedRubric, list[Example]]:
    """Raises InputError."""
    document = read_document(path, show(path))
    file = validated(ExamplesFile, document)
    found = next(filter(Path.exists, rubric_candidates(file.rubric, path, root)), None)
    rubric = load_rubric(found, show(found)) if found else None
    names = file.criteria or [
        criterion.name for criterion in (rubric.criteria if rubric else [])
    ]
    if not names:
        message = f"there is no rubrics/{file.rubric}.yaml beside this file or at the project's root"
        hint = "Check the name, or list the `criteria` here."
        raise InputError(
            document.finding(["rubric"], "unknown-rubric", "error", message, hint=hint)
        )
    criteria = list({loose_name(name): name for name in names}.values())
    assertion = LlmRubric.model_construct(
        type="llm-rubric",
        rubric=file.rubric,
        criteria=criteria,
        passing_threshold=file.passing_threshold,
    )
    if findings := list(_check_labels(file.examples, criteria, document)):
        raise InputError(*findings)
    return standard_for(assertion, rubric), file.examples


def _check_labels(
    examples: list[Example], criteria: list[str], document: Document
) -> Iterator[Finding]:
    known = set(map(loose_name, criteria))
    for index, example in enumerate(examples):
        keys = ("examples", index, "scores")
        unknown = [name for name in example.scores if loose_name(name) not in known]
        for name in unknown:
            hint = (
                did_you_mean(name, criteria)
                or f"The criteria are {', '.join(criteria)}."
            )
            yield document.finding(
                [*keys, name],
                "unknown-key",
                "error",
                f"no criterion is `{name}`",
                hint=hint,
            )
        missing = [name for name in criteria if example.label(name) is None]
        if missing and not unknown and example.score is None:
            hint = "Score every criterion, or add an overall `score`."
            yield document.finding(
                keys, "missing-key", "error", f"`{missing[0]}` has no score", hint=hint
            )

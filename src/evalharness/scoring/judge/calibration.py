"""`calibrate`: how far the judge's scores are from known ones, and from each other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from evalharness.assertions.equality import exact
from evalharness.assertions.types.llm_rubric import (
    LlmRubric,
    Rubric,
    RubricName,
    loose_name,
)
from evalharness.findings import Finding, InputError, did_you_mean
from evalharness.formats import models
from evalharness.formats.models import CamelCase, CaseId, Text
from evalharness.results import Grade, JudgeUsage
from evalharness.scoring.judge.asking import NoAnswer
from evalharness.scoring.judge.grading import Judge, JudgeAnswer, Question
from evalharness.scoring.judge.rubrics import (
    ResolvedRubric,
    resolve_rubric,
    score_of,
    weighted_mean,
)
from evalharness.suites.documents import Document
from evalharness.suites.loading import load_rubric, rubric_file
from evalharness.suites.parsing import read_document
from evalharness.suites.validating import validated

# A known score, and the judge's in each repeat.
Series = tuple[Fraction, list[Fraction]]
ExampleStatus = Literal["agrees", "too-lenient", "too-strict", "flips", "ungraded"]


class Example(CamelCase):
    nullable = ("output",)
    id: CaseId | None = None
    input: Any = None
    output: Any
    score: models.Fraction | None = None
    scores: dict[str, models.Fraction] = {}

    @model_validator(mode="after")
    def _check_labelled(self) -> Self:
        if self.score is None and not self.scores:
            raise ValueError("needs a `score`, or `scores` by criterion")
        return self

    def label(self, criterion: str) -> float | None:
        """The known score for one criterion, however its name is spelt."""
        by_name = {loose_name(name): score for name, score in self.scores.items()}
        return by_name.get(loose_name(criterion))

    def known_score(self, rubric: ResolvedRubric) -> Fraction:
        if self.score is not None:
            return exact(self.score)
        return weighted_mean(
            [(self.label(each.name) or 0.0, each.weight) for each in rubric.criteria]
        )


class ExamplesFile(CamelCase):
    rubric: RubricName
    criteria: list[Text] = []
    passing_threshold: models.Fraction | None = None
    examples: list[Example] = Field(min_length=1)


def load_examples(
    path: Path, root: Path, show: Callable[[Path], str]
) -> tuple[ResolvedRubric, list[Example]]:
    """Raises InputError."""
    document = read_document(path, show(path))
    file = validated(ExamplesFile, document)
    found = rubric_file(file.rubric, path, root)
    rubric = load_rubric(found, show(found)) if found else None
    criteria = _criterion_names(file, rubric)
    if not criteria:
        absent = f"rubrics/{file.rubric}.yaml"
        message = f"there is no {absent} beside this file or at the project's root"
        hint = "Check the name, or list the `criteria` here."
        raise document.error(["rubric"], "unknown-rubric", message, hint=hint)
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


def _criterion_names(file: ExamplesFile, rubric: Rubric | None) -> list[str]:
    """Those that the file lists, or else all of the rubric's. Each comes once."""
    names = file.criteria
    if not names and rubric:
        names = [criterion.name for criterion in rubric.criteria]
    distinct = {loose_name(name): name for name in names}
    return list(distinct.values())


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


@dataclass(frozen=True)
class Figures:
    """Over the `n` examples that have a known score, and a grade in every repeat."""

    n: int
    # How often the judge is on the known score's side of the threshold.
    agreement: float
    mean_error: float
    # Above 0, the judge is the more lenient.
    bias: float
    # The mean of an example's highest score less its lowest. None with one repeat.
    drift: float | None
    # How many examples fall on both sides of the threshold. None with one repeat.
    flips: int | None


@dataclass(frozen=True)
class Graded:
    id: str
    expected: float
    scores: list[float]  # by repeat
    status: ExampleStatus
    # The judge's, for the score furthest from the known one, or why there is none.
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Calibration:
    format: Literal[1] = 1
    rubric: str
    threshold: float
    repeat: int
    overall: Figures | None
    criteria: dict[str, Figures]
    examples: list[Graded]
    judge: JudgeUsage
    findings: list[Finding]


def calibrate(
    judge: Judge, rubric: ResolvedRubric, examples: Sequence[Example], repeat: int
) -> Calibration:
    questions = []
    for example in examples:
        subject = {"output": example.output}
        if example.input is not None:
            subject["input"] = example.input
        questions += [Question(rubric, subject, index) for index in range(repeat)]
    answers = iter(judge.answer(questions))

    graded = []
    overall: list[Series] = []
    by_criterion: dict[str, list[Series]] = {n: [] for n in rubric.criterion_names}
    for number, example in enumerate(examples, start=1):
        its_answers = [next(answers) for _ in range(repeat)]
        graded.append(_graded(example.id or str(number), example, its_answers, rubric))
        repeats = [each for each in its_answers if isinstance(each, list)]
        if len(repeats) < repeat:
            continue
        overall.append((example.known_score(rubric), list(map(score_of, repeats))))
        for index, name in enumerate(rubric.criterion_names):
            if (label := example.label(name)) is not None:
                scores = [exact(grades[index].score) for grades in repeats]
                by_criterion[name].append((exact(label), scores))

    return Calibration(
        rubric=rubric.name,
        threshold=rubric.threshold,
        repeat=repeat,
        overall=figures(overall, rubric) if overall else None,
        criteria={
            name: figures(series, rubric)
            for name, series in by_criterion.items()
            if series
        },
        examples=graded,
        judge=judge.usage,
        findings=judge.findings,
    )


def figures(series: Sequence[Series], rubric: ResolvedRubric) -> Figures:
    errors = []
    agreements = 0
    for known, scores in series:
        for score in scores:
            errors.append(score - known)
            if rubric.is_met(score) == rubric.is_met(known):
                agreements += 1

    drift = None
    flips = None
    is_repeated = len(errors) > len(series)
    if is_repeated:
        spreads = [max(scores) - min(scores) for _, scores in series]
        drift = float(mean(spreads))
        statuses = [_status(known, scores, rubric) for known, scores in series]
        flips = statuses.count("flips")

    return Figures(
        n=len(series),
        agreement=agreements / len(errors),
        mean_error=float(mean(abs(error) for error in errors)),
        bias=float(mean(errors)),
        drift=drift,
        flips=flips,
    )


def _graded(
    name: str, example: Example, answers: list[JudgeAnswer], rubric: ResolvedRubric
) -> Graded:
    known = example.known_score(rubric)
    repeats = [each for each in answers if isinstance(each, list)]
    scores = list(map(score_of, repeats))
    shown = list(map(float, scores))
    for answer in answers:
        if isinstance(answer, NoAnswer):
            return Graded(name, float(known), shown, "ungraded", answer.reason)

    def distance(grade: Grade) -> float:
        label = example.label(grade.criterion)
        if label is None:
            label = float(known)
        return abs(grade.score - label) * grade.weight

    furthest = max(chain.from_iterable(repeats), key=distance)
    reason = f"{furthest.criterion} {furthest.score:.2f}: {furthest.reason}"
    return Graded(name, float(known), shown, _status(known, scores, rubric), reason)


def _status(
    known: Fraction, scores: list[Fraction], rubric: ResolvedRubric
) -> ExampleStatus:
    passes = [rubric.is_met(score) for score in scores]
    if any(passes) and not all(passes):
        return "flips"
    if passes[0] == rubric.is_met(known):
        return "agrees"
    if passes[0]:
        return "too-lenient"
    return "too-strict"

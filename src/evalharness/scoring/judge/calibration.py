"""How far the judge's scores are from known ones, and from its own on another try."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from statistics import mean
from typing import Literal

from evalharness.assertions.equality import exact
from evalharness.findings import Finding
from evalharness.results import Grade, JudgeUsage
from evalharness.scoring.judge.asking import NoAnswer
from evalharness.scoring.judge.grading import Judge, Question
from evalharness.scoring.judge.labelled import Example
from evalharness.scoring.judge.rubrics import ResolvedRubric, score_of, weighted_mean

# A known score, and the judge's in each repeat.
Series = tuple[Fraction, list[Fraction]]
ExampleStatus = Literal["agrees", "too-lenient", "too-strict", "flips", "ungraded"]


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


@dataclass(frozen=True)
class _AnsweredExample:
    id: str
    example: Example
    known: Fraction
    repeats: list[list[Grade]]  # those that were graded
    no_answers: list[NoAnswer]  # for the others

    @property
    def scores(self) -> list[Fraction]:
        return [score_of(grades) for grades in self.repeats]


def calibrate(
    judge: Judge, rubric: ResolvedRubric, examples: Sequence[Example], repeat: int
) -> Calibration:
    answered = _ask(judge, rubric, examples, repeat)
    complete = [each for each in answered if not each.no_answers]
    overall = None
    if complete:
        overall = figures([(each.known, each.scores) for each in complete], rubric)
    return Calibration(
        rubric=rubric.name,
        threshold=rubric.threshold,
        repeat=repeat,
        overall=overall,
        criteria=_figures_by_criterion(complete, rubric),
        examples=[_graded(each, rubric) for each in answered],
        judge=judge.usage,
        findings=judge.findings,
    )


def _ask(
    judge: Judge, rubric: ResolvedRubric, examples: Sequence[Example], repeat: int
) -> list[_AnsweredExample]:
    questions = []
    for example in examples:
        subject = _subject(example)
        questions += [Question(rubric, subject, index) for index in range(repeat)]
    answers = iter(judge.answer(questions))

    answered = []
    for number, example in enumerate(examples, start=1):
        its_answers = [next(answers) for _ in range(repeat)]
        answered.append(
            _AnsweredExample(
                id=example.id or str(number),
                example=example,
                known=_known_score(example, rubric),
                repeats=[each for each in its_answers if isinstance(each, list)],
                no_answers=[each for each in its_answers if isinstance(each, NoAnswer)],
            )
        )
    return answered


def _subject(example: Example) -> dict[str, object]:
    subject = {"output": example.output}
    if example.input is not None:
        subject["input"] = example.input
    return subject


def _known_score(example: Example, rubric: ResolvedRubric) -> Fraction:
    if example.score is not None:
        return exact(example.score)
    return weighted_mean(
        [(example.label(each.name) or 0.0, each.weight) for each in rubric.criteria]
    )


def _figures_by_criterion(
    complete: list[_AnsweredExample], rubric: ResolvedRubric
) -> dict[str, Figures]:
    """For each criterion that some example gives a score of its own."""
    by_criterion = {}
    for index, name in enumerate(rubric.criterion_names):
        series = []
        for each in complete:
            label = each.example.label(name)
            if label is not None:
                scores = [exact(grades[index].score) for grades in each.repeats]
                series.append((exact(label), scores))
        if series:
            by_criterion[name] = figures(series, rubric)
    return by_criterion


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


def _graded(answered: _AnsweredExample, rubric: ResolvedRubric) -> Graded:
    status: ExampleStatus
    if answered.no_answers:
        status = "ungraded"
        reason = answered.no_answers[0].reason
    else:
        status = _status(answered.known, answered.scores, rubric)
        furthest = _furthest_grade(answered)
        reason = f"{furthest.criterion} {furthest.score:.2f}: {furthest.reason}"
    scores = [float(score) for score in answered.scores]
    return Graded(answered.id, float(answered.known), scores, status, reason)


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


def _furthest_grade(answered: _AnsweredExample) -> Grade:
    def distance(grade: Grade) -> float:
        label = answered.example.label(grade.criterion)
        if label is None:
            label = float(answered.known)
        return abs(grade.score - label) * grade.weight

    return max(chain.from_iterable(answered.repeats), key=distance)

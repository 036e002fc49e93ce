"""How far the judge's scores are from known ones, and from its own on another try."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import mean
from typing import Literal

from evalharness.findings import Finding
from evalharness.results import Grade, JudgeUsage
from evalharness.scoring.judge.grading import Judge, Question
from evalharness.scoring.judge.labelled import Example
from evalharness.scoring.judge.request import NoAnswer
from evalharness.scoring.judge.standards import (
    ResolvedRubric,
    exact,
    score_of,
    weighted_mean,
)

Series = tuple[
    Fraction, list[Fraction]
]  # a known score, and the judge's in each repeat


@dataclass(frozen=True)
class Figures:
    """Each is a mean over the `n` examples that have a known score and a verdict in every repeat."""

    n: int
    agreement: (
        float  # how often the judge is on the known score's side of the threshold
    )
    mean_error: float
    bias: float  # above 0, the judge is the more lenient
    drift: (
        float | None
    )  # the highest score of an example less its lowest; None with one repeat
    flips: int | None  # examples that fall on both sides of the threshold


@dataclass(frozen=True)
class Graded:
    id: str
    expected: float
    scores: list[float]  # by repeat
    status: Literal["agrees", "too-lenient", "too-strict", "flips", "ungraded"]
    reason: (
        str | None
    )  # the judge's for the score furthest from the known one, or why there is none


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
    judge: Judge, standard: ResolvedRubric, examples: Sequence[Example], repeat: int
) -> Calibration:
    questions = [
        Question(standard, _subject(each), index)
        for each in examples
        for index in range(repeat)
    ]
    answers = judge.answer(questions)
    graded: list[Graded] = []
    overall: list[Series] = []
    by_criterion: dict[str, list[Series]] = {
        criterion.name: [] for criterion in standard.criteria
    }
    for number, example in enumerate(examples):
        own = answers[number * repeat : (number + 1) * repeat]
        runs = [answer for answer in own if isinstance(answer, list)]
        known, scores = _known_score(example, standard), list(map(score_of, runs))
        row = example.id or str(number + 1), float(known), list(map(float, scores))
        if missing := next(
            (answer for answer in own if isinstance(answer, NoAnswer)), None
        ):
            graded.append(Graded(*row, "ungraded", missing.reason))
            continue
        graded.append(
            Graded(
                *row,
                _status(known, scores, standard),
                _furthest(example, float(known), runs),
            )
        )
        overall.append((known, scores))
        for index, name in enumerate(by_criterion):
            if (label := example.label(name)) is not None:
                by_criterion[name].append(
                    (exact(label), [exact(run[index].score) for run in runs])
                )
    return Calibration(
        rubric=standard.name,
        threshold=standard.threshold,
        repeat=repeat,
        overall=figures(overall, standard) if overall else None,
        criteria={
            name: figures(series, standard)
            for name, series in by_criterion.items()
            if series
        },
        examples=graded,
        judge=judge.usage,
        findings=judge.findings,
    )


def figures(series: Sequence[Series], standard: ResolvedRubric) -> Figures:
    pairs = [(known, score) for known, scores in series for score in scores]
    repeated = len(pairs) > len(series)
    return Figures(
        n=len(series),
        agreement=sum(
            standard.is_met(known) == standard.is_met(score) for known, score in pairs
        )
        / len(pairs),
        mean_error=float(mean(abs(score - known) for known, score in pairs)),
        bias=float(mean(score - known for known, score in pairs)),
        drift=float(mean(max(scores) - min(scores) for _, scores in series))
        if repeated
        else None,
        flips=sum(_status(*each, standard) == "flips" for each in series)
        if repeated
        else None,
    )


def _subject(example: Example) -> dict[str, object]:
    return {"output": example.output} | (
        {} if example.input is None else {"input": example.input}
    )


def _known_score(example: Example, standard: ResolvedRubric) -> Fraction:
    if example.score is not None:
        return exact(example.score)
    return weighted_mean(
        [(example.label(each.name) or 0.0, each.weight) for each in standard.criteria]
    )


def _status(
    known: Fraction, scores: list[Fraction], standard: ResolvedRubric
) -> Literal["agrees", "too-lenient", "too-strict", "flips"]:
    passed, *others = set(map(standard.is_met, scores))
    if others:
        return "flips"
    if passed == standard.is_met(known):
        return "agrees"
    return "too-lenient" if passed else "too-strict"


def _furthest(example: Example, known: float, runs: list[list[Grade]]) -> str:
    def distance(grade: Grade) -> float:
        label = example.label(grade.criterion)
        return abs(grade.score - (known if label is None else label)) * grade.weight

    grade = max((grade for run in runs for grade in run), key=distance)
    return f"{grade.criterion} {grade.score:.2f}: {grade.reason}"

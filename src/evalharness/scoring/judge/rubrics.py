"""What an `llm-rubric` assertion asks for, and whether a set of scores meets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import mean

from evalharness.assertions.equality import exact
from evalharness.assertions.types.llm_rubric import (
    Criterion,
    LlmRubric,
    Rubric,
    loose_name,
)
from evalharness.results import Grade

_USUAL_THRESHOLD = 0.7
_NO_FILE = Rubric.model_construct(name="", criteria=[])
_MAX_DIGITS = 9


@dataclass(frozen=True)
class ResolvedRubric:
    """An assertion's criteria, filled in from the rubric's file."""

    name: str
    description: str
    criteria: list[Criterion]
    threshold: float

    @property
    def criterion_names(self) -> list[str]:
        return [criterion.name for criterion in self.criteria]

    def is_met(self, score: Fraction) -> bool:
        return score >= exact(self.threshold)


def resolve_rubric(assertion: LlmRubric, file: Rubric | None) -> ResolvedRubric:
    file = file or _NO_FILE
    descriptions = filter(None, [file.description, assertion.description])
    thresholds = (assertion.passing_threshold, file.passing_threshold, _USUAL_THRESHOLD)
    return ResolvedRubric(
        name=assertion.rubric,
        description="\n".join(descriptions),
        criteria=_criteria(assertion.criteria, file.criteria),
        threshold=next(each for each in thresholds if each is not None),
    )


def _criteria(names: list[str], listed: list[Criterion]) -> list[Criterion]:
    """The named criteria. One that the file does not list gets the mean weight."""
    by_name = {loose_name(criterion.name): criterion for criterion in listed}
    mean_weight = float(mean(exact(each.weight) for each in listed)) if listed else 1.0
    criteria = []
    for name in names:
        if known := by_name.get(loose_name(name)):
            criteria.append(known.replaced(name=name))
        else:
            criteria.append(Criterion(name=name, weight=mean_weight))
    return criteria


def weighted_mean(pairs: Sequence[tuple[float, float]]) -> Fraction:
    """Of (score, weight) pairs. In floats, three scores of 0.7 would average less."""
    points = sum(exact(score) * exact(weight) for score, weight in pairs)
    return Fraction(points, sum(exact(weight) for _, weight in pairs))


def score_of(grades: Sequence[Grade]) -> Fraction:
    return weighted_mean([(grade.score, grade.weight) for grade in grades])


def shortfall(rubric: ResolvedRubric, grades: Sequence[Grade]) -> str | None:
    """Why the grades miss the rubric's threshold, or None where they meet it."""
    score = score_of(grades)
    if rubric.is_met(score):
        return None
    digits = _digits_to_tell_apart(float(score), rubric.threshold)
    costliest = max(grades, key=_points_lost)
    return (
        f"{rubric.name} scored {float(score):.{digits}f}, "
        f"below {rubric.threshold:.{digits}f}: "
        f"{costliest.criterion}: {costliest.reason}"
    )


def _digits_to_tell_apart(score: float, threshold: float) -> int:
    for digits in range(2, _MAX_DIGITS):
        if f"{score:.{digits}f}" != f"{threshold:.{digits}f}":
            return digits
    return _MAX_DIGITS


def _points_lost(grade: Grade) -> float:
    return (1 - grade.score) * grade.weight

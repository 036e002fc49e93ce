"""What an `llm-rubric` assertion asks for, and whether a set of scores meets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from evalharness.assertions.equality import exact
from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Criterion, Rubric, loose_name
from evalharness.results import Grade

DEFAULT_THRESHOLD = 0.7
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
    listed = file.criteria if file else []
    return ResolvedRubric(
        name=assertion.rubric,
        description=_description(assertion, file),
        criteria=_criteria(assertion.criteria, listed),
        threshold=_threshold(assertion, file),
    )


def _description(assertion: LlmRubric, file: Rubric | None) -> str:
    lines = []
    if file and file.description:
        lines.append(file.description)
    if assertion.description:
        lines.append(assertion.description)
    return "\n".join(lines)


def _criteria(names: list[str], listed: list[Criterion]) -> list[Criterion]:
    """The named criteria. One that the file does not list gets the mean weight."""
    by_name = {loose_name(criterion.name): criterion for criterion in listed}
    mean_weight = _mean_weight(listed)
    criteria = []
    for name in names:
        if known := by_name.get(loose_name(name)):
            criteria.append(known.model_copy(update={"name": name}))
        else:
            criteria.append(Criterion(name=name, weight=mean_weight))
    return criteria


def _mean_weight(criteria: list[Criterion]) -> float:
    if not criteria:
        return 1.0
    total = sum(exact(criterion.weight) for criterion in criteria)
    return float(total / len(criteria))


def _threshold(assertion: LlmRubric, file: Rubric | None) -> float:
    if assertion.passing_threshold is not None:
        return assertion.passing_threshold
    if file and file.passing_threshold is not None:
        return file.passing_threshold
    return DEFAULT_THRESHOLD


def weighted_mean(pairs: Sequence[tuple[float, float]]) -> Fraction:
    """Of (score, weight) pairs. In floats, three scores of 0.7 would average less."""
    total = Fraction()
    total_weight = Fraction()
    for score, weight in pairs:
        total += exact(score) * exact(weight)
        total_weight += exact(weight)
    return total / total_weight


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

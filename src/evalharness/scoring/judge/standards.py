"""What an `llm-rubric` assertion asks for, and whether a set of scores meets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from evalharness.assertions.models import LlmRubric
from evalharness.assertions.rubrics import Criterion, Rubric, loose_name
from evalharness.results import Grade

DEFAULT_THRESHOLD = 0.7


@dataclass(frozen=True)
class ResolvedRubric:
    """An assertion's criteria, with what the rubric file lends them."""

    name: str
    description: str
    criteria: list[Criterion]
    threshold: float

    def is_met(self, score: Fraction) -> bool:
        return score >= exact(self.threshold)


def standard_for(assertion: LlmRubric, rubric: Rubric | None) -> ResolvedRubric:
    listed = rubric.criteria if rubric else []
    by_name = {loose_name(criterion.name): criterion for criterion in listed}
    usual_weight = (
        sum(exact(criterion.weight) for criterion in listed) / len(listed)
        if listed
        else 1
    )
    criteria = [
        by_name[loose_name(name)].model_copy(update={"name": name})
        if loose_name(name) in by_name
        else Criterion(name=name, weight=float(usual_weight))
        for name in assertion.criteria
    ]
    thresholds = (
        assertion.passing_threshold,
        rubric and rubric.passing_threshold,
        DEFAULT_THRESHOLD,
    )
    threshold = next(value for value in thresholds if isinstance(value, int | float))
    description = "\n".join(
        filter(None, (rubric.description if rubric else "", assertion.description))
    )
    return ResolvedRubric(assertion.rubric, description, criteria, threshold)


def exact(number: float) -> Fraction:
    """The decimal that was written. In floats, three scores of 0.7 average to less than 0.7."""
    return Fraction(repr(number))


def weighted_mean(pairs: Sequence[tuple[float, float]]) -> Fraction:
    """Of (score, weight) pairs."""
    total = sum((exact(score) * exact(weight) for score, weight in pairs), Fraction())
    return total / sum(exact(weight) for _, weight in pairs)


def score_of(grades: Sequence[Grade]) -> Fraction:
    return weighted_mean([(grade.score, grade.weight) for grade in grades])


def shortfall(standard: ResolvedRubric, grades: Sequence[Grade]) -> str | None:
    """Why the grades miss the standard, or None where they meet it."""
    score = score_of(grades)
    if standard.is_met(score):
        return None
    digits = next(
        (
            n
            for n in range(2, 9)
            if f"{float(score):.{n}f}" != f"{standard.threshold:.{n}f}"
        ),
        9,
    )
    costliest = max(grades, key=lambda grade: (1 - grade.score) * grade.weight)
    return (
        f"{standard.name} scored {float(score):.{digits}f}, below {standard.threshold:.{digits}f}: "
        f"{costliest.criterion}: {costliest.reason}"
    )

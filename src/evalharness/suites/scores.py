"""The metrics that a suite defines for itself: its `score` names and its rubrics."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from evalharness.assertions.models import BaseAssertion, LlmRubric, Score
from evalharness.assertions.types.score import RESERVED_NAMES
from evalharness.findings import Finding
from evalharness.terms import Better

if TYPE_CHECKING:
    from evalharness.suites.loading import ScenarioSuite

_ONE_MEANING = "Rename one of them."


def metrics_of(assertions: Iterable[BaseAssertion]) -> dict[str, Better]:
    """Each with its direction, in the order in which they first appear."""
    better: dict[str, Better] = {}
    for assertion in assertions:
        if type(assertion) is Score:
            better[assertion.name] = assertion.better
        # A rubric may have any name, and one that is taken makes no metric.
        elif type(assertion) is LlmRubric and assertion.rubric not in RESERVED_NAMES:
            better[assertion.rubric] = "higher"
    return better


def first_clash(suite: "ScenarioSuite") -> Finding | None:
    """A name that would stand for two things. In a data set every row repeats it."""
    return next(_clashes(suite), None)


def _clashes(suite: "ScenarioSuite") -> Iterator[Finding]:
    rubrics = suite.rubric_names()
    directions: dict[str, Better] = {}
    for case in suite.cases:
        names = []
        for index, score in enumerate(case.assertions):
            if type(score) is not Score:
                continue
            first = directions.setdefault(score.name, score.better)
            hint = _ONE_MEANING
            if score.name in names:
                problem = "is given twice"
            elif score.name in rubrics:
                problem = "has the name of a rubric"
            elif score.better != first:
                problem = f"has `better: {score.better}`, and elsewhere `{first}`"
                hint = "Give it the same `better` in every case."
            else:
                names.append(score.name)
                continue
            message = f"the score `{score.name}` {problem}"
            at = ("assertions", index, "name")
            yield suite.finding(
                case.id, "invalid-value", "error", message, at=at, hint=hint
            )

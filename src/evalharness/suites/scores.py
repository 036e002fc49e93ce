"""The metrics that a suite defines for itself: its `score` names and its rubrics."""

from collections.abc import Iterable

from evalharness.assertions.models import BaseAssertion, LlmRubric, Score
from evalharness.assertions.types.score import RESERVED_NAMES
from evalharness.terms import Better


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

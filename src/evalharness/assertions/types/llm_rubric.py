"""`llm-rubric`: the judge grades the value, once the other assertions have passed."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from evalharness.assertions.base import (
    BaseAssertion,
    Failure,
    PathAssertion,
    ProbeAnswer,
)
from evalharness.assertions.rubrics import RubricName, check_distinct
from evalharness.formats.models import Fraction, Text
from evalharness.targets.workers.protocol import Reply


class LlmRubric(PathAssertion):
    instead_of_not = "word the criterion the other way round"
    too_large = "the value is too large to grade"
    type: Literal["llm-rubric"]
    rubric: RubricName = Field(description="Names `rubrics/NAME.yaml`.")
    criteria: Annotated[list[Text], Field(min_length=1), AfterValidator(check_distinct)]
    passing_threshold: Fraction | None = None
    reference: Any = Field(None, description="A known good answer, for the judge.")

    @property
    def takes_text(self) -> bool:
        return True

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        return None  # there is something to grade


class GradedParts(list[Any]):
    """What each of a case's rubrics grades, where that is not the whole output."""


def graded_output(assertions: Sequence[BaseAssertion], reply: Reply) -> Any:
    """The value of a reply that passed its assertions, or its `GradedParts`."""
    answers = reply.get("answers") or [None] * len(assertions)
    rubrics = [
        (assertion, answer or {})
        for assertion, answer in zip(assertions, answers, strict=True)
        if isinstance(assertion, LlmRubric)
    ]
    if not any(rubric.path or rubric.parse for rubric, _ in rubrics):
        return reply.get("text", reply["value"])
    return GradedParts(rubric.pick(reply, answer)[0] for rubric, answer in rubrics)

"""`llm-rubric`: the judge grades the value, once the other assertions have passed."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from evalharness.assertions.base import BaseAssertion, Failure, ProbeAnswer
from evalharness.assertions.rubrics import RubricName, check_distinct
from evalharness.models import Fraction, Text
from evalharness.targets.workers.protocol import Reply
from evalharness.targets.workers.values import TOO_LARGE


class LlmRubric(BaseAssertion):
    type: Literal["llm-rubric"]
    rubric: RubricName = Field(description="Names `rubrics/NAME.yaml`.")
    criteria: Annotated[list[Text], Field(min_length=1), AfterValidator(check_distinct)]
    passing_threshold: Fraction | None = None

    def check_reply(self, reply: Reply, answer: ProbeAnswer) -> Failure | None:
        if reply["value"] is TOO_LARGE:
            return Failure("the value is too large to grade")
        return None

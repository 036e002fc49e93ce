"""`truthy` and `falsy`, by the rules of the target's own language."""

from typing import Any, Literal

from evalharness.assertions.base import Failure, PathAssertion, ProbeAnswer
from evalharness.targets.workers.values import preview


class Truthiness(PathAssertion):
    wants = "truth"
    instead_of_not = None
    type: Literal["truthy", "falsy"]

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        expected_truth = self.type == "truthy"
        if answer["truth"] == expected_truth:
            return None
        return self.fail(f"expected a {self.type} value, got {preview(value)}")

    def claim(self, value: Any) -> str:
        return f"be {self.type}"

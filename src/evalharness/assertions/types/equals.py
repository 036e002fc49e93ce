"""`equals`: the value is deeply equal to the expected one."""

from typing import Any, Literal

from pydantic import Field

from evalharness.assertions.base import Failure, PathAssertion, ProbeAnswer
from evalharness.assertions.diffs import contrast, diff, show_path
from evalharness.assertions.equality import Mismatch, first_mismatch
from evalharness.expressions import parse_path
from evalharness.targets.workers.values import preview, to_json

# Of a longer value, a reason shows only the part that differs.
_MAX_SHOWN_WHOLE = 60


class Equals(PathAssertion):
    nullable = ("expected",)
    type: Literal["equals"]
    expected: Any
    tolerance: float = Field(
        0, ge=0, allow_inf_nan=False, description="How far each number may be off."
    )

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        mismatch = first_mismatch(self.expected, value, self.tolerance)
        if mismatch is None:
            return None
        return self._explain(value, mismatch)

    def _explain(self, value: Any, mismatch: Mismatch) -> Failure:
        steps = parse_path(self.path)
        shown_diff = None
        if _is_long(self.expected) or _is_long(value):
            steps += mismatch.steps
            expected, actual = contrast(mismatch.expected, mismatch.actual)
            if _spans_lines(self.expected) or _spans_lines(value):
                shown_diff = diff(self.expected, value)
        else:
            expected, actual = preview(self.expected), preview(value)

        if self.tolerance:
            expected += f" ± {self.tolerance:g}"
        reason = f"expected {expected}, got {actual}"
        if steps:
            reason = f"`{show_path(steps)}`: {reason}"
        return Failure(reason, shown_diff)


def _is_long(value: Any) -> bool:
    return len(to_json(value)) > _MAX_SHOWN_WHOLE


def _spans_lines(value: Any) -> bool:
    if isinstance(value, str):
        return "\n" in value
    return isinstance(value, list | dict)

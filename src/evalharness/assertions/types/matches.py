"""`matches`: a regular expression is found in the text."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from evalharness.assertions.base import CannotCheck, Failure, TextAssertion
from evalharness.assertions.patterns import compiled, search
from evalharness.findings import shorten
from evalharness.targets.workers.values import preview


def _check_regex(pattern: str) -> str:
    compiled(pattern)
    return pattern


class Matches(TextAssertion):
    type: Literal["matches"]
    pattern: Annotated[str, Field(max_length=10_000), AfterValidator(_check_regex)]

    def part_of_error(self, error: Any) -> Any:
        return error["message"]

    def compare(self, value: Any) -> Failure | None:
        if not isinstance(value, str):
            wanted = "not matching" if self.negated else "matching"
            raise CannotCheck(
                f"expected text {wanted} {self._shown()}, got {preview(value)}"
            )
        text = value.strip() if self.trim else value
        if search(self.pattern, text, self.ignore_case):
            return None
        return self.fail(f"expected {preview(value)} to {self.claim(value)}")

    def claim(self, value: Any) -> str:
        return f"match {self._shown()}"

    def _shown(self) -> str:
        flag = "i" if self.ignore_case else ""
        return f"/{shorten(self.pattern)}/{flag}"

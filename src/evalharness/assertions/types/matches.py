"""`matches`: a regular expression is found in the text."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from evalharness.assertions.base import Failure, PathAssertion, ProbeAnswer
from evalharness.assertions.patterns import search
from evalharness.findings import shorten
from evalharness.targets.workers.values import preview


def _check_regex(pattern: str) -> str:
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
    return pattern


class Matches(PathAssertion):
    type: Literal["matches"]
    pattern: Annotated[str, Field(max_length=10_000), AfterValidator(_check_regex)]

    def part_of_error(self, error: Any) -> Any:
        return error["message"]

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        is_text = isinstance(value, str)
        if is_text and search(self.pattern, value):
            return None
        pattern = f"/{shorten(self.pattern)}/"
        if is_text:
            return self.fail(f"expected {preview(value)} to match {pattern}")
        return self.fail(f"expected text matching {pattern}, got {preview(value)}")

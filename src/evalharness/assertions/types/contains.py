"""`contains`: a text has a substring, a list an element, or an object a key."""

from typing import Any, Literal

from pydantic import Field

from evalharness.assertions.base import Failure, PathAssertion, ProbeAnswer
from evalharness.assertions.equality import equal
from evalharness.targets.workers.values import preview, to_json

_KEYS_OF_AN_ERROR = ("type", "message")


class Contains(PathAssertion):
    nullable = ("value",)
    type: Literal["contains"]
    value: Any = Field(description="A substring, an element or a key.")

    def part_of_error(self, error: Any) -> Any:
        if self.value in _KEYS_OF_AN_ERROR:
            return error
        return error["message"]

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        if _contains(value, self.value):
            return None
        return self.fail(f"expected {preview(value)} to contain {preview(self.value)}")


def _contains(container: Any, wanted: Any) -> bool:
    if isinstance(container, str):
        return isinstance(wanted, str) and wanted in container
    if isinstance(container, list):
        return any(equal(wanted, item) for item in container)
    if isinstance(container, dict):
        # Keys arrive from the worker as text.
        key = wanted if isinstance(wanted, str) else to_json(wanted)
        return key in container
    return False

"""`contains`: a text has a substring, a list an element, or an object a key."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from evalharness.assertions.alternatives import (
    check_one_is_given,
    schema_with_alternatives,
    show_alternatives,
)
from evalharness.assertions.base import CannotCheck, Failure, PathAssertion, ProbeAnswer
from evalharness.assertions.equality import Leniency, equal
from evalharness.targets.workers.values import preview, to_json

_KEYS_OF_AN_ERROR = ("type", "message")


class Contains(PathAssertion, json_schema_extra=schema_with_alternatives("value")):
    nullable = ("value",)
    instead_of_not = None
    type: Literal["contains"]
    value: Any = Field(None, description="A substring, an element or a key.")
    any_of: list[Any] | None = Field(
        None, min_length=1, description="In place of `value`: one must be there."
    )
    ignore_case: bool = False
    partial: bool = Field(False, description="An object may have further keys.")

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        check_one_is_given(self, "value")
        return self

    @property
    def alternatives(self) -> list[Any]:
        return self.any_of or [self.value]

    def part_of_error(self, error: Any) -> Any:
        if self.value in _KEYS_OF_AN_ERROR:
            return error
        return error["message"]

    def check_value(self, value: Any, answer: ProbeAnswer) -> Failure | None:
        if self._found_in(value):
            return None
        if isinstance(value, str):
            _require_texts(self.alternatives, value)

        wanted = show_alternatives(self.alternatives)
        if self.negated and not isinstance(value, str | list | dict):
            raise CannotCheck(
                f"expected text, a list or an object without {wanted}, "
                f"got {preview(value)}"
            )
        return self.fail(f"expected {preview(value)} to contain {wanted}")

    def claim(self, value: Any) -> str:
        return f"contain {preview(self._found_in(value)[0])}"

    def _found_in(self, container: Any) -> list[Any]:
        return [each for each in self.alternatives if self._holds(container, each)]

    def _holds(self, container: Any, wanted: Any) -> bool:
        if isinstance(container, str):
            if self.ignore_case and isinstance(wanted, str):
                return wanted.casefold() in container.casefold()
            return isinstance(wanted, str) and wanted in container

        leniency = Leniency(ignore_case=self.ignore_case, partial=self.partial)
        if isinstance(container, list):
            return any(equal(wanted, item, leniency) for item in container)
        if not isinstance(container, dict):
            return False
        if self.partial and isinstance(wanted, dict):
            return equal(wanted, container, leniency)
        # Keys arrive from the worker as text.
        key = wanted if isinstance(wanted, str) else to_json(wanted)
        if self.ignore_case:
            return key.casefold() in map(str.casefold, container)
        return key in container


def _require_texts(alternatives: list[Any], text: str) -> None:
    """No text holds a number or an object. Raises CannotCheck."""
    for wanted in alternatives:
        if isinstance(wanted, str):
            continue
        remedy = f'quote it, as "{to_json(wanted)}"'
        if isinstance(wanted, list):
            remedy = "for one of several texts, use `anyOf`"
        elif isinstance(wanted, dict):
            remedy = "if the text is JSON, add `parse: json`"
        raise CannotCheck(
            f"{preview(wanted)} is not text, so it cannot be in {preview(text)}: "
            f"{remedy}"
        )

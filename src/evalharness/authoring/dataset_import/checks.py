"""What the readers that convert checks share."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from evalharness.assertions.models import Assertion
from evalharness.authoring.dataset_import.samples import (
    SampleSet,
    Unconvertible,
    WrittenCheck,
)

RUBRIC_NAME = "rubric"  # it needs no file, and names the judge's score in reports


def rubric_check(*criteria: Any) -> WrittenCheck:
    """The judge grades a criterion with no rubric file on its own words."""
    if not all(isinstance(text, str) and text.strip() for text in criteria):
        raise Unconvertible("its rubric is not text")
    one_line_each = [" ".join(text.split()) for text in criteria]
    return {"type": "llm-rubric", "rubric": RUBRIC_NAME, "criteria": one_line_each}


def accept(reading: SampleSet, kind: str, checks: list[WrittenCheck]) -> None:
    """Note that a check of the source became these. Raises Unconvertible."""
    for check in checks:
        try:
            _assertion_model().validate_python(check)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            reason = f"it makes no valid `{check['type']}`: {problem}"
            raise Unconvertible(reason) from None
        reading.converted.setdefault(kind, _described(check))


@cache
def _assertion_model() -> TypeAdapter[Any]:
    return TypeAdapter(Assertion)


def _described(check: WrittenCheck) -> str:
    """Such as `contains, ignoreCase`."""
    keys = ("not", "ignoreCase", "anyOf", "partial", "reference")
    return ", ".join([check["type"], *(key for key in keys if key in check)])

"""The model of a rubric file."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from evalharness.formats.models import CamelCase, Fraction, Text

# A file's name with no folder and no suffix, such as `error-messages`.
RubricName = Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=200)]

# What may stand between the words of a name: `next-step`, `next_step`, `Next step`.
_WORD_SEPARATORS = re.compile(r"[\s_-]+")


def loose_name(name: str) -> str:
    """The form in which two spellings of a criterion's name are equal."""
    return _WORD_SEPARATORS.sub(" ", name).strip().casefold()


def check_distinct(names: list[str]) -> list[str]:
    distinct = {loose_name(name) for name in names}
    if len(distinct) < len(names):
        raise ValueError("names a criterion twice")
    return names


class Examples(CamelCase):
    good: str = ""
    bad: str = ""


class Criterion(CamelCase):
    name: Text
    weight: float = Field(1, gt=0, allow_inf_nan=False)
    description: str = ""
    examples: Examples | None = None


class Rubric(CamelCase):
    name: Text
    description: str = ""
    passing_threshold: Fraction | None = None
    criteria: list[Criterion] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        check_distinct([criterion.name for criterion in self.criteria])
        return self

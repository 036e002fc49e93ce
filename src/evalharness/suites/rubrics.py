"""The model of a rubric file."""

from typing import Self

from pydantic import Field, model_validator

from evalharness.models import Fraction, Text
from evalharness.suites.cases import CamelCase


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
        if len({criterion.name.casefold() for criterion in self.criteria}) < len(self.criteria):
            raise ValueError("names a criterion twice")
        return self

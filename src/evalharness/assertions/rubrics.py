"""The model of a rubric file."""

import re
from typing import Self

from pydantic import Field, model_validator

from evalharness.models import CamelCase, Fraction, Text


def loose_name(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def check_distinct(names: list[str]) -> list[str]:
    if len(set(map(loose_name, names))) < len(names):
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

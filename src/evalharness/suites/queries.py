"""The model of a retrieval suite."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    WithJsonSchema,
    model_validator,
)

from evalharness.models import RelativePath, Text, forward_slashes, lowercased
from evalharness.suites.cases import BaseCase

Pattern = Annotated[Text, AfterValidator(forward_slashes)]
Match = Annotated[Literal["any", "all"], BeforeValidator(lowercased)]


def _with_grades(files: Any) -> Any:
    """In a plain list, every file has the grade 1."""
    if isinstance(files, list) and all(isinstance(file, str) for file in files):
        return dict.fromkeys(files, 1)
    if not isinstance(files, dict):
        raise ValueError(
            "should be a list of paths, or an object that maps each path to its grade"
        )
    return files


GradedFiles = Annotated[
    dict[RelativePath, Annotated[int, Field(ge=0, le=1_000_000)]],
    BeforeValidator(_with_grades),
    WithJsonSchema(
        {
            "type": ["array", "object"],
            "items": {"type": "string", "minLength": 1},
            "additionalProperties": {"type": "integer", "minimum": 0},
        }
    ),
]


class Query(BaseCase):
    query: Text
    expected_patterns: tuple[Pattern, ...] = Field(
        (), description="A right file's path contains one."
    )
    expected_not_patterns: tuple[Pattern, ...] = Field(
        (), description="A right file's path contains none."
    )
    expected_files: GradedFiles = Field(
        default_factory=dict, description="Exact paths, or path -> grade."
    )
    expected_top_files: tuple[Pattern, ...] = Field(
        (), description="Older spelling of expectedPatterns."
    )
    expected_not_top_files: tuple[Pattern, ...] = Field(
        (), description="Older spelling of expectedNotPatterns."
    )
    match: Match | None = Field(
        None, description="`all` requires every pattern. Default: the file's."
    )
    notes: str = Field("", description="Why this is the right answer.")

    @model_validator(mode="after")
    def _merge_and_check_expectations(self) -> Self:
        if self.expected_top_files or self.expected_not_top_files:
            self.expected_patterns += self.expected_top_files
            self.expected_not_patterns += self.expected_not_top_files
            self.expected_top_files = self.expected_not_top_files = ()
        if self.expected_patterns and self.expected_files:
            raise ValueError(
                "has both `expectedPatterns` and `expectedFiles`; keep one"
            )
        if not self.expected_patterns and not any(self.expected_files.values()):
            raise ValueError(
                "expects no file; give `expectedPatterns` or `expectedFiles`"
            )
        return self

    @property
    def title(self) -> str:
        return self.query

    @property
    def expected(self) -> list[str]:
        if self.expected_patterns:
            return list(self.expected_patterns)
        return [path for path, grade in self.expected_files.items() if grade]


class RetrievalHeader(BaseModel, defer_build=True):
    """The top of a file, where any other key is free metadata."""

    match: Match = "any"


class RetrievalFile(RetrievalHeader):
    queries: list[Query] = Field(min_length=1)

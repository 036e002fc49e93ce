"""What queries and scenarios have in common."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from evalharness.formats.models import CamelCase, Priority, Text


def id_as_text(value: Any) -> Any:
    """The id 7 is "7", even where a spreadsheet wrote it as 7.0."""
    if type(value) is int:
        return str(value)
    if type(value) is float and value.is_integer():
        return str(int(value))
    return value


def _check_tag(tag: str) -> str:
    if tag != tag.lower():
        raise ValueError(f"should be lowercase: `{tag.lower()}`")
    return tag


CaseId = Annotated[
    Text, BeforeValidator(id_as_text), WithJsonSchema({"type": ["string", "integer"]})
]


class BaseCase(CamelCase):
    id: CaseId = Field(description="Unique in its suite.")
    category: Text = "uncategorized"
    priority: Priority = "medium"
    tags: tuple[Annotated[Text, AfterValidator(_check_tag)], ...] = ()
